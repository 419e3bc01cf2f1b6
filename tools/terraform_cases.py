"""Compares the Terraform output of the conformance cases with kOps's, and has OpenTofu validate all of it.

Starting the AWS provider takes seconds. So the cases become modules of one configuration, and share its providers.
"""

from __future__ import annotations

import argparse
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

LAB = Path(os.environ.get("CONFORMANCE", "../shared/conformance")).resolve()
_PROVIDER = re.compile(r'^provider "(\w+)" \{\n(.*?)^\}\n', re.MULTILINE | re.DOTALL)
_ALIAS = re.compile(r" *alias += .*\n")


def compare(patterns: list[str], kept: Path) -> int:
    """Runs the lab's own comparison, and keeps each case's output."""
    sys.path.insert(0, str(LAB))
    sys.argv[1:] = patterns
    main = runpy.run_path(str(LAB / "terraform"))["main"]
    written = main.__globals__["written"]

    def keeping(world: Any, out: Path) -> Any:
        shutil.copytree(out, kept / f"case-{len(list(kept.glob('case-*')))}")
        return written(world, out)

    main.__globals__["written"] = keeping
    return int(main())


def validate(kept: Path, programs: Path) -> int:
    """Each different provider block moves to the root, where it is validated once."""
    modules, providers = [], set[tuple[str, str]]()
    for case in sorted(kept.glob("case-*")):
        text = (case / "kubernetes.tf").read_text()
        own = _PROVIDER.findall(text)
        providers.update((name, _ALIAS.sub("", body)) for name, body in own)
        (case / "kubernetes.tf").write_text(_PROVIDER.sub("", text))
        given = ", ".join(f"{name}.files = {name}" if _ALIAS.search(body) else f"{name} = {name}" for name, body in own)
        modules.append(f'module "{case.name}" {{\n  source = "./{case.name}"\n  providers = {{ {given} }}\n}}\n')
    blocks = [
        f'provider "{name}" {{\n  alias = "variant{number}"\n{body}}}\n'
        for number, (name, body) in enumerate(sorted(providers))
    ]
    names = sorted({name for name, _body in providers})
    required = "".join(f'    {name} = {{ source = "hashicorp/{name}" }}\n' for name in names)
    shared = [
        f"terraform {{\n  required_providers {{\n{required}  }}\n}}\n",
        *(f'provider "{name}" {{}}\n' for name in names),
    ]
    (kept / "main.tf").write_text("".join([*shared, *modules, *blocks]))
    tofu = [str(programs / "bin/tofu"), f"-chdir={kept}"]
    variables = os.environ | {"TF_CLI_CONFIG_FILE": str(programs / "tofurc")}
    subprocess.run([*tofu, "init", "-no-color"], env=variables, check=True, stdout=subprocess.DEVNULL)
    print(f"Validating {len(modules)} cases", flush=True)
    return subprocess.run([*tofu, "validate", "-no-color"], env=variables, check=False).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--validate", type=Path, metavar="FOLDER", help="the folder that holds OpenTofu and the providers"
    )
    parser.add_argument("patterns", nargs="*", default=["*"])
    options, kept = parser.parse_args(), Path(".dev/terraform-cases").resolve()
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    status = compare(options.patterns, kept)
    return status | validate(kept, options.validate.resolve()) if options.validate else status


if __name__ == "__main__":
    sys.exit(main())
