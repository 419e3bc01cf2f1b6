"""Where a cluster's images and files come from, and what they must hash to."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from .._common.concurrency import Memo
from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import log
from .._sessions.http import Http
from .cache import DownloadCache
from .checksums import Checksums
from .registry import Registries

T = TypeVar("T")

_IMAGE_VARIABLES = {
    "registry.k8s.io/kops/dns-controller": "DNSCONTROLLER_IMAGE",
    "registry.k8s.io/kops/kops-controller": "KOPSCONTROLLER_IMAGE",
    "registry.k8s.io/kops/kube-apiserver-healthcheck": "KUBE_APISERVER_HEALTHCHECK_IMAGE",
}
_KOPS_RELEASE = re.compile(r"https://artifacts\.k8s\.io/binaries/kops/([^/]+)/linux/(\w+)/(\w+)")
_PINNED_IMAGE = re.compile(r"(?<![\w./:-])([\w./:-]+)@(sha256:[0-9a-f]{64})")


@dataclass(frozen=True)
class FileAsset:
    """Nodes try the URLs in order."""

    urls: tuple[str, ...]
    checksum: str


class Assets:
    """`spec_assets` is the cluster's `spec.assets`.

    `stored` reads the cluster's generated files. It is called only if a registry fails, to find the digests in use.
    Give a `cache_folder` only if `http` reaches the real release hosts. Clusters may share `registries`.
    """

    def __init__(
        self,
        spec_assets: Json | None,
        http: Http,
        pin_digests: bool,
        *,
        environ: Mapping[str, str] | None = None,
        stored: Callable[[], Iterable[bytes]] = tuple,
        cache_folder: Path | None = None,
        registries: Registries | None = None,
    ) -> None:
        self._spec = spec_assets or {}
        self._environ = environ or {}
        # A custom build's images are loaded from files, so no registry knows them.
        self._pin_digests = pin_digests and not self._environ.get("KOPS_BASE_URL")
        self._stored = stored
        self._cache = DownloadCache(http, cache_folder)
        self._digests = (registries or Registries(http, self._environ)).digests
        published = Checksums(http, self._cache)
        self._checksums: Memo[str, str] = Memo(lambda url: published.find(self._download_urls(url)))
        self._pending: set[concurrent.futures.Future[str]] | None = None
        self._pinned: dict[str, str] = {}
        # Every image asked for so far, relocated and without its digest.
        self.images: set[str] = set()

    def image(self, name: str) -> str:
        """The reference that a manifest holds: relocated, and pinned to its digest."""
        variable = _IMAGE_VARIABLES.get(name.partition(":")[0], "")
        name = self.relocated(self._environ.get(variable) or name)
        self.images.add(name)
        if not self._pin_digests or "@" in name:
            return name
        lookup = self._digests.start(name)
        if self._pending is not None and not lookup.done():
            self._pending.add(lookup)
            return name
        if name not in self._pinned:
            self._pinned[name] = self._pin(name)
        return self._pinned[name]

    def relocated(self, name: str) -> str:
        """The image's name under `containerProxy` and `containerRegistry`."""
        if proxy := self._spec.get("containerProxy"):
            first, _slash, rest = name.partition("/")
            names_host = bool(rest) and ("/" in rest or "." in first or ":" in first)
            name = f"{proxy.removesuffix('/')}/{rest if names_host else name}"
        if registry := self._spec.get("containerRegistry"):
            name = name.removeprefix("registry.k8s.io/")
            if not name.startswith(f"{registry}/"):
                name = f"{registry}/{name.replace('/', '-')}"
        return name

    def settle(self, build: Callable[[], T]) -> T:
        """Run a pure builder with its digests looked up side by side. A run that lacked some is repeated."""
        outer = self._pending
        try:
            while True:
                self._pending = set()
                result = build()
                if not self._pending:
                    return result
                concurrent.futures.wait(self._pending)
        finally:
            self._pending = outer

    def file(self, url: str, checksum: str | None = None) -> FileAsset:
        """A release file, by the URL that its makers publish it under."""
        digits = (checksum or self._checksums(url)).rpartition(":")[2].lower()
        return FileAsset(self._download_urls(url), digits)

    def prefetch(self, urls: Iterable[str]) -> None:
        """Start loading these files' checksums."""
        for url in urls:
            self._checksums.start(url)

    def fetch(self, url: str, check: Callable[[bytes], object] = bool) -> bytes:
        """A file that never changes. `check` raises KopsError for wrong content, which is then not cached.

        kOps has these files built in, so it does not copy them to a mirror. One that has them is asked first.
        """
        if (mirrored := self._download_urls(url)[0]) != url:
            with contextlib.suppress(KopsError):
                return self.fetch(mirrored, check)
        if (content := self._cache.get(url, check)) is None:
            raise KopsError(f"Failed to read {url}: there is no such file.")
        return content

    def _download_urls(self, url: str) -> tuple[str, ...]:
        repository, source = self._spec.get("fileRepository"), urlsplit(url)
        if repository and urlsplit(repository).netloc != source.netloc:
            return (repository.rstrip("/") + source.path,)
        if release := _KOPS_RELEASE.fullmatch(url):
            return url, release.expand(r"https://github.com/kubernetes/kops/releases/download/v\1/\3-linux-\2")
        return (url,)

    def _pin(self, name: str) -> str:
        try:
            return f"{name}@{self._digests(name)}"
        except KopsError as error:
            digest = self._stored_digests.get(name)
            outcome = "keeps the digest that the cluster already uses" if digest else "goes by its tag alone"
            log.warning("The image %s %s. %s", name, outcome, error)
            return f"{name}@{digest}" if digest else name

    @functools.cached_property
    def _stored_digests(self) -> dict[str, str]:
        return dict(pin for data in self._stored() for pin in _PINNED_IMAGE.findall(data.decode("latin-1")))
