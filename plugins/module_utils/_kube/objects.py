"""Questions about nodes and pods."""

from __future__ import annotations

from collections.abc import Mapping

from .._common.data import Json, dig

NODES = "/api/v1/nodes"
PODS = "/api/v1/pods"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_MIRROR = "kubernetes.io/config.mirror"


def name_of(item: Json) -> str:
    """With its namespace, if it has one."""
    metadata = item["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else str(metadata["name"])


def without_managers(item: Json) -> Json:
    return item | {"metadata": {key: value for key, value in item["metadata"].items() if key != "managedFields"}}


def labels_of(item: Json) -> dict[str, str]:
    return dict(dig(item, "metadata.labels", {}))


def annotations_of(item: Json) -> dict[str, str]:
    return dict(dig(item, "metadata.annotations", {}))


def condition_of(item: Json, kind: str) -> str | None:
    """True, False or Unknown, as text."""
    return next((entry["status"] for entry in dig(item, "status.conditions", ()) if entry["type"] == kind), None)


def is_ready(item: Json) -> bool:
    """Of a node or a pod."""
    return condition_of(item, "Ready") == "True" and condition_of(item, "NetworkUnavailable") != "True"


def is_lost(node: Json | None) -> bool:
    """Whether its kubelet will never report again."""
    return node is None or condition_of(node, "Ready") == "Unknown"


def is_leaving(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def must_move(pod: Json) -> bool:
    """Static pods, those of daemon sets and finished ones end with their node."""
    bound = _MIRROR in annotations_of(pod) or controller_of(pod).get("kind") == "DaemonSet"
    return not bound and dig(pod, "status.phase") not in ("Succeeded", "Failed")


def is_unmanaged(pod: Json) -> bool:
    """Whether a drain would end it for good, although its owner has not said that it may."""
    is_expendable = annotations_of(pod).get(SAFE_TO_EVICT) == "true"
    return must_move(pod) and not (controller_of(pod) or is_leaving(pod) or is_expendable)


def controller_of(item: Json) -> Json:
    """Its reference, or an empty one."""
    return next((owner for owner in dig(item, "metadata.ownerReferences", ()) if owner.get("controller")), {})


def label_selector(labels: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items()))


def selects(selector: Json | None, labels: Mapping[str, str]) -> bool:
    """An empty label selector takes everything, and a missing one nothing."""
    if selector is None:
        return False
    exact = all(labels.get(key) == value for key, value in dig(selector, "matchLabels", {}).items())
    return exact and all(_holds(rule, labels) for rule in dig(selector, "matchExpressions", ()))


def _holds(rule: Json, labels: Mapping[str, str]) -> bool:
    operator: str = rule["operator"]
    if operator in ("Exists", "DoesNotExist"):
        return (rule["key"] in labels) == (operator == "Exists")
    return (labels.get(rule["key"]) in rule["values"]) == (operator == "In")
