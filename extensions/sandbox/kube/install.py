"""Installs etcd and Kubernetes into the folder given. A process of its own, as it alone may reach the internet."""

from __future__ import annotations

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str) -> None:
    packages = ["etcd", "kubernetes-server 1.34.*"]
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
