"""The programs and image archives that nodes download."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from .._assets.catalog import FileAsset
from .._common.data import Json
from .._common.errors import Problem, Refused
from .._model.context import Context
from .._spec.cluster import Cluster

ARCHITECTURES = ("amd64", "arm64")


class _Source(NamedTuple):
    url: str
    checksum: str | None = None


_RUNTIME = {
    "containerd": "https://github.com/containerd/containerd/releases/download/v{1}/containerd-{1}-linux-{0}.tar.gz",
    "containerd.runc": "https://github.com/opencontainers/runc/releases/download/v{1}/runc.{0}",
}
# The images that a custom build ships as archives, beyond kube-proxy, by role.
_KUBERNETES_IMAGES = {
    "ControlPlane": ("kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    "APIServer": ("kube-apiserver",),
}
_KOPS_IMAGES = {
    "ControlPlane": (
        "kops-utils-cp",
        "kops-controller",
        "kops-channels",
        "dns-controller",
        "kube-apiserver-healthcheck",
    ),
    "APIServer": ("kube-apiserver-healthcheck",),
}


def installs_cni_plugins(cluster: Cluster) -> bool:
    """These three bring their own."""
    return not any(cluster.has(f"networking.{name}") for name in ("amazonvpc", "calico", "cilium"))


class Downloads:
    """Making one asks for all the checksums."""

    def __init__(self, context: Context) -> None:
        self._cluster, self._assets, self._environ = context.cluster, context.assets, context.environ
        self._custom_kops = self._environ.get("KOPS_BASE_URL", "").rstrip("/")
        kops_version = context.cluster.kops_version
        if urlsplit(self._custom_kops).path.rpartition("/")[2] not in ("", kops_version):
            message = f"its last folder names the version of the nodes' programs; make it end in /{kops_version}/"
            raise Refused([Problem("KOPS_BASE_URL", message)])
        version = self._cluster.get("kubernetesVersion")
        self._custom_kubernetes = "://" in version
        release = (
            version.rstrip("/") if self._custom_kubernetes else f"https://dl.k8s.io/release/v{version.lstrip('v')}"
        )
        self._kubernetes = f"{release}/bin/linux"
        for source in self._all_sources():
            self._assets.file(*source)

    @cached_property
    def nodeup(self) -> dict[str, FileAsset]:
        return {name: self._assets.file(*self._kops_program("nodeup", name)) for name in ARCHITECTURES}

    def programs(self, with_protokube: bool) -> dict[str, list[str]]:
        """By architecture, each as nodeup reads it: `checksum@url,mirror`."""
        listed = {}
        for architecture in ARCHITECTURES:
            files = [self._assets.file(*source) for source in self._programs(architecture, with_protokube)]
            listed[architecture] = [f"{file.checksum}@{','.join(file.urls)}" for file in files]
        return listed

    def images(self, role: str) -> dict[str, list[Json]]:
        listed: dict[str, list[Json]] = {}
        for architecture in ARCHITECTURES:
            for source in self._image_archives(architecture, role):
                file = self._assets.file(*source)
                listed.setdefault(architecture, []).append({"sources": [file.urls[0]], "hash": file.checksum})
        return listed

    def _all_sources(self) -> Iterator[_Source]:
        for architecture in ARCHITECTURES:
            yield self._kops_program("nodeup", architecture)
            yield from self._programs(architecture, with_protokube=True)
            yield from self._image_archives(architecture, "ControlPlane")

    def _kops_program(self, name: str, architecture: str) -> _Source:
        folder = self._custom_kops or f"https://artifacts.k8s.io/binaries/kops/{self._cluster.kops_version}"
        return _Source(f"{folder}/linux/{architecture}/{name}")

    def _pinned(self, name: str, architecture: str) -> _Source:
        download = self._cluster.release.downloads[name]
        return _Source(download.url.format(architecture), getattr(download, architecture))

    def _programs(self, architecture: str, with_protokube: bool) -> Iterator[_Source]:
        cluster = self._cluster
        yield _Source(f"{self._kubernetes}/{architecture}/kubelet")
        yield _Source(f"{self._kubernetes}/{architecture}/kubectl")
        if (provider := f"{cluster.cloud}-credential-provider") in cluster.release.downloads:
            yield self._pinned(provider, architecture)
        if installs_cni_plugins(cluster):
            yield self._cni_plugins(architecture)
        if not cluster.get("containerd.skipInstall"):
            yield from (self._runtime(section, architecture) for section in _RUNTIME)
            if cluster.get("containerd.installNerdCtl"):
                yield self._pinned("nerdctl", architecture)
            if cluster.get("containerd.installCriCtl"):
                yield self._pinned("crictl", architecture)
        if with_protokube:
            yield self._kops_program("protokube", architecture)

    def _cni_plugins(self, architecture: str) -> _Source:
        own = _Source(self._environ.get("CNI_VERSION_URL", ""), self._environ.get("CNI_ASSET_HASH_STRING"))
        return own if all(own) else self._pinned(self._cluster.for_kubernetes("cni-plugins"), architecture)

    def _runtime(self, section: str, architecture: str) -> _Source:
        packages, suffix = self._cluster.get(f"{section}.packages", {}), architecture.capitalize()
        if packages.get(f"url{suffix}") and f"hash{suffix}" in packages:
            return _Source(packages[f"url{suffix}"], packages[f"hash{suffix}"])
        if not (version := self._cluster.get(f"{section}.version")):
            message = f"there is nothing to install on {architecture}; set version, or packages with a URL and a hash"
            raise Refused([Problem(f"spec.{section}", message)])
        return _Source(_RUNTIME[section].format(architecture, version))

    def _image_archives(self, architecture: str, role: str) -> Iterator[_Source]:
        if self._custom_kubernetes:
            for name in ("kube-proxy", *_KUBERNETES_IMAGES.get(role, ())):
                yield _Source(f"{self._kubernetes}/{architecture}/{name}.tar")
        if self._custom_kops:
            for name in _KOPS_IMAGES.get(role, ()):
                yield _Source(f"{self._custom_kops}/images/{name}-{architecture}.tar.gz")
