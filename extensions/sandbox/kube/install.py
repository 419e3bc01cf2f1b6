"""install.py FOLDER [PACKAGE...] installs etcd and Kubernetes. A process of its own, as it alone uses the network."""

from __future__ import annotations

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, *extras: str) -> None:
    packages = ["etcd", "kubernetes-server 1.34.*", *extras]
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
