"""Finds etcd and Kubernetes's servers on PATH, or else installs them from conda-forge into the user's cache."""

from __future__ import annotations

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

NAMES = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


class Programs:
    def __init__(self, environment: dict[str, str]) -> None:
        """`environment` is the user's own, with the real cache folder and proxy."""
        self._environment = environment
        self._cache = Path(environment.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kopsible"
        self._prefix = self._cache / "kubernetes"

    def find(self, name: str) -> str:
        if found := shutil.which(name, path=self._environment.get("PATH")):
            return found
        self._cache.mkdir(parents=True, exist_ok=True)
        with (self._cache / "kubernetes.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # other sandboxes share the cache
            if not (complete := self._prefix / "complete").exists():
                self._install()
                complete.touch()
        return str(self._prefix / "bin" / name)

    def _install(self) -> None:
        command = [sys.executable, str(Path(__file__).with_name("install.py")), str(self._prefix)]
        result = subprocess.run(command, env=self._environment, capture_output=True, text=True, check=False)
        if result.returncode:
            raise RuntimeError(
                f"Failed to install Kubernetes from conda-forge: {result.stderr.strip()[-500:]}\n"
                f"Put {', '.join(NAMES)} on PATH, or start the sandbox with kubernetes: false."
            )
