"""A cluster's files and images, each with its public source and its place in the cluster's mirror."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from .catalog import Assets, FileAsset

# A spec may give either for a package, and kOps tells them apart by their length.
_ALGORITHMS = {40: "sha1", 64: "sha256"}


@dataclass(frozen=True)
class File:
    # The first is the one that the file goes by. The others serve the same content.
    sources: tuple[str, ...]
    mirror: str | None
    checksum: str
    # A document that had to be read to learn its checksum is not downloaded again.
    content: bytes | None = field(default=None, repr=False)

    @property
    def source(self) -> str:
        return self.sources[0]

    @property
    def algorithm(self) -> str:
        return _ALGORITHMS.get(len(self.checksum), "sha256")

    @property
    def digest(self) -> str:
        return f"{self.algorithm}:{self.checksum}"

    @classmethod
    def of_document(cls, source: str, mirror: str | None, content: bytes) -> File:
        return cls((source,), mirror, hashlib.sha256(content).hexdigest(), content)


@dataclass(frozen=True)
class Image:
    source: str
    mirror: str | None
    # It is None if the source's registry gave none, and `failure` then says why.
    digest: str | None
    failure: str = ""


class RecordedAssets(Assets):
    """A build with these knows no mirror, so it asks the public sources. Afterwards they list what it asked for."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        super().__init__(None, pin_digests=False, environ=environ)
        self.files: dict[str, FileAsset] = {}

    def file(self, url: str, checksum: str | None = None) -> FileAsset:
        self.files[url] = super().file(url, checksum)
        return self.files[url]
