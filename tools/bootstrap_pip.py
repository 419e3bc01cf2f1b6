"""Stands in for the get-pip.py that ansible-test would download, so that `make sanity` needs only pip's own index."""

import subprocess
import sys

ONLY_FOR_GET_PIP = ("--no-setuptools", "--no-wheel")

if __name__ == "__main__":
    subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
    arguments = [argument for argument in sys.argv[1:] if argument not in ONLY_FOR_GET_PIP]
    subprocess.run([sys.executable, "-m", "pip", "install", *arguments], check=True)
