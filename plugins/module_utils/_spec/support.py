"""What the built-in engine will not provision, although the spec may be valid for some kOps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._common.errors import Problem
from .._release.known import NEWEST
from .._release.release import Release
from .cluster import Cluster, version_tuple
from .flags import FeatureFlags
from .schema.types import element_type, type_at, walk
from .support_table import RETIRED, SUPPORT, Status, Support

CLOUDS = ("aws", "gce", "openstack")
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
        for path, message in (*_refused_values(cluster, flags), *_refused_fields(cluster), *_newer_fields(cluster))
    ]


def kubernetes_range(release: Release) -> str:
    return f"1.{release.kubernetes_minors[0]} to 1.{release.kubernetes_minors[-1]}"


def etcd_range(release: Release) -> str:
    return " or ".join(f"{series(newest)}.0 to {newest}" for newest in release.etcd_versions)


def series(version: str) -> str:
    return version.rpartition(".")[0]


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


def _newer_fields(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """The parser knows the fields of the newest release, and the cluster's own may lack some."""
    if (schema := cluster.release.schema) is NEWEST.schema:
        return
    specs = {"ClusterSpec": {"spec": cluster.spec}}
    specs["InstanceGroupSpec"] = {f"InstanceGroup[{group.name}].spec": group.spec for group in cluster.groups}
    for struct, by_place in specs.items():
        for path, _field in walk(struct):
            parent, _dot, name = f"{struct}.{path}".rpartition(".")
            if name not in re.findall(r"[^\s!~]+", " ".join(schema.get(element_type(type_at(parent)), {}).values())):
                for place in (each for at, spec in by_place.items() for each in _places_set(spec, path.split("."), at)):
                    yield place, f"is unknown to kOps {cluster.kops_version}; remove it, raise kops_version"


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
    release, version = cluster.release, cluster.get("kubernetesVersion", "")
    if "://" in version:
        yield "spec.kubernetesVersion", "a URL is not supported; name a released version"
    elif (numbers := _numbers(version)) and not (numbers[0] == 1 and numbers[1] in release.kubernetes_minors):
        yield "spec.kubernetesVersion", f"{version} is not supported; use Kubernetes {kubernetes_range(release)}"
    if cluster.get("containerRuntime") == "docker":
        yield "spec.containerRuntime", "docker is not supported; use containerd"
    cilium, cilium_series = cluster.get("networking.cilium.version"), series(release.versions["cilium"])
    if cilium and not cilium.startswith(f"{cilium_series}."):
        yield "spec.networking.cilium.version", f"{cilium} is not supported; use a release of {cilium_series}"
    for index, etcd in enumerate(() if flags.enabled("SkipEtcdVersionCheck") else cluster.etcd_clusters):
        numbers = _numbers(etcd.get("version", ""))
        held = map(version_tuple, release.etcd_versions)
        if numbers and not any(numbers[:2] == newest[:2] and numbers <= newest for newest in held):
            yield (
                f"spec.etcdClusters[{index}].version",
                f"{etcd['version']} is not supported; use {etcd_range(release)}",
            )
    for flag in filter(flags.enabled, REFUSED_FLAGS):
        yield "feature_flags", f"{flag} is not supported; remove it"


def _numbers(version: str) -> tuple[int, int, int] | None:
    """None for a malformed version, which validation reports."""
    return version_tuple(version) if re.match(r"v?[0-9]{1,4}\.[0-9]{1,4}(\.[0-9]{1,4})?(?![.0-9])", version) else None
