"""The risk of draining a node that runs a pod which nothing would start again."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._common.data import Json, dig
from ..._kube.client import Client
from ..._kube.objects import PODS, SAFE_TO_EVICT, is_unmanaged, name_of
from ..._plan.risks import Hazard, Risk
from ..._roll.retire import DrainOptions
from ..task import Applying, Task

_HAZARD = Hazard.UNMANAGED_POD_EVICTED


def unmanaged_pod_risks(client: Client, node_names: Collection[str]) -> list[Risk]:
    """Of draining these nodes."""

    def would_be_lost(pod: Json) -> bool:
        return dig(pod, "spec.nodeName") in node_names and is_unmanaged(pod)

    return list(map(_risk, client.items(PODS, keep=would_be_lost))) if node_names else []


def drain_options(task: Task, options: Applying, approved: Iterable[Risk]) -> DrainOptions:
    """`approved` holds the risks of the plan that is carried out. Only `allow_risks` covers a pod that comes later."""
    named = {risk.resource for risk in approved if risk.hazard is _HAZARD}
    allows_any = _HAZARD.value in task.allow_risks
    return DrainOptions(
        options.drain_timeout, options.settle_timeout, lambda pod: allows_any or _risk(pod).resource in named
    )


def _risk(pod: Json) -> Risk:
    effect = f"It has no controller, so draining {pod['spec']['nodeName']} ends it for good."
    remedy = f'Move it, or give it the annotation {SAFE_TO_EVICT}: "true".'
    return Risk(_HAZARD, f"pod {name_of(pod)}", f"{effect} {remedy}")
