"""Release files never change, so each is downloaded once for each controller."""

from __future__ import annotations

import contextlib
import hashlib
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

from .._common.errors import KopsError
from .._sessions.http import Http


def default_cache_folder(environ: Mapping[str, str]) -> Path | None:
    """None for a user without a home folder, as in some containers."""
    base = Path(environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # What came through an intercepting proxy or a test rig is kept from runs that do not trust its authority.
    trust = environ.get("REQUESTS_CA_BUNDLE") or environ.get("CURL_CA_BUNDLE") or ""
    return base / "kopsible" / _file_name(trust)[:12] if base.is_absolute() else None


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class DownloadCache:
    """A folder that cannot be read or written only makes it slower."""

    def __init__(self, http: Http, folder: Path | None) -> None:
        self._http = http
        self._folder = folder

    def get(self, url: str, check: Callable[[bytes], object]) -> bytes | None:
        """None if the server has no such file. `check` raises KopsError for wrong content."""
        path = self._folder and self._folder / _file_name(url)
        if path:
            with contextlib.suppress(OSError, KopsError):
                check(cached := path.read_bytes())
                return cached
        content = self._http.get(url)
        if content is not None:
            check(content)
            if path:
                _save(path, content)
        return content


def _save(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
