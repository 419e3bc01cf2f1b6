"""One cluster's folder in a store, as one run sees it: listed once, each file read once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from .._common.concurrency import Memo, background, parallel
from .store import ABSENT, Blob, Entry
from .stores import Stores

# kOps refuses to delete a cluster that has unknown files anywhere but in a few folders, such as manifests/.
OWN_FILES = "manifests/ansible/"


class ClusterFolder:
    """A location is a path below the folder, or a full URL anywhere."""

    def __init__(self, stores: Stores, base: str) -> None:
        self.stores = stores
        self.base = base.rstrip("/")
        self._listings: Memo[str, dict[str, Entry]] = Memo(lambda folder: stores.of(folder).files(folder))
        self._listings.start(self.base)
        self._blobs = Memo(self._fetch)
        self._early: Memo[str, Blob | None] = Memo(lambda url: stores.of(url).read(url))

    def at(self, base: str) -> ClusterFolder:
        return self if base.rstrip("/") == self.base else ClusterFolder(self.stores, base)

    def url(self, location: str) -> str:
        return location if "://" in location else f"{self.base}/{location}"

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {url[len(self.base) + 1 :]: entry for url, entry in self._listings(self.base).items()}

    def paths(self, prefix: str = "") -> list[str]:
        """Without the empty markers that some tools make for folders."""
        return sorted(path for path in self.entries if path.startswith(prefix) and path and not path.endswith("/"))

    def _may_exist(self, url: str) -> bool:
        return not url.startswith(self.base + "/") or url in self._listings(self.base)

    def _needs_call(self, location: str) -> bool:
        url = self.url(location)
        return self._may_exist(url) and not self._blobs.has_started(url)

    def _fetch(self, url: str) -> Blob | None:
        if not self._may_exist(url):
            return None
        early = self._early(url) if self._early.has_started(url) else None
        # The lease vouches only for what is no older than the listing.
        if early and early.version == self._listings(self.base)[url].version:
            return early
        return self.stores.of(url).read(url)

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Asks for likely files while the folder is being listed. That also opens connections for the next reads."""
        if not self._listings.start(self.base).done():
            for path in paths:
                self._early.start(self.url(path))

    def read(self, location: str) -> bytes | None:
        blob = self._blobs(self.url(location))
        return blob.data if blob else None

    def prefetch(self, locations: Iterable[str]) -> None:
        listed = list(locations)
        background(lambda: self.read_all(listed))

    def read_all(self, locations: Iterable[str]) -> dict[str, bytes]:
        """Those that exist."""
        listed = list(locations)
        parallel(self.read, filter(self._needs_call, listed))
        return {location: data for location in listed if (data := self.read(location)) is not None}

    def write(self, location: str, data: bytes, public: bool = False) -> None:
        """Fails if the file is no longer as this run read it, so that nobody's update is lost."""
        url = self.url(location)
        self.stores.of(url).write(url, data, self.version(location), public)

    def version(self, location: str) -> str:
        """That of the file as this run read it."""
        blob = self._blobs(self.url(location))
        return blob.version if blob else ABSENT

    def delete(self, locations: Iterable[str]) -> None:
        """All of them must be in one kind of store."""
        if urls := [self.url(location) for location in locations]:
            self.stores.of(urls[0]).delete(urls)
