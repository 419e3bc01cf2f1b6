"""The programs and image archives that nodes download."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from .._assets.catalog import FileAsset
from .._common.data import Json
from .._common.errors import Problem, Refused
from .._model.context import Context
from .._spec.cluster import KOPS_VERSION, Cluster

ARCHITECTURES = ("amd64", "arm64")
_ARTIFACTS = "https://artifacts.k8s.io/binaries"


class _Source(NamedTuple):
    url: str
    checksum: str | None = None


@dataclass(frozen=True)
class _FixedRelease:
    """One whose version no spec can change, so its checksums need no look-up."""

    url: str
    amd64: str
    arm64: str

    def source(self, architecture: str) -> _Source:
        return _Source(self.url.format(architecture), getattr(self, architecture))


_CREDENTIAL_PROVIDERS = {
    "aws": _FixedRelease(
        _ARTIFACTS + "/cloud-provider-aws/v1.31.7/linux/{0}/ecr-credential-provider-linux-{0}",
        "7644623e4ec9ad443ab352a8a5800a5180ee28741288be805286ba72bb8e7164",
        "1980e3a038cb16da48a137743b31fb81de6c0b59fa06c206c2bc20ce0a52f849",
    ),
    "gce": _FixedRelease(
        _ARTIFACTS + "/cloud-provider-gcp/v35.0.0/auth-provider-gcp/linux/{0}/auth-provider-gcp",
        "b5852509ab5c950485794afd49a3fd1c3d6166db988c15b683d2373b7055300f",
        "510aee27ef32a27b76e461e9084719365210d56166057b37db290a72dfecbffa",
    ),
}
_CNI_PLUGINS_1_5 = _FixedRelease(
    "https://github.com/containernetworking/plugins/releases/download/v1.5.1/cni-plugins-linux-{0}-v1.5.1.tgz",
    "77baa2f669980a82255ffa2f2717de823992480271ee778aa51a9c60ae89ff9b",
    "c2a292714d0fad98a3491ae43df8ad58354b3c0bdf5d5a3e281777967c70fcff",
)
_CNI_PLUGINS_1_6 = _FixedRelease(
    "https://github.com/containernetworking/plugins/releases/download/v1.6.2/cni-plugins-linux-{0}-v1.6.2.tgz",
    "b8e811578fb66023f90d2e238d80cec3bdfca4b44049af74c374d4fae0f9c090",
    "01e0e22acc7f7004e4588c1fe1871cc86d7ab562cd858e1761c4641d89ebfaa4",
)
_NERDCTL = _FixedRelease(
    "https://github.com/containerd/nerdctl/releases/download/v1.7.4/nerdctl-1.7.4-linux-{0}.tar.gz",
    "71aee9d987b7fad0ff2ade50b038ad7e2356324edc02c54045960a3521b3e6a7",
    "d8df47708ca57b9cd7f498055126ba7dcfc811d9ba43aae1830c93a09e70e22d",
)
_CRICTL = _FixedRelease(
    "https://github.com/kubernetes-sigs/cri-tools/releases/download/v1.29.0/crictl-v1.29.0-linux-{0}.tar.gz",
    "d16a1ffb3938f5a19d5c8f45d363bd091ef89c0bc4d44ad16b933eede32fdcbb",
    "0b615cfa00c331fb9c4524f3d4058a61cc487b33a3436d1269e7832cf283f925",
)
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
    """Making one starts the look-ups of all checksums, without waiting for them."""

    def __init__(self, context: Context) -> None:
        self._cluster, self._assets, self._environ = context.cluster, context.assets, context.environ
        self._custom_kops = self._environ.get("KOPS_BASE_URL", "").rstrip("/")
        if urlsplit(self._custom_kops).path.rpartition("/")[2] not in ("", KOPS_VERSION):
            message = f"its last folder names the version of the nodes' programs; make it end in /{KOPS_VERSION}/"
            raise Refused([Problem("KOPS_BASE_URL", message)])
        version = self._cluster.get("kubernetesVersion")
        self._custom_kubernetes = "://" in version
        release = (
            version.rstrip("/") if self._custom_kubernetes else f"https://dl.k8s.io/release/v{version.lstrip('v')}"
        )
        self._kubernetes = f"{release}/bin/linux"
        self._assets.prefetch(source.url for source in self._all_sources() if not source.checksum)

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
        return _Source(f"{self._custom_kops or f'{_ARTIFACTS}/kops/{KOPS_VERSION}'}/linux/{architecture}/{name}")

    def _programs(self, architecture: str, with_protokube: bool) -> Iterator[_Source]:
        cluster = self._cluster
        yield _Source(f"{self._kubernetes}/{architecture}/kubelet")
        yield _Source(f"{self._kubernetes}/{architecture}/kubectl")
        if provider := _CREDENTIAL_PROVIDERS.get(cluster.cloud):
            yield provider.source(architecture)
        if installs_cni_plugins(cluster):
            yield self._cni_plugins(architecture)
        if not cluster.get("containerd.skipInstall"):
            yield from (self._runtime(section, architecture) for section in _RUNTIME)
            if cluster.get("containerd.installNerdCtl"):
                yield _NERDCTL.source(architecture)
            if cluster.get("containerd.installCriCtl"):
                yield _CRICTL.source(architecture)
        if with_protokube:
            yield self._kops_program("protokube", architecture)

    def _cni_plugins(self, architecture: str) -> _Source:
        own = _Source(self._environ.get("CNI_VERSION_URL", ""), self._environ.get("CNI_ASSET_HASH_STRING"))
        release = _CNI_PLUGINS_1_6 if self._cluster.kubernetes_at_least("1.32") else _CNI_PLUGINS_1_5
        return own if all(own) else release.source(architecture)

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
