"""Pods of a Deployment's new revision that cannot start because the earlier revision still serves in their place.

It is the rule for kOps's cilium-operator on a single control-plane node: the new pod may not run beside the old one,
and the old one may not stop before the new one runs. Nothing is down meanwhile, and no wait would end it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._common.data import Json, dig
from .._kube.objects import controller_of, is_leaving, is_ready, labels_of, name_of

_REVISION = "pod-template-hash"
# How the scheduler's InterPodAffinity and NodePorts plugins say that another pod is in the way.
_PLACE_IS_TAKEN = ("anti-affinity rules", "free ports")


@dataclass(frozen=True)
class StalledRollout:
    pod: str
    predecessor: str
    # The predecessor's.
    replica_set: str

    @property
    def warning(self) -> str:
        return (
            f"An update of an add-on has not taken effect: pod {self.pod} waits for the place of {self.predecessor}, "
            f"which still serves. If that lasts, delete the ReplicaSet {self.replica_set}."
        )


def stalled_rollouts(pods: Sequence[Json]) -> Iterator[StalledRollout]:
    for pod in filter(_finds_its_place_taken, pods):
        if earlier := next((other for other in pods if _serves_instead(other, pod)), None):
            yield StalledRollout(name_of(pod), name_of(earlier), controller_of(earlier).get("name", ""))


def _finds_its_place_taken(pod: Json) -> bool:
    if dig(pod, "spec.nodeName") or _REVISION not in labels_of(pod):
        return False
    said = " ".join(condition.get("message", "") for condition in dig(pod, "status.conditions", ()))
    return any(words in said for words in _PLACE_IS_TAKEN)


def _deployment_of(pod: Json) -> tuple[str, str]:
    """A ReplicaSet is named after its Deployment and its revision."""
    return pod["metadata"]["namespace"], controller_of(pod).get("name", "").rpartition("-")[0]


def _serves_instead(other: Json, pod: Json) -> bool:
    is_of_other_revision = labels_of(other).get(_REVISION) not in (None, labels_of(pod)[_REVISION])
    is_related = is_of_other_revision and _deployment_of(other) == _deployment_of(pod)
    return is_related and is_ready(other) and not is_leaving(other)
