"""Giving a running node the labels and taints that a new one of its group would register with."""

from __future__ import annotations

from .._common.data import Json, dig
from .._kube.client import Client
from .._kube.objects import labels_of
from .._model.blueprint import Settings, part_of
from .._node.outline import LABELS, TAINTS
from .marks import update_node


def is_of_node(name: str) -> bool:
    return name.partition(".")[0] in (LABELS, TAINTS)


def amend_node(client: Client, node: Json, changes: Settings) -> None:
    """Only what `changes` names is touched, so other people's labels and taints stay."""
    update_node(client, node, lambda current: _patch(current, changes))


def _patch(node: Json, changes: Settings) -> Json | None:
    labels = {key: value for key, value in part_of(changes, LABELS).items() if labels_of(node).get(key) != value}
    present = {f"{taint['key']}:{taint['effect']}": taint for taint in dig(node, "spec.taints", ())}
    taints = dict(present)
    for name, value in part_of(changes, TAINTS).items():
        key, _colon, effect = name.rpartition(":")
        if value is None:
            taints.pop(name, None)
        elif name not in taints or taints[name].get("value", "") != value:
            taints[name] = {"key": key, "value": value, "effect": effect}
    if not labels and taints == present:
        return None
    metadata = {"resourceVersion": node["metadata"]["resourceVersion"], "labels": labels}
    return {"metadata": metadata, "spec": {"taints": list(taints.values())}}
