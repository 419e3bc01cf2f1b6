"""Deployments and daemon sets, and where their pods may run."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json
from ..._spec.cluster import Cluster
from .objects import SYSTEM, Labels, fields, matching, metadata, namespaced

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
MASTER = "node-role.kubernetes.io/master"
NOT_READY = "node.kubernetes.io/not-ready"
UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"
LINUX = {"kubernetes.io/os": "linux"}
CLUSTER_CRITICAL = "system-cluster-critical"
NODE_CRITICAL = "system-node-critical"


def pod(*containers: Json | None, labels: Labels | None = None, annotations: Labels | None = None, **spec: Any) -> Json:
    """A pod template. Its workload adds the selector to `labels`."""
    return {"metadata": metadata(labels, annotations), "spec": fields(containers=list(containers), **spec)}


def workload(
    kind: str,
    name: str,
    selector: Labels,
    template: Json,
    *,
    namespace: str = SYSTEM,
    labels: Labels | None = None,
    annotations: Labels | None = None,
    **spec: Any,
) -> Json:
    meta = {**template["metadata"], "labels": {**selector, **template["metadata"].get("labels", {})}}
    body = fields(selector=matching(selector), template={**template, "metadata": meta}, **spec)
    return namespaced("apps/v1", kind, name, namespace, labels=labels, annotations=annotations, spec=body)


def deployment(name: str, selector: Labels, template: Json, **rest: Any) -> Json:
    return workload("Deployment", name, selector, template, **rest)


def daemon_set(name: str, selector: Labels, template: Json, **rest: Any) -> Json:
    return workload("DaemonSet", name, selector, template, **rest)


def rolling_update(unavailable: int | str | None = None, surge: int | str | None = None) -> Json:
    return fields(type="RollingUpdate", rollingUpdate=fields(maxUnavailable=unavailable, maxSurge=surge) or None)


def tolerate(key: str | None = None, effect: str | None = None, operator: str | None = "Exists", **rest: Any) -> Json:
    return fields(key=key, effect=effect, operator=operator, **rest)


def requirement(key: str, operator: str = "Exists", *values: str) -> Json:
    return fields(key=key, operator=operator, values=list(values) or None)


def node_affinity(*alternatives: list[Json]) -> Json:
    """A node must meet all the requirements of one alternative."""
    terms = [{"matchExpressions": requirements} for requirements in alternatives]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def on_nodes_labelled(*labels: str) -> Json:
    """The affinity for nodes that have any of these labels."""
    return node_affinity(*([requirement(label)] for label in labels))


def rather_apart(label: str, value: str, weight: int) -> Json:
    """The affinity that prefers a node without another pod of this label."""
    term = {"labelSelector": {"matchExpressions": [requirement(label, "In", value)]}, "topologyKey": HOSTNAME}
    preference = {"podAffinityTerm": term, "weight": weight}
    return {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}


def spread(selector: Labels, over: str, strict: bool, **rest: Any) -> Json:
    when = "DoNotSchedule" if strict else "ScheduleAnyway"
    return fields(maxSkew=1, topologyKey=over, whenUnsatisfiable=when, labelSelector=matching(selector), **rest)


def spread_out(selector: Labels) -> list[Json]:
    """Over zones if possible, and over nodes always."""
    return [spread(selector, ZONE, strict=False), spread(selector, HOSTNAME, strict=True)]


def has_ha_control_plane(cluster: Cluster) -> bool:
    return len(cluster.groups_in_role("ControlPlane")) > 1


def controller_replicas(cluster: Cluster) -> int:
    return 2 if has_ha_control_plane(cluster) else 1
