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


# Just ahead of Ansible's finder, so that any hook that comes before that one still does.
_ansible = (place for place, finder in enumerate(sys.meta_path) if type(finder).__name__ == "_AnsibleCollectionFinder")
sys.meta_path.insert(next(_ansible, len(sys.meta_path)), _CachingFinder)
