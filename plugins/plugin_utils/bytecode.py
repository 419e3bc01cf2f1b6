"""Lets Python cache the engine's bytecode. Ansible's collection loader compiles every file again in every run."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader

_ENGINE = __name__.rsplit(".", 2)[0] + ".module_utils._"


class _CachingFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if path and name.startswith(_ENGINE):
            return FileFinder(path[0], (SourceFileLoader, SOURCE_SUFFIXES)).find_spec(name)
        return None


sys.meta_path.insert(0, _CachingFinder)
