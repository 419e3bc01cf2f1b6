"""What the built-in engine will not provision, although the spec may be valid for some kOps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._common.errors import Problem
from .cluster import Cluster, version_tuple
from .flags import FeatureFlags
from .schema.types import walk
from .support_table import RETIRED, SUPPORT, Status, Support

CLOUDS = ("aws", "gce", "openstack")
KUBERNETES_MINORS = range(31, 37)
KUBERNETES_RANGE = f"1.{KUBERNETES_MINORS[0]} to 1.{KUBERNETES_MINORS[-1]}"
CILIUM_SERIES = "v1.18"
# The newest release of each series that etcd-manager holds.
NEWEST_ETCD = ((3, 5, 31), (3, 6, 12))
ETCD_RANGE = " or ".join(f"{major}.{minor}.0 to {major}.{minor}.{patch}" for major, minor, patch in NEWEST_ETCD)
REFUSED_FLAGS = (
    "GoogleCloudBucketAcl",
    "Spotinst",
    "SpotinstHybrid",
    "SpotinstOcean",
    "SpotinstOceanTemplate",
    "UseAddonOperators",
)
# The other switches would still become flags, such as `--require-kubeconfig=false`, that stop their program.
_HARMLESS_WHEN_OFF = ("spec.iam.legacy", "spec.kubeAPIServer.enableBootstrapTokenAuth")


def refusals(cluster: Cluster, flags: FeatureFlags) -> list[Problem]:
    return [
        Problem(path, f"{message}, or hand the work to your own kops with `engine: kops`")
        for path, message in (*_refused_values(cluster, flags), *_refused_fields(cluster))
    ]


def classified(struct: str) -> dict[str, Support]:
    """Every field of ClusterSpec or InstanceGroupSpec, by its path."""
    result: dict[str, Support] = {}
    for path, field in walk(struct):
        parent = result.get(path.rpartition(".")[0])
        if field.retired and not (parent and parent.status is Status.REFUSED):
            result[path] = RETIRED
        else:
            result[path] = SUPPORT[struct].get(path) or result[path.rpartition(".")[0]]
    return result


def _refused_fields(cluster: Cluster) -> Iterator[tuple[str, str]]:
    for path, support in SUPPORT["ClusterSpec"].items():
        if support.status is Status.REFUSED:
            for place in _places_set(cluster.spec, path.split("."), "spec"):
                yield place, f"is not supported, as {support.reason}; remove it"


def _places_set(value: Any, names: list[str], path: str) -> Iterator[str]:
    if value is None or (value is False and path in _HARMLESS_WHEN_OFF):
        return
    if not names:
        yield path
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _places_set(item, names, f"{path}[{index}]")
    else:
        yield from _places_set(value.get(names[0]), names[1:], f"{path}.{names[0]}")


def _refused_values(cluster: Cluster, flags: FeatureFlags) -> Iterator[tuple[str, str]]:
    if cluster.cloud not in CLOUDS:
        yield "spec.cloudProvider", f"{cluster.cloud or 'bare metal'} is not supported; use {', '.join(CLOUDS)}"
    version = cluster.get("kubernetesVersion", "")
    if "://" in version:
        yield "spec.kubernetesVersion", "a URL is not supported; name a released version"
    elif (numbers := _numbers(version)) and not (numbers[0] == 1 and numbers[1] in KUBERNETES_MINORS):
        yield "spec.kubernetesVersion", f"{version} is not supported; use Kubernetes {KUBERNETES_RANGE}"
    if cluster.get("containerRuntime") == "docker":
        yield "spec.containerRuntime", "docker is not supported; use containerd"
    cilium = cluster.get("networking.cilium.version")
    if cilium and not cilium.startswith(f"{CILIUM_SERIES}."):
        yield "spec.networking.cilium.version", f"{cilium} is not supported; use a release of {CILIUM_SERIES}"
    for index, etcd in enumerate(() if flags.enabled("SkipEtcdVersionCheck") else cluster.etcd_clusters):
        numbers = _numbers(etcd.get("version", ""))
        if numbers and not any(numbers[:2] == newest[:2] and numbers <= newest for newest in NEWEST_ETCD):
            yield f"spec.etcdClusters[{index}].version", f"{etcd['version']} is not supported; use {ETCD_RANGE}"
    for flag in filter(flags.enabled, REFUSED_FLAGS):
        yield "feature_flags", f"{flag} is not supported; remove it"


def _numbers(version: str) -> tuple[int, int, int] | None:
    """None for a malformed version, which validation reports."""
    return version_tuple(version) if re.match(r"v?[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4})?(?![.0-9])", version) else None
