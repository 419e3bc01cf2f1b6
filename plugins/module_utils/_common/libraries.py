"""Loading a third-party library when a task first needs it, and refusing one that is too old."""

from __future__ import annotations

import functools
import re
import sys
import threading
from importlib import import_module, metadata

from .errors import KopsError

# A test keeps these equal to requirements.txt.
OLDEST = {
    "boto3": "1.36",
    "botocore": "1.36",
    "cryptography": "42",
    "PyYAML": "6",
    "requests": "2.32.3",
    "google-auth": "2.27",
    "openstacksdk": "4",
    "kubernetes": "32.0.1",
    "pyrage": "1.2.3",
}
# The module through which each adapter enters its library, and the packages that it relies on.
_PACKAGES = {
    "boto3": ("boto3", "botocore"),
    "requests": ("requests",),
    "google.auth.transport.requests": ("google-auth", "requests"),
    "openstack": ("openstacksdk", "requests"),
    "kubernetes": ("kubernetes",),
    "pyrage": ("pyrage",),
}
_loading = threading.Lock()


@functools.cache
def load_library(module: str) -> None:
    """An adapter calls this before it imports any part of its library.

    These libraries share urllib3. If two threads enter a package by different modules, they can wait for each other,
    and Python then hands one of them a half-made module.
    """
    with _loading:
        refuse_old(*_PACKAGES[module])
        import_module(module)


def refuse_old(*packages: str) -> None:
    """A package that is missing is reported when it is imported, as the task may not need it."""
    for package in packages:
        installed, oldest = _installed_version(package), OLDEST[package]
        if installed and _numbers(installed) < _numbers(oldest):
            raise KopsError(
                f"{package} {installed} is too old, as kopsible.kops needs {oldest} or newer. "
                f"Upgrade it with: {sys.executable} -m pip install --upgrade '{package}>={oldest}'"
            )


def _installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
