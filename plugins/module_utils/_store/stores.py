"""Picking the store for a URL."""

from __future__ import annotations

from .._common.concurrency import Memo
from .._common.errors import Problem, Refused
from .._sessions.sessions import Sessions
from .gcs import GcsStore
from .local import LocalStore
from .s3 import S3Store
from .store import Store
from .swift import SwiftStore

SCHEMES = ("s3", "gs", "swift", "file")


def scheme_of(url: str) -> str:
    return url.partition("://")[0]


class Stores:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._by_scheme = Memo(self._open)

    def of(self, url: str) -> Store:
        if scheme_of(url) not in SCHEMES:
            known = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise Refused([Problem(url, f"this is no kind of store that is known; use one of {known}")])
        return self._by_scheme(scheme_of(url))

    def _open(self, scheme: str) -> Store:
        if scheme == "s3":
            return S3Store(self._sessions.aws)
        if scheme == "gs":
            return GcsStore(self._sessions.google)
        if scheme == "swift":
            return SwiftStore(self._sessions.openstack)
        return LocalStore()
