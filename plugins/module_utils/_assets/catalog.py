"""Where a cluster's images and files come from, and what they must hash to. Nothing here does I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from .._common.data import Json
from .sources import Checksum, Digest, Question

T = TypeVar("T")

FILL_THE_MIRROR = "Copy it to the mirror with kops_assets, and check that this machine may read it there."

_IMAGE_VARIABLES = {
    "registry.k8s.io/kops/dns-controller": "DNSCONTROLLER_IMAGE",
    "registry.k8s.io/kops/kops-controller": "KOPSCONTROLLER_IMAGE",
    "registry.k8s.io/kops/kube-apiserver-healthcheck": "KUBE_APISERVER_HEALTHCHECK_IMAGE",
}
_KOPS_RELEASE = re.compile(r"https://artifacts\.k8s\.io/binaries/kops/([^/]+)/linux/(\w+)/(\w+)")


def in_repository(repository: str | None, url: str) -> str | None:
    """Returns a file's address under `assets.fileRepository`. One that is on that host already has no other."""
    source = urlsplit(url)
    return repository.rstrip("/") + source.path if repository and urlsplit(repository).netloc != source.netloc else None


@dataclass(frozen=True)
class FileAsset:
    """Nodes try the URLs in order."""

    urls: tuple[str, ...]
    checksum: str


class Assets:
    """What builders know of images and files. `spec_assets` is the cluster's `spec.assets`.

    A builder never waits for the network. It notes its question and goes on with a stand-in, and `Sources.settle`
    fetches the answers and runs it again unless the stand-ins were right.
    """

    def __init__(self, spec_assets: Json | None, pin_digests: bool, environ: Mapping[str, str] | None = None) -> None:
        self._spec = spec_assets or {}
        self._environ = environ or {}
        # A custom build's images are loaded from files, so no registry knows them.
        self.pins_digests = pin_digests and not self._environ.get("KOPS_BASE_URL")
        self.answers: dict[Question[Any], Any] = {}
        self.unanswered: dict[Question[Any], Any] = {}
        # By the image's name. A tag seldom moves, so these make good stand-ins.
        self.likely_digests: Mapping[str, str] = {}
        # This holds every image that was asked for, relocated and without its digest.
        self.images: set[str] = set()

    def ask(self, question: Question[T], stand_in: T) -> T:
        if question not in self.answers:
            self.unanswered[question] = stand_in
        answer: T = self.answers.get(question, stand_in)
        return answer

    def image(self, name: str) -> str:
        """Returns the reference that a manifest holds: relocated, and pinned to its digest."""
        variable = _IMAGE_VARIABLES.get(name.partition(":")[0], "")
        name = self.relocated(self._environ.get(variable) or name)
        self.images.add(name)
        if not self.pins_digests or "@" in name:
            return name
        return self.ask(Digest(name), f"{name}@{digest}" if (digest := self.likely_digests.get(name)) else name)

    def relocated(self, name: str) -> str:
        """Returns the image's name under `containerProxy` and `containerRegistry`."""
        if proxy := self._spec.get("containerProxy"):
            first, _slash, rest = name.partition("/")
            names_host = bool(rest) and ("/" in rest or "." in first or ":" in first)
            name = f"{proxy.removesuffix('/')}/{rest if names_host else name}"
        if registry := self._spec.get("containerRegistry"):
            name = name.removeprefix("registry.k8s.io/")
            if not name.startswith(f"{registry}/"):
                name = f"{registry}/{name.replace('/', '-')}"
        return name

    def file(self, url: str, checksum: str | None = None) -> FileAsset:
        """A release file goes by the URL that its makers publish it under."""
        urls = self.download_urls(url)
        return FileAsset(urls, (checksum or self.ask(Checksum(urls), "")).rpartition(":")[2].lower())

    def mirror_of(self, url: str) -> str | None:
        return in_repository(self._spec.get("fileRepository"), url)

    def download_urls(self, url: str) -> tuple[str, ...]:
        if mirror := self.mirror_of(url):
            return (mirror,)
        if release := _KOPS_RELEASE.fullmatch(url):
            return url, release.expand(r"https://github.com/kubernetes/kops/releases/download/v\1/\3-linux-\2")
        return (url,)
