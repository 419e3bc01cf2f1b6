"""The completed cluster: the spec with every setting that the nodes and the add-ons need."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

from ..._common.data import Json, dig
from ..channel import DEFAULT_CHANNEL, Channel
from ..cluster import Cluster
from ..flags import FeatureFlags
from ..lookup import Lookup
from . import access, addons, clouds, control_plane, networking, nodes
from .groups import complete_groups
from .rules import Facts, filled

if TYPE_CHECKING:
    from ..._assets.catalog import Assets


def _normalised(cluster: Cluster) -> Json:
    # kOps stores these from the days when they were a choice, but leaves them out of the completed spec.
    spec = deepcopy({key: value for key, value in cluster.spec.items() if key not in ("containerRuntime", "docker")})
    dig(spec, "cloudConfig.awsEBSCSIDriver", {}).pop("enabled", None)
    for section in ("kubelet", "masterKubelet"):
        spec.get(section, {}).pop("dockerDisableSharedPID", None)
    version = spec["kubernetesVersion"].strip().removeprefix("v")
    return {**spec, "kubernetesVersion": version, "etcdClusters": control_plane.etcd_clusters(cluster)}


def _basics(cluster: Cluster, facts: Facts) -> Json:
    return {
        "channel": DEFAULT_CHANNEL,
        "clusterDNSDomain": "cluster.local",
        "keyStore": f"{cluster.config_base}/pki",
        "secretStore": f"{cluster.config_base}/secrets",
    }


# Each rule gives defaults, and sees those of the rules above it.
_RULES: tuple[Callable[[Cluster, Facts], Json], ...] = (
    _basics,
    access.api,
    access.dns,
    access.token_issuer,
    networking.ranges,
    networking.cluster_dns,
    networking.calico,
    networking.cilium,
    networking.kindnet,
    nodes.images,
    nodes.containerd,
    nodes.kubelets,
    control_plane.api_server,
    control_plane.controller_manager,
    control_plane.scheduler,
    nodes.kube_proxy,
    clouds.provider,
    addons.cluster_autoscaler,
    addons.termination_handler,
    addons.problem_detector,
    addons.karpenter,
)


def complete(cluster: Cluster, lookup: Lookup, assets: Assets, flags: FeatureFlags, channel: Channel) -> Cluster:
    """Takes a valid cluster that has been through `with_defaults` and `with_pins`."""
    facts = Facts(lookup, assets, flags)
    cluster = replace(cluster, spec=_normalised(cluster))
    for rule in _RULES:
        cluster = filled(cluster, rule(cluster, facts))
    return replace(cluster, groups=complete_groups(cluster, facts, channel))
