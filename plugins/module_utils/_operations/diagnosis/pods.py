"""Findings about the system's pods, with their events."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..._common.data import Json, dig
from ..._kube.objects import controller_of, is_leaving, name_of
from .examination import Examination
from .finding import Cause, Finding

_PODS_PER_OWNER, _EVENTS_PER_POD = 3, 3
_STARTING = ("ContainerCreating", "PodInitializing")
_WORDS = {
    Cause.POD_CRASHING: (
        "keeps failing",
        "Mend what the evidence names, such as an image or a memory limit. kubectl logs --previous tells more.",
    ),
    Cause.POD_PENDING: (
        "is Pending",
        "Give it a node that fits: add instances, uncordon a node, or change its requests, selectors or tolerations.",
    ),
    Cause.POD_NOT_READY: ("is not ready", "Read its log with kubectl logs, and its events with kubectl describe."),
}


def of_pods(exam: Examination) -> Iterator[Finding]:
    """The pods of one owner make one finding."""
    failing = {failure.name for failure in exam.failures if failure.kind == "Pod"}
    by_owner: defaultdict[tuple[Cause, str], list[Json]] = defaultdict(list)
    for pod in exam.survey.pods:
        if cause := _trouble(pod, name_of(pod) in failing):
            owner = controller_of(pod)
            by_owner[cause, name_of(pod) if owner.get("kind", "Node") == "Node" else owner["uid"]].append(pod)
    for (cause, _owner), pods in by_owner.items():
        state, remedy = _WORDS[cause]
        others = f", like {len(pods) - 1} more of its kind" if len(pods) > 1 else ""
        evidence = [f"{name_of(pod)}: {line}" for pod in pods[:_PODS_PER_OWNER] for line in _evidence(exam, pod)]
        yield Finding(cause, f"The pod {name_of(pods[0])} {state}{others}", evidence, remedy)


def containers_of(pod: Json) -> list[Json]:
    return [*dig(pod, "status.initContainerStatuses", ()), *dig(pod, "status.containerStatuses", ())]


def _trouble(pod: Json, fails_health: bool) -> Cause | None:
    phase = dig(pod, "status.phase", "Pending")
    if not fails_health and (phase in ("Succeeded", "Failed") or is_leaving(pod)):
        return None
    for container in containers_of(pod):
        is_stuck = dig(container, "state.waiting.reason", _STARTING[0]) not in _STARTING
        if is_stuck or dig(container, "state.terminated.exitCode"):
            return Cause.POD_CRASHING
    if phase == "Pending":
        return Cause.POD_PENDING
    return Cause.POD_NOT_READY if fails_health else None


def _evidence(exam: Examination, pod: Json) -> Iterator[str]:
    yield f"{dig(pod, 'status.phase', 'Pending')} on {dig(pod, 'spec.nodeName', 'no node')}"
    for condition in dig(pod, "status.conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            yield _joined(condition.get("reason"), condition.get("message"))
    for container in (each for each in containers_of(pod) if not each["ready"]):
        waiting = dig(container, "state.waiting", {})
        ended = dig(container, "state.terminated") or dig(container, "lastState.terminated")
        yield _joined(f"{container['name']} is not ready", waiting.get("reason"), waiting.get("message"))
        if ended:
            ending = (
                f"{container['name']} ended with code {ended['exitCode']}, after {container['restartCount']} restarts"
            )
            yield _joined(ending, ended.get("reason"))
    events = exam.events(pod["metadata"]["namespace"])
    own = [event for event in events if dig(event, "involvedObject.uid") == pod["metadata"]["uid"]]
    for event in own[-_EVENTS_PER_POD:]:
        yield _joined(f"event {event.get('reason')}", event.get("message"))


def _joined(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))
