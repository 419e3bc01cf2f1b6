"""What a roll does to a Node, and the note on it by which any later run can undo just that.

The note goes into the same write as the change, so no kill can part them. What was there before stays.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass

from .._common.data import Json, dig
from .._common.errors import KopsError
from .._common.retries import persevere
from .._kube.client import Client
from .._kube.objects import NODES, annotations_of, labels_of, name_of
from .._store.own_files import own_content, own_document

NOTE = "kops.kopsible.io/roll"
TAINT_KEY = "kops.k8s.io/scheduled-for-update"
EXCLUSION_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers"

# The changes: new pods avoid it; none may come; Services' load balancers drop it; its group's load balancers do.
TAINT, CORDON, EXCLUSION, DEREGISTRATION = "taint", "cordon", "exclusion", "deregistration"

_ATTEMPTS = 10


@dataclass(frozen=True)
class Note:
    instance: str = ""
    changes: frozenset[str] = frozenset()
    # The boot ID that the node had.
    boot: str = ""

    @property
    def is_draining(self) -> bool:
        return bool(self.changes - {TAINT})


def note_of(node: Json | None) -> Note | None:
    if node is None or (text := annotations_of(node).get(NOTE)) is None:
        return None
    try:
        written = own_content(text.encode())
        return Note(written["instance"], frozenset(written["changes"]), written.get("boot", ""))
    except KopsError as error:
        raise KopsError(f"Failed to read the annotation {NOTE} of node {name_of(node)}: {error}") from error
    except (ValueError, KeyError, TypeError):
        return Note()


def _boot_of(node: Json) -> str:
    return str(dig(node, "status.nodeInfo.bootID", ""))


def is_left_behind(node: Json, instance_id: str) -> bool:
    """Whether it still describes a terminated machine, whose name this instance has. It may even look ready."""
    note = note_of(node)
    return bool(note and note.boot and note.instance != instance_id and note.boot == _boot_of(node))


def _taints(node: Json) -> list[Json]:
    return list(dig(node, "spec.taints", ()))


def is_tainted(node: Json) -> bool:
    return any(taint["key"] == TAINT_KEY for taint in _taints(node))


def _present(node: Json) -> set[str]:
    found = {
        TAINT: is_tainted(node),
        CORDON: dig(node, "spec.unschedulable"),
        EXCLUSION: EXCLUSION_LABEL in labels_of(node),
    }
    return {change for change, there in found.items() if there}


def _patch(node: Json, changes: Collection[str], on: bool, note: Note | None) -> Json:
    text = note and json.dumps(own_document(asdict(note) | {"changes": sorted(note.changes)}))
    metadata: Json = {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {NOTE: text}}
    spec: Json = {}
    if TAINT in changes:
        others = [taint for taint in _taints(node) if taint["key"] != TAINT_KEY]
        spec["taints"] = [*others, {"key": TAINT_KEY, "effect": "PreferNoSchedule"}] if on else others
    if CORDON in changes:
        spec["unschedulable"] = on or None
    if EXCLUSION in changes:
        metadata["labels"] = {EXCLUSION_LABEL: "" if on else None}
    return {"metadata": metadata, "spec": spec}


def update_node(client: Client, node: Json, patch_for: Callable[[Json], Json | None]) -> None:
    """Kubelets and controllers write to a Node too, so a conflict is usual."""
    path, uid = f"{NODES}/{name_of(node)}", node["metadata"]["uid"]

    def attempt() -> None:
        current = client.get(path)
        if current and current["metadata"]["uid"] == uid and (patch := patch_for(current)) is not None:
            client.patch(path, patch)

    persevere(attempt, lambda error: error.status in (404, 409), attempts=_ATTEMPTS)


def mark(client: Client, node: Json, instance_id: str, changes: Collection[str]) -> None:
    def patch_for(current: Json) -> Json | None:
        before, new = note_of(current) or Note(), set(changes) - _present(current)
        return _patch(current, new, True, Note(instance_id, before.changes | new, _boot_of(current))) if new else None

    update_node(client, node, patch_for)


def unmark(client: Client, node: Json, rejoin: Callable[[], None]) -> None:
    """`rejoin` puts the instance back into its group's load balancers."""

    def patch_for(current: Json) -> Json | None:
        if (note := note_of(current)) is None:
            return None
        if DEREGISTRATION in note.changes:
            rejoin()
        return _patch(current, note.changes, False, None)

    update_node(client, node, patch_for)
