"""make_environment.py lowest|newest FOLDER builds a Python with one end of the versions that the collection allows."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from rattler import VirtualPackage, install, solve

ROOT = Path(__file__).parents[1]
TEST_TOOLS = ["pytest"]


def floor_of(requirement: str) -> str:
    return requirement.partition(">=")[2]


def declared(path: str) -> Any:
    return yaml.safe_load((ROOT / path).read_text())


def lowest() -> tuple[str, list[str]]:
    """The floors of Python, ansible-core and the libraries, read from where the collection declares them."""
    python = floor_of(declared("tests/config.yml")["modules"]["python_requires"])
    ansible = re.findall(r"\d+\.\d+", declared("meta/runtime.yml")["requires_ansible"])[0]
    libraries = [line.replace(">=", "==") for line in (ROOT / "requirements.txt").read_text().splitlines()]
    return f"python {python}.*", [f"ansible-core=={ansible}.*", *libraries]


def newest() -> tuple[str, list[str]]:
    """The newest ansible-core does not install on an older Python, so Python is the newest too."""
    return "python", ["ansible-core", "--requirement", str(ROOT / "requirements.txt")]


async def install_python(python: str, folder: Path) -> None:
    records = await solve(["conda-forge"], [python, "pip"], virtual_packages=VirtualPackage.detect())
    await install(records, folder, show_progress=False)


def main(end: str, folder: Path) -> None:
    python, packages = {"lowest": lowest, "newest": newest}[end]()
    shutil.rmtree(folder, ignore_errors=True)
    asyncio.run(install_python(python, folder))
    # Most of these libraries' files are never imported, so compiling them all would be time lost.
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, *packages, *TEST_TOOLS], check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
