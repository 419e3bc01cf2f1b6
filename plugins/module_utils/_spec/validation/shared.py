"""Rules for the parts that a cluster and an instance group can both have."""

from __future__ import annotations

import re

from ..cluster import Cluster, version_tuple
from .formats import literal
from .section import Section, rule

_GROUP_TAG = "kops.k8s.io/instancegroup"
_RESERVED_PREFIXES = ("kubernetes.io/cluster/", "k8s.io/role/", "kops.k8s.io/")


@rule
def check_shared(spec: Section, cluster: Cluster, group_name: str | None) -> None:
    # kOps reads a group's `disabled` the wrong way round.
    switched_off = group_name is None
    for hook in spec.each("hooks"):
        if hook.get("disabled") is not switched_off:
            _hook(hook)
    _containerd(spec.at("containerd"), cluster, in_group=group_name is not None)
    _cloud_labels(spec, cluster, group_name)
    rolling = spec.at("rollingUpdate")
    stuck = is_zero(rolling.get("maxSurge")) and is_zero(rolling.get("maxUnavailable"))
    rolling.fault(stuck, "maxSurge", "is zero, and so is maxUnavailable, so no roll could start; raise one of them")


def is_zero(count: int | str | None) -> bool:
    return bool(re.fullmatch("0+%?", str(count)))


@rule
def check_warm_pool(pool: Section, defaults: Section) -> None:
    smallest = pool.get("minSize", defaults.get("minSize", 0))
    largest = pool.get("maxSize", defaults.get("maxSize", smallest))
    pool.fault(largest < smallest, "maxSize", f"is below the pool's minSize of {smallest}; raise it")


@rule
def _hook(hook: Section) -> None:
    if hook.get("useRawManifest"):
        hook.require("manifest")
        hook.forbid("execContainer before requires", "cannot be combined with useRawManifest")
    elif hook.has("execContainer"):
        hook.require("execContainer.image")
    else:
        hook.fault(not hook.has("manifest"), "", "does nothing; give it a manifest or an execContainer")


@rule
def _containerd(containerd: Section, cluster: Cluster, in_group: bool) -> None:
    if re.match(r"v?[0-9]{1,4}\.[0-9]{1,4}\b", version := containerd.get("version", "")):
        containerd.fault(version_tuple(version) < (1, 3, 4), "version", "is too old; use 1.3.4 or newer")
        containerd.needs("nri.enabled", version_tuple(version) >= (1, 7, 0), "containerd 1.7.0 or newer")
    for architecture in ("Amd64", "Arm64"):
        url, digest = f"packages.url{architecture}", f"packages.hash{architecture}"
        containerd.needs(url, containerd.has(digest), f"{digest} beside it")
        containerd.needs(digest, containerd.has(url), f"{url} beside it")
    gpus_work = cluster.cloud == "aws" or (cluster.cloud == "openstack" and in_group)
    containerd.needs("nvidiaGPU.enabled", gpus_work, "AWS, or an instance group on OpenStack")
    if not in_group:
        containerd.forbid("gvisor", "is a setting of instance groups")


@rule
def _cloud_labels(spec: Section, cluster: Cluster, group_name: str | None) -> None:
    # Repeating a tag that kOps sets anyway does no harm.
    own = {_GROUP_TAG: group_name, "KubernetesCluster": cluster.name, f"kubernetes.io/cluster/{cluster.name}": "owned"}
    for key, value in spec.get("cloudLabels", {}).items():
        reserved = key in ("Name", "KubernetesCluster") or key.startswith(_RESERVED_PREFIXES)
        if reserved and own.get(key) != value:
            spec.report(f"cloudLabels[{key}]", "is a tag by which kOps knows its resources; use another key")
        elif fault := literal(key):
            spec.report("cloudLabels", fault)
