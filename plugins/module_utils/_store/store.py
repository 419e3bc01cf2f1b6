"""What every state store can do. Files go by their full URL."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from .._common.data import Json
from .._common.errors import KopsError

# As the version that a write expects: the file must not exist yet.
ABSENT = ""


@dataclass(frozen=True)
class Entry:
    version: str
    modified: datetime
    size: int = 0
    # In hexadecimal. Where the store does not know it, as of a file encrypted with KMS, it is empty or another digest.
    md5: str = ""


@dataclass(frozen=True)
class Blob:
    data: bytes
    version: str


@dataclass(frozen=True)
class OldVersion:
    """A file's earlier content in a versioned bucket, or S3's marker that the file was deleted."""

    url: str
    id: str
    is_of_deleted_file: bool
    # Erasing such a marker brings back any version below it.
    hides_file: bool = False


@dataclass(frozen=True)
class Event:
    """In a file's past: the writing of an earlier content, which has an ID, or the file's deletion."""

    url: str
    id: str | None
    time: datetime


class Conflict(KopsError):
    def __init__(self, url: str) -> None:
        super().__init__(f"Somebody else changed {url} during this run. Run the task again.")


def bucket_and_key(url: str) -> tuple[str, str]:
    bucket, _slash, key = url.partition("://")[2].partition("/")
    return bucket, key


class Store(ABC):
    """Only a store's own "no such file" means absent; a refusal or a time-out raises."""

    @abstractmethod
    def files(self, folder: str) -> dict[str, Entry]:
        """Every file below the folder, at any depth, by URL."""

    @abstractmethod
    def folders(self, folder: str) -> list[str]:
        """The names of the folders directly inside."""

    @abstractmethod
    def read(self, url: str) -> Blob | None: ...

    def write(self, url: str, data: bytes, expect: str | None = None, public: bool = False) -> str:
        """Returns the new version. Raises Conflict if `expect` is given and is not the file's version."""
        try:
            return self._put(url, data, expect, public)
        except Conflict:
            # A write whose reply was lost is sent again, and then conflicts with itself.
            current = self.read(url)
            if current and current.data == data:
                return current.version
            raise

    @abstractmethod
    def _put(self, url: str, data: bytes, expect: str | None, public: bool) -> str: ...

    @abstractmethod
    def delete(self, urls: Sequence[str]) -> None: ...

    def keeps_versions(self, url: str) -> bool:
        """Whether a deleted file may leave an old version. True if the bucket's setting may not be read."""
        return False

    def old_versions(self, prefix: str) -> list[OldVersion]:
        """Of the files whose URLs start with `prefix`. A file's present content is never among them."""
        return []

    def erase(self, versions: Sequence[OldVersion]) -> None:  # noqa: B027
        """Deletes the versions for good. They must be of one bucket."""

    def keeps_past(self, url: str) -> bool:
        """Like `keeps_versions`, but also for versions that are not ours to erase."""
        return self.keeps_versions(url)

    def past(self, prefix: str) -> list[Event]:
        """Of the files whose URLs start with `prefix`, and for each file newest first."""
        return []

    def read_past(self, event: Event) -> bytes:
        raise NotImplementedError("this store has no past")

    def lacks_public_access(self, url: str) -> bool:
        """Whether a file that should be public needs to be written again for that."""
        return False

    def upload_settings(self, url: str, public: bool) -> Json:
        """What another writer, such as Terraform, must send to store the file as we would."""
        return {}

    def tidy(self, folder: str) -> None:  # noqa: B027
        """Remove the empty folders below and including this one, in a store that has real folders."""
