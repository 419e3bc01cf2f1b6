"""For a task that reads many clusters: a file that several of them hold alike, as many add-ons, is fetched once."""

from __future__ import annotations

import hashlib

from .._sessions.aws import AwsSession
from .s3 import S3Store
from .store import Blob, Entry, Store
from .stores import Stores


class _SharingS3Store(S3Store):
    """Only an ETag that is the content's MD5 counts. With a KMS key, for one, it is not."""

    def __init__(self, session: AwsSession) -> None:
        super().__init__(session)
        self._listed: dict[str, Entry] = {}
        self._by_etag: dict[str, Blob] = {}

    def files(self, folder: str) -> dict[str, Entry]:
        found = super().files(folder)
        self._listed |= found
        return found

    def read(self, url: str) -> Blob | None:
        if url in self._listed and (known := self._by_etag.get(self._listed[url].version)):
            return known
        blob = super().read(url)
        if blob and blob.version.strip('"') == hashlib.md5(blob.data, usedforsecurity=False).hexdigest():
            self._by_etag[blob.version] = blob
        return blob


class SharingStores(Stores):
    def _open(self, scheme: str) -> Store:
        return _SharingS3Store(self._sessions.aws) if scheme == "s3" else super()._open(scheme)
