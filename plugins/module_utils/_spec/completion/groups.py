"""Completed instance groups: sizes, machines, subnets, and the whole configuration of their kubelets."""

from __future__ import annotations

from dataclasses import replace

from ..._common.concurrency import parallel
from ..._common.data import Json, merged, without_empty
from ..channel import Channel
from ..cluster import Cluster, Group
from ..labels import API_SERVER_LABEL, CONTROL_PLANE_LABEL, node_labels
from ..machines import with_machine
from ..subnets import subnet_names
from .rules import Facts

_ROLE_TAINTS = {
    "ControlPlane": [f"{CONTROL_PLANE_LABEL}=:NoSchedule"],
    "APIServer": [f"{API_SERVER_LABEL}=:NoSchedule"],
}
_GPU_TAINT_KEY = "nvidia.com/gpu"


def complete_groups(cluster: Cluster, facts: Facts, channel: Channel) -> tuple[Group, ...]:
    def completed(group: Group) -> Group:
        group = replace(group, spec={**_defaults(cluster, group), **group.spec})
        group = with_machine(cluster, group, facts.lookup, channel)
        group = replace(group, spec=merged(group.spec, _runtime_marks(cluster, group, facts)))
        return replace(group, spec={**group.spec, "kubelet": _kubelet(cluster, group, facts)})

    return tuple(parallel(completed, cluster.groups))


def _defaults(cluster: Cluster, group: Group) -> Json:
    size = 1 if group.is_control_plane or group.is_bastion else 2
    sizes = {} if group.is_karpenter else {"minSize": size, "maxSize": size}
    return {**sizes, "manager": "CloudGroup", "subnets": subnet_names(cluster, group)}


def _has_nvidia_gpu(cluster: Cluster, group: Group, facts: Facts) -> bool:
    asked = bool(group.get("containerd.nvidiaGPU.enabled"))
    if cluster.cloud != "aws":
        return asked and cluster.cloud == "openstack"
    if not (asked or cluster.get("containerd.nvidiaGPU.enabled")) or not group.has("machineType"):
        return False
    machine = facts.lookup.machine_type(group.spec["machineType"].split(",")[0])
    return machine is not None and machine.gpu


def _runtime_marks(cluster: Cluster, group: Group, facts: Facts) -> Json:
    """The labels and taints that steer pods to special container runtimes."""
    labels, taints = {}, list(group.get("taints", ()))
    if _has_nvidia_gpu(cluster, group, facts):
        labels["kops.k8s.io/gpu"] = "1"
        if not any(taint.startswith(_GPU_TAINT_KEY) for taint in taints):
            taints.append(f"{_GPU_TAINT_KEY}:NoSchedule")
    if group.role == "Node" and group.get("containerd.gvisor.enabled"):
        labels["kops.k8s.io/gvisor"] = "1"
    return without_empty({"nodeLabels": labels, "taints": taints})


def _kubelet(cluster: Cluster, group: Group, facts: Facts) -> Json:
    inherited = dict(cluster.spec["masterKubelet" if group.is_control_plane else "kubelet"])
    if cluster.get("kubelet.anonymousAuth") is False:
        inherited["anonymousAuth"] = False
    labels = node_labels(cluster, group)
    if group.is_control_plane and facts.flags.enabled("APIServerNodes"):
        labels.setdefault(API_SERVER_LABEL, "")
    taints = {
        *inherited.get("taints", ()),
        *cluster.get("kubelet.taints", ()),
        *group.get("kubelet.taints", ()),
        *group.get("taints", ()),
        *_ROLE_TAINTS.get(group.role, ()),
        *(["karpenter.sh/unregistered=:NoExecute"] if group.is_karpenter else []),
    }
    kubelet = merged(inherited | without_empty({"nodeLabels": labels}), group.get("kubelet", {}))
    if inherited.get("anonymousAuth"):
        # kOps turns it off for the group, even if the cluster turns it on.
        kubelet["anonymousAuth"] = False
    return kubelet | without_empty({"taints": sorted(taints)})
