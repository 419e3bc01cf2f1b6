"""The folder that the output goes to. It may hold the user's own files, which are never touched.

`kubernetes.tf` names its cluster and its data files, so it is the record of what was generated.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from .._common.errors import KopsError, Problem, Refused, refuse
from .._plan.diff import Difference, differences
from .._plan.plan import Change
from .._plan.resource import Found, Resource
from .._plan.values import Key
from .files import HOLDS, IMPORTS, MAIN, OutputFile
from .layout import HEADER

_DATA_FILE = re.compile(
    r'"\$\{path\.module\}/(data/[a-z0-9]+_[^"/\\]+_(?:content|policy|user_data|public_key|event_pattern|metadata_[\w-]+))"'
)
_CLUSTER_LOCAL = re.compile(r'^  cluster_name += "(.+)"', re.MULTILINE)
_PRIVATE, _READABLE = 0o600, 0o644


class OutputFolder:
    def __init__(self, path: str, cluster_name: str) -> None:
        self.path = Path(path)
        self._header = HEADER.format(cluster_name).strip()
        self._cluster_name = cluster_name
        self._generated = self._generated_paths()

    def _read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            cause = f"{self.path / name} cannot be read ({error.strerror})"
            raise Refused([Problem("out", f"{cause}; give a folder that you may write to")]) from error

    def _text(self, name: str) -> str:
        return (self._read(name) or b"").decode("utf-8-sig", errors="replace")

    def _generated_paths(self) -> set[str]:
        """What kOps wrote for this cluster counts too, so that our output can take its place."""
        paths = {name for name in (IMPORTS, HOLDS) if self._text(name).startswith(self._header)}
        main = self._text(MAIN)
        named = _CLUSTER_LOCAL.search(main)
        if named and named[1] != self._cluster_name:
            cause = f"{self.path} holds the output for {named[1]}, which Terraform would then destroy"
            raise Refused([Problem("out", f"{cause}; give each cluster a folder of its own")])
        is_by_kops = named and main.startswith("locals {") and 'output "cluster_name"' in main
        if main.startswith(self._header) or is_by_kops:
            paths |= {MAIN, *_DATA_FILE.findall(main)}
        return paths

    def changes(self, files: Mapping[str, OutputFile], kind: str) -> list[Change]:
        """They are of the given `kind`. It refuses to replace a file that is somebody else's."""
        changes, problems = [], []
        for name, file in sorted(files.items()):
            key, present = Key(kind, name), self._read(name)
            if present is None:
                shown = differences({}, {"content": file.file_format.meaning(file.content)})
                changes.append(Change("create", key, Resource(*key), None, (*shown, *_text_digest(name, None, file))))
            elif present != file.data and name not in self._generated:
                problems.append(self._foreign(name))
            elif changed := (*_content_differences(name, present, file), *self._mode_differences(name, file)):
                changes.append(Change("update", key, Resource(*key), Found(name), changed))
        refuse(problems)
        return changes + [Change("delete", Key(kind, name), None, Found(name)) for name in self._stale(files)]

    def rewriting(self, kind: str) -> Change:
        """It stands for all the changes to an output that is not known yet."""
        key = Key(kind, MAIN)
        if self._read(MAIN) is None:
            return Change("create", key, Resource(*key))
        refuse([] if MAIN in self._generated else [self._foreign(MAIN)])
        return Change("update", key, Resource(*key), Found(MAIN))

    def _foreign(self, name: str) -> Problem:
        cause = f"{self.path / name} was not generated for this cluster"
        return Problem("out", f"{cause}; move it away, or choose another folder")

    def _stale(self, files: Mapping[str, OutputFile]) -> list[str]:
        return sorted(name for name in self._generated - files.keys() if (self.path / name).is_file())

    def _mode_differences(self, name: str, file: OutputFile) -> list[Difference]:
        mode = (self.path / name).stat().st_mode & 0o777
        return [Difference(("mode",), f"{mode:04o}", f"{_PRIVATE:04o}")] if file.private and mode & 0o077 else []

    def write(self, files: Mapping[str, OutputFile], guard: Callable[[], None]) -> None:
        """In an order that keeps every data file named in `kubernetes.tf`, wherever a run is killed."""
        try:
            for name in self._stale(files):
                (self.path / name).unlink()
            for name in sorted(files, key=lambda name: name != MAIN):
                guard()
                if self._read(name) != files[name].data or self._mode_differences(name, files[name]):
                    _replace(self.path / name, files[name])
        except OSError as error:
            raise KopsError(f"Failed to write the output to {self.path}: {error}", changed=True) from error


def _replace(path: Path, file: OutputFile) -> None:
    """It is private from its first byte, and nobody sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(file.data)
        os.chmod(draft, _PRIVATE if file.private else _READABLE)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _content_differences(name: str, present: bytes, file: OutputFile) -> Iterator[Difference]:
    if present == file.data:
        return
    file_format, before = file.file_format, "(unreadable)"
    with contextlib.suppress(KopsError, ValueError, TypeError, KeyError, AttributeError):
        before = file_format.meaning(file_format.parse(present))
    found = list(differences(before, file_format.meaning(file.content), ("content",)))
    yield from found
    yield from _text_digest(name, present, file, always=not found)


def _text_digest(name: str, present: bytes | None, file: OutputFile, always: bool = False) -> Iterator[Difference]:
    """For what does not show otherwise, such as a provider's settings, so that the plan's digest covers it."""
    if always or name == MAIN:
        before = None if present is None else hashlib.sha256(present).hexdigest()
        yield Difference(("sha256",), before, hashlib.sha256(file.data).hexdigest())
