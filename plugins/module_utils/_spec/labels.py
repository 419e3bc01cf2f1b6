"""The labels of a group's nodes, and the cloud tags of its instances."""

from __future__ import annotations

from .cluster import Cluster, Group

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
API_SERVER_LABEL = "node-role.kubernetes.io/api-server"
CONTROL_PLANE_LABELS = {
    CONTROL_PLANE_LABEL: "",
    "kops.k8s.io/kops-controller-pki": "",
    "node.kubernetes.io/exclude-from-external-load-balancers": "",
}
# What each role is called in tags and paths.
ROLE_NAMES = {"ControlPlane": "control-plane", "APIServer": "apiserver", "Node": "node", "Bastion": "bastion"}

_ROLE_LABELS = {
    "ControlPlane": CONTROL_PLANE_LABELS,
    "APIServer": {API_SERVER_LABEL: ""},
    "Node": {"node-role.kubernetes.io/node": ""},
}
_NODE_TEMPLATE = "k8s.io/cluster-autoscaler/node-template"


def node_labels(cluster: Cluster, group: Group) -> dict[str, str]:
    """Of a completed group, this includes the label that the APIServerNodes flag gives the control plane."""
    return {
        **cluster.get("masterKubelet.nodeLabels" if group.is_control_plane else "kubelet.nodeLabels", {}),
        **group.get("kubelet.nodeLabels", {}),
        **_ROLE_LABELS.get(group.role, {}),
        **group.get("nodeLabels", {}),
    }


def scaling_group_name(cluster: Cluster, group: Group) -> str:
    infix = {"ControlPlane": ".masters", "APIServer": ".apiservers"}.get(group.role, "")
    return f"{group.name}{infix}.{cluster.name}"


def cloud_tags(cluster: Cluster, group: Group) -> dict[str, str]:
    """For a completed cluster and group. The tags that identify a node win over the user's."""
    tags = _aws_tags(cluster, group) if cluster.cloud == "aws" else {}
    tags |= cluster.get("cloudLabels", {}) | group.get("cloudLabels", {}) | _taint_tags(group)
    roles = [ROLE_NAMES[group.role], *(["master"] if group.is_control_plane else [])]
    if cluster.cloud == "gce":
        # Node labels are left out, as they would not fit a label's 63 characters.
        return {
            **tags,
            **{f"k8s-io-role-{role}": role for role in roles},
            "k8s-io-cluster-name": cluster.name.replace(".", "-"),
            "k8s-io-instance-group": group.name,
        }
    return {
        **tags,
        **{f"{_NODE_TEMPLATE}/label/{key}": value for key, value in node_labels(cluster, group).items()},
        **{f"k8s.io/role/{role}": "1" for role in roles},
        "kops.k8s.io/instancegroup": group.name,
    }


def _aws_tags(cluster: Cluster, group: Group) -> dict[str, str]:
    handler = cluster.get("nodeTerminationHandler", {})
    watches_queue = handler.get("enabled") and handler.get("enableSQSTerminationDraining", True)
    return {
        **({handler["managedASGTag"]: ""} if watches_queue and handler.get("managedASGTag") else {}),
        "Name": scaling_group_name(cluster, group),
        "KubernetesCluster": cluster.name,
        f"kubernetes.io/cluster/{cluster.name}": "owned",
    }


def _taint_tags(group: Group) -> dict[str, str]:
    """They let the cluster autoscaler judge a group that has no nodes."""
    tags = {}
    for taint in group.get("taints", ()):
        pair, _colon, effect = taint.partition(":")
        key, _equals, value = pair.partition("=")
        if effect:
            tags[f"{_NODE_TEMPLATE}/taint/{key}"] = f"{value}:{effect}"
    return tags
