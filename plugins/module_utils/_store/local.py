"""A state store in a local folder, which only its owner can read."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path

from .store import ABSENT, Blob, Conflict, Entry, Store

_SCHEME = "file://"
_UNFINISHED = ".unfinished-"


def _path(url: str) -> Path:
    return Path(url.removeprefix(_SCHEME))


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


class LocalStore(Store):
    def files(self, folder: str) -> dict[str, Entry]:
        root, entries = _path(folder), {}
        for parent, _folders, names in os.walk(root, onerror=_raise_unless_absent):
            for path in (Path(parent, name) for name in names if not name.startswith(_UNFINISHED)):
                with contextlib.suppress(FileNotFoundError):
                    modified = datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)
                    data = path.read_bytes()
                    entries[f"{folder}/{path.relative_to(root)}"] = Entry(_version(data), modified, len(data))
        return entries

    def folders(self, folder: str) -> list[str]:
        return sorted(next(os.walk(_path(folder), onerror=_raise_unless_absent), ("", [], []))[1])

    def read(self, url: str) -> Blob | None:
        try:
            data = _path(url).read_bytes()
        except FileNotFoundError:
            return None
        return Blob(data, _version(data))

    def _put(self, url: str, data: bytes, expect: str | None, public: bool) -> str:
        path = _path(url)
        for folder in reversed(path.parents):
            folder.mkdir(mode=0o700, exist_ok=True)
        with _locked(path.parent):
            current = self.read(url)
            if expect is not None and expect != (current.version if current else ABSENT):
                raise Conflict(url)
            with tempfile.NamedTemporaryFile(dir=path.parent, prefix=_UNFINISHED, delete=False) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, path)
        return _version(data)

    def delete(self, urls: Sequence[str]) -> None:
        for path in map(_path, urls):
            path.unlink(missing_ok=True)

    def tidy(self, folder: str) -> None:
        for parent, _folders, _names in os.walk(_path(folder), topdown=False):
            with contextlib.suppress(OSError):  # not empty
                os.rmdir(parent)
