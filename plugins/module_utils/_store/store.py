"""What every state store can do. Files go by their full URL."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from .._common.errors import KopsError

# As the version that a write expects: the file must not exist yet.
ABSENT = ""


@dataclass(frozen=True)
class Entry:
    version: str
    modified: datetime


@dataclass(frozen=True)
class Blob:
    data: bytes
    version: str


class Conflict(KopsError):
    def __init__(self, url: str) -> None:
        super().__init__(f"Somebody else changed {url} during this run. Run the task again.")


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

    @abstractmethod
    def write(self, url: str, data: bytes, expect: str | None = None, public: bool = False) -> str:
        """Returns the new version. Raises Conflict if `expect` is given and is not the file's version."""

    @abstractmethod
    def delete(self, urls: Sequence[str]) -> None: ...

    def lacks_public_access(self, url: str) -> bool:
        """Whether a file that should be public needs to be written again for that."""
        return False
