"""Steps as a task shows them, in the shape of a cluster's plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from .._common.data import Json, dig
from .._plan.readable_diff import diff_entry, shown_field
from .objects import name_of
from .step import Step


def _fields(step: Step) -> list[Json]:
    return [shown_field(change) for change in step.changes]


def _named(step: Step) -> Json:
    return {"kind": step.kind, "name": name_of(step.body)}


def _described(step: Step) -> Json:
    return {"action": step.action, **_named(step), "fields": [] if step.action == "create" else _fields(step)}


def _object(step: Step, action: str) -> Json:
    identity = step.identity
    return {
        "api_version": step.body["apiVersion"],
        "kind": identity.kind,
        "namespace": identity.namespace or None,
        "name": identity.name,
        "uid": dig(step.live, "metadata.uid"),
        "action": action,
    }


def report(steps: list[Step], kept: Mapping[Step, str], finished: bool, with_diff: bool) -> Json:
    """Unless `finished`, what is still due is listed as skipped."""
    changing = [step for step in steps if step.action != "none"]
    skipped = {} if finished else dict.fromkeys(step for step in changing if step.due)
    done = [step for step in changing if step not in skipped]
    counts = Counter(step.action for step in done)
    result = {
        # A recreation that got no further than the deletion has changed something too.
        "changed": bool(done) or any(step.action == "recreate" and step.live is None for step in skipped),
        "plan": {
            "summary": {action: counts[action] for action in ("create", "update", "recreate", "delete")},
            "changes": [_described(step) for step in done],
            "skipped": [_described(step) for step in skipped],
            "kept": [_named(step) | {"reason": reason} for step, reason in kept.items()],
        },
        "objects": [_object(step, "none" if step in skipped else step.action) for step in steps],
    }
    return result | ({"diff": [diff_entry(step, step.action, _fields(step)) for step in done]} if with_diff else {})
