"""Write the sandbox's table of the checksums that kOps has built in, for the files that nodes download.

Usage: python tools/generate_checksums.py KOPS_CHECKOUT
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

import yaml

TARGET = Path(__file__).parent.parent / "extensions/sandbox/checksums.json"
# For the other files that a node needs, the engine asks no server.
WANTED = re.compile(
    r".*/(bin/linux/a(md|rm)64/(kubelet|kubectl)|containerd-[\d.]+-linux-a(md|rm)64\.tar\.gz|runc\.a(md|rm)64)"
)


def main(checkout: Path) -> None:
    checksums: dict[str, str] = {}
    for listing in (checkout / "pkg/assets/assetdata").glob("*.yaml"):
        document = yaml.safe_load(listing.read_text())
        for store in document["filestores"]:
            checksums |= {urlsplit(store["base"]).path + file["name"]: file["sha256"] for file in document["files"]}
    wanted = {path: checksum for path, checksum in checksums.items() if WANTED.fullmatch(path)}
    TARGET.write_text(json.dumps(wanted, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
