"""Kubernetes objects whose deletion loses data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._common.data import dig
from ..._kube.step import DEFINITION, NAMESPACE, Step
from ..._plan.risks import Hazard, Risk

_SNAPSHOTS = "snapshot.storage.k8s.io"
_GOES_WITH = {
    ("", "PersistentVolumeClaim"): "the data on its volume",
    ("", "PersistentVolume"): "its data, or the cluster's only record of that",
    (_SNAPSHOTS, "VolumeSnapshot"): "the data in it",
    (_SNAPSHOTS, "VolumeSnapshotContent"): "the data in it",
    NAMESPACE: "everything in it",
    DEFINITION: "every object of its kind",
}


def pruning_risks(leavers: Iterable[Step], empty_sources: Sequence[str]) -> Iterator[Risk]:
    """An empty file is more often a failed download or a bad merge than a wish, so then all pruning is a risk."""
    for step in (step for step in leavers if step.due):
        loss = _goes_with(step)
        effect = f"It has left the set, and would be deleted{f' with {loss}' if loss else ''}."
        if empty_sources:
            cause = f"There is no object in {', '.join(empty_sources)}; restore or remove what is empty."
            yield Risk(Hazard.DATA_PRUNED, str(step), f"{effect} {cause}")
        elif loss:
            yield Risk(Hazard.DATA_PRUNED, str(step), f"{effect} To keep it, put it back into the manifests.")


def recreation_risks(steps: Iterable[Step]) -> Iterator[Risk]:
    for step in steps:
        if step.action == "recreate" and (loss := _goes_with(step)):
            message = f"To be created again, it would be deleted with {loss}. To keep it, undo the change."
            yield Risk(Hazard.DATA_PRUNED, str(step), message)


def _goes_with(step: Step) -> str | None:
    if step.type == ("apps", "StatefulSet"):
        deletes_claims = dig(step.live, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete"
        return "its claims and their data" if deletes_claims else None
    return _GOES_WITH.get(step.type)
