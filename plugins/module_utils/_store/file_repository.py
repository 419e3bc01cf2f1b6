"""The bucket or folder behind `assets.fileRepository`. Its files are too large for a store's writes from memory."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .._common.errors import Problem, Refused
from .._sessions.sessions import Sessions
from .store import bucket_and_key
from .stores import Stores, scheme_of

# https://docs.aws.amazon.com/AmazonS3/latest/userguide/VirtualHosting.html
# https://cloud.google.com/storage/docs/request-endpoints
_BUCKET_HOSTS = {
    "s3": re.compile(r"(?:(.+)\.)?s3(?:[.-][a-z0-9-]+){0,2}\.amazonaws\.com(?:\.cn)?"),
    "gs": re.compile(r"(?:(.+)\.)?storage\.googleapis\.com"),
}
_BUCKET = re.compile(r"(s3|gs)://[\w.-]+(/[^\s?#]*)?")


def bucket_behind(address: str) -> str | None:
    """Returns the `s3://` or `gs://` folder that an HTTPS address serves, if its host name tells."""
    url = urlsplit(address)
    for scheme, pattern in _BUCKET_HOSTS.items():
        if host := pattern.fullmatch(url.hostname or ""):
            return f"{scheme}://" + f"{host[1] or ''}{unquote(url.path)}".strip("/")
    return None


class FileRepository(ABC):
    """Files go by their path below `location`. One that is being written is never seen in part."""

    def __init__(self, location: str) -> None:
        self.location = location

    @abstractmethod
    def has(self, path: str) -> bool: ...

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def put(self, path: str, file: Path) -> None: ...


def open_repository(location: str, sessions: Sessions, stores: Stores) -> FileRepository:
    if _BUCKET.fullmatch(location):
        return (_S3 if scheme_of(location) == "s3" else _Gcs)(location.rstrip("/"), sessions, stores)
    folder = os.path.expanduser(location.removeprefix("file://"))
    if not os.path.isabs(folder):
        remedy = "give an s3:// or gs:// address, or a folder's absolute path"
        raise Refused([Problem("file_destination", f"{location!r} is no place to write files to; {remedy}")])
    return _Folder(folder)


class _Bucket(FileRepository):
    """The bucket's own settings decide who may read a file, and how it is encrypted."""

    def __init__(self, location: str, sessions: Sessions, stores: Stores) -> None:
        super().__init__(location)
        self._sessions, self._store = sessions, stores.of(location)

    def has(self, path: str) -> bool:
        url = f"{self.location}/{path}"
        return url in self._store.files(url.rpartition("/")[0])

    def read(self, path: str) -> bytes | None:
        blob = self._store.read(f"{self.location}/{path}")
        return blob.data if blob else None


class _S3(_Bucket):
    def put(self, path: str, file: Path) -> None:
        bucket, key = bucket_and_key(f"{self.location}/{path}")
        with file.open("rb") as body:
            self._sessions.aws.api("s3").call("put_object", Bucket=bucket, Key=key, Body=body)


class _Gcs(_Bucket):
    def put(self, path: str, file: Path) -> None:
        bucket, key = bucket_and_key(f"{self.location}/{path}")
        self._sessions.google.request(
            "POST",
            f"https://storage.googleapis.com/upload/storage/v1/b/{bucket}/o",
            {"uploadType": "media", "name": key},
            data=_RepeatableBody(file),
            headers={"Content-Type": "application/octet-stream"},
        )


class _RepeatableBody:
    """A request that is sent again must read the file from its start, which an open file would not."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def __len__(self) -> int:
        return self._file.stat().st_size

    def __iter__(self) -> Iterator[bytes]:
        with self._file.open("rb") as content:
            yield from iter(lambda: content.read(1 << 20), b"")


class _Folder(FileRepository):
    """A web server has to read it, so its files get the usual permissions."""

    def has(self, path: str) -> bool:
        return Path(self.location, path).is_file()

    def read(self, path: str) -> bytes | None:
        return Path(self.location, path).read_bytes() if self.has(path) else None

    def put(self, path: str, file: Path) -> None:
        target = Path(self.location, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".unfinished-{uuid.uuid4().hex}")
        try:
            shutil.copyfile(file, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
