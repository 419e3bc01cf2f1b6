"""A plan as a task shows it: its result, its diff and its digest."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection

from .._common.data import Json
from .._common.log import DETAIL, log
from .plan import Change, Plan
from .readable_diff import ReadableDiff, shown_field
from .resource import Kind
from .risks import described_risks


def digest(plan: Plan) -> str:
    intent = [
        (change.action, change.key, [(item.field, item.before, item.after) for item in change.differences])
        for change in plan.changes
        if not plan.kinds[change.key.kind].transient
    ]
    risks = sorted((risk.hazard.value, risk.resource) for risk in plan.risks if risk.hazard.needs_approval)
    return hashlib.sha256(json.dumps([*intent, *risks], sort_keys=True, default=_in_order).encode()).hexdigest()


def _in_order(value: object) -> object:
    return sorted(value, key=repr) if isinstance(value, (set, frozenset)) else repr(value)


def _fields(change: Change, kind: Kind) -> list[Json]:
    return [shown_field(item, item.path[0] in kind.secret) for item in change.differences]


def _described(change: Change, plan: Plan) -> Json:
    kind = plan.kinds[change.key.kind]
    fields = [] if kind.bulky and change.action == "create" else _fields(change, kind)
    return {"action": change.action, "kind": kind.name, "name": change.key.name, "fields": fields}


def report(plan: Plan, allowed_risks: Collection[str], with_diff: bool) -> Json:
    counts = Counter(change.action for change in plan.changes)
    result = {
        "changed": bool(plan.changes),
        "plan": {
            "summary": {action: counts[action] for action in ("create", "update", "delete")},
            "changes": [_described(change, plan) for change in plan.changes],
            "skipped": [_described(change, plan) for change in plan.skipped],
            **({"delegated": [_described(change, plan) for change in plan.delegated]} if plan.delegated else {}),
            "kept": [{"kind": key.kind, "name": key.name, "reason": reason} for key, reason in sorted(plan.kept)],
            **described_risks(plan.risks, allowed_risks),
        },
        "plan_digest": digest(plan),
        "needs_roll": plan.rolls,
    }
    return result | ({"diff": ReadableDiff(plan, verbose=log.isEnabledFor(DETAIL)).entries()} if with_diff else {})
