"""When an object is ready, and if it is not, why."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping

from .._common.concurrency import TimedOut, parallel, wait_until
from .._common.data import Json, dig
from .._common.errors import KopsError
from .client import Client, resource_path
from .errors import KubeError
from .objects import condition_of, is_leaving, label_selector, labels_of, name_of, selects
from .step import Step, identity_of

Reasons = Iterator[str]


def _told(item: Json, kind: str) -> str:
    entry: Json = next((entry for entry in dig(item, "status.conditions", ()) if entry["type"] == kind), {})
    detail = ": ".join(filter(None, (entry.get("reason"), entry.get("message"))))
    return f"{kind} is {entry.get('status', 'not reported')}" + (f" ({detail})" if detail else "")


def _needs(item: Json, *conditions: str) -> Reasons:
    return (_told(item, kind) for kind in conditions if condition_of(item, kind) != "True")


def _troubles(item: Json, *conditions: str) -> Reasons:
    return (_told(item, kind) for kind in conditions if condition_of(item, kind) == "True")


def _counts(item: Json, wanted: int, **words: str) -> Reasons:
    for field, word in words.items():
        if (count := dig(item, f"status.{field}", 0)) < wanted:
            yield f"{count} of {wanted} pods are {word}"


def _replicas(item: Json, **words: str) -> Reasons:
    wanted = dig(item, "spec.replicas", 1)
    yield from _counts(item, wanted, **words, availableReplicas="available")
    if (surplus := dig(item, "status.replicas", 0) - wanted) > 0:
        yield f"{surplus} old pods have not stopped"


def _deployment(item: Json) -> Reasons:
    if reasons := list(_replicas(item, updatedReplicas="updated")):
        yield from [*reasons, *_troubles(item, "ReplicaFailure")]
        yield from ["it is paused"] if dig(item, "spec.paused") else _needs(item, "Progressing")


def _rolls(item: Json) -> bool:
    return bool(dig(item, "spec.updateStrategy.type") != "OnDelete")


def _stateful_set(item: Json) -> Reasons:
    if _rolls(item):
        held_back = dig(item, "spec.updateStrategy.rollingUpdate.partition", 0)
        yield from _counts(item, dig(item, "spec.replicas", 1) - held_back, updatedReplicas="updated")
    yield from _replicas(item)


def _daemon_set(item: Json) -> Reasons:
    wanted = dig(item, "status.desiredNumberScheduled", 0)
    if _rolls(item):
        yield from _counts(item, wanted, updatedNumberScheduled="updated")
    yield from _counts(item, wanted, numberAvailable="available")


def _job(item: Json) -> Reasons:
    if condition_of(item, "Complete") != "True" and not dig(item, "spec.suspend"):
        counts = (f"{dig(item, f'status.{state}', 0)} {state}" for state in ("active", "succeeded", "failed"))
        yield from list(_troubles(item, "Failed")) or [f"it is not complete (pods: {', '.join(counts)})"]


def _pod(item: Json) -> Reasons:
    if dig(item, "status.phase") == "Succeeded" or condition_of(item, "Ready") == "True":
        return
    yield _told(item, "PodScheduled" if condition_of(item, "PodScheduled") == "False" else "Ready")
    for container in (*dig(item, "status.initContainerStatuses", ()), *dig(item, "status.containerStatuses", ())):
        if reason := dig(container, "state.waiting.reason") or dig(container, "state.terminated.reason"):
            yield f"container {container['name']}: {reason}"


def _service(item: Json) -> Reasons:
    if dig(item, "spec.type") == "LoadBalancer" and not dig(item, "status.loadBalancer.ingress"):
        yield "its load balancer has no address"


def _phase(*good: str) -> Callable[[Json], Reasons]:
    return lambda item: (f"it is {phase}" for phase in [dig(item, "status.phase", "Pending")] if phase not in good)


def _by_convention(item: Json) -> Reasons:
    reported = [kind for kind in ("Ready", "Available") if condition_of(item, kind)]
    yield from _needs(item, *reported[:1])
    yield from _troubles(item, "Reconciling", "Stalled")


_WORKLOADS: dict[tuple[str, str], Callable[[Json], Reasons]] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "ReplicaSet"): _replicas,
    ("", "ReplicationController"): _replicas,
}
_RULES = _WORKLOADS | {
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
    ("", "Service"): _service,
    ("", "Namespace"): _phase("Active"),
    ("", "PersistentVolumeClaim"): _phase("Bound"),
    ("", "PersistentVolume"): _phase("Available", "Bound"),
    ("apiregistration.k8s.io", "APIService"): lambda item: _needs(item, "Available"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"): lambda item: _needs(item, "NamesAccepted", "Established"),
}


def why_not_ready(item: Json | None, condition: str | None = None) -> str:
    """Empty if it is. A `condition` that must be true takes the place of the kind's own rule."""
    if item is None or is_leaving(item):
        return "it is being deleted" if item else "it does not exist"
    kind = identity_of(item)[:2]
    item = item | {"status": _usable_status(item)}
    seen = [dig(item, "status.observedGeneration", 0 if kind in _WORKLOADS else None)]
    awaited = (entry for entry in item["status"]["conditions"] if entry["type"] == (condition or "Ready"))
    seen += [entry.get("observedGeneration") for entry in awaited]
    if kind != ("", "Pod") and any(isinstance(n, int) and n < dig(item, "metadata.generation", 0) for n in seen):
        return "its controller has not seen the latest change"
    return "; ".join(_needs(item, condition) if condition else _RULES.get(kind, _by_convention)(item))


def _usable_status(item: Json) -> Json:
    """A custom resource's may have any shape."""
    status = item["status"] if isinstance(item.get("status"), dict) else {}
    entries = status["conditions"] if isinstance(status.get("conditions"), list) else []
    return status | {"conditions": [one for one in entries if isinstance(one, dict) and {"type", "status"} <= set(one)]}


def _has_failed(item: Json) -> bool:
    kind = identity_of(item)[:2]
    if kind == ("batch", "Job"):
        return condition_of(item, "Failed") == "True"
    return kind == ("", "Pod") and dig(item, "status.phase") == "Failed"


def _why_not_gone(item: Json | None) -> str:
    if item is None:
        return ""
    finalizers = ", ".join(dig(item, "metadata.finalizers", ()))
    contents = _troubles({"status": _usable_status(item)}, "NamespaceContentRemaining", "NamespaceFinalizersRemaining")
    return "; ".join([f"it is held by the finalizers {finalizers}" if finalizers else "it is still there", *contents])


def _first_unready_pod(client: Client, item: Json | None) -> str:
    if item and identity_of(item)[:2] in (*_WORKLOADS, ("batch", "Job")) and item["apiVersion"] != "v1":
        with contextlib.suppress(KubeError):  # a hint must not hide the failure that it explains
            path, selector = resource_path("v1", "pods", item["metadata"]["namespace"]), dig(item, "spec.selector")
            for pod in client.items(path, label_selector(dig(selector, "matchLabels", {}))):
                if selects(selector, labels_of(pod)) and any(_pod(pod)):
                    return f"; pod {name_of(pod)}: {'; '.join(_pod(pod))}"
    return ""


def wait_until_ready(
    client: Client, steps: list[Step], timeout: float, conditions: Mapping[str, str] | None = None, gone: bool = False
) -> None:
    """Or until each is `gone`. Starts from the steps' `live` objects, and keeps them current."""

    def reason(step: Step) -> str:
        return _why_not_gone(step.live) if gone else why_not_ready(step.live, (conditions or {}).get(step.kind))

    def refresh(step: Step) -> None:
        found = client.get(step.path)
        is_successor = dig(found, "metadata.uid") != dig(step.live, "metadata.uid")
        step.live = None if gone and is_successor else found

    def failure(headline: str, culprits: list[Step]) -> KopsError:
        reasons = parallel(lambda step: reason(step) + _first_unready_pod(client, step.live), culprits)
        pairs = list(zip(culprits, reasons, strict=True))
        listed = [{"kind": step.kind, "name": name_of(step.body), "reason": why} for step, why in pairs]
        return KopsError("\n".join([headline, *(f"- {step}: {why}" for step, why in pairs)]), not_ready=listed)

    def is_done() -> bool:
        parallel(refresh, waiting)
        waiting[:] = filter(reason, waiting)
        if not gone and (failed := [step for step in waiting if step.live and _has_failed(step.live)]):
            raise failure("Failed, and will not become ready:", failed)
        return not waiting

    waiting = list(filter(reason, steps))
    try:
        wait_until(is_done, f"objects to be {'deleted' if gone else 'ready'}", timeout, longest_pause=2)
    except TimedOut as error:
        raise failure(str(error), waiting) from None
