"""A plan as a task shows it: its result, its diff and its digest."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection

from .._common import yaml_text
from .._common.data import Json
from .diff import Difference
from .plan import Change, Plan
from .redact import shown_sides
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


def shown_field(difference: Difference, is_secret: bool = False) -> Json:
    before, after = shown_sides(difference, is_secret)
    return {"field": difference.field, "before": before, "after": after}


def _described(change: Change, plan: Plan) -> Json:
    kind = plan.kinds[change.key.kind]
    fields = [] if kind.bulky and change.action == "create" else _fields(change, kind)
    return {"action": change.action, "kind": kind.name, "name": change.key.name, "fields": fields}


def diff_entry(subject: object, action: str, fields: list[Json]) -> Json:
    """One item of the list that `--diff` prints."""
    before, after = {}, {}
    for item in fields:
        if item["before"] is not None:
            before[item["field"]] = item["before"]
        if item["after"] is not None:
            # Ansible prints no diff of two equal texts.
            after[item["field"] + " (changed)" * (item["after"] == item["before"])] = item["after"]
    return {
        "before_header": str(subject),
        "after_header": f"{subject} ({action})",
        "before": yaml_text.dump(before) if before else "exists\n" * (action == "delete"),
        "after": yaml_text.dump(after) if after else "exists\n" * (action == "create"),
    }


def _diff(change: Change, plan: Plan) -> Json:
    return diff_entry(change.key, change.action, _fields(change, plan.kinds[change.key.kind]))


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
    return result | ({"diff": [_diff(change, plan) for change in plan.changes]} if with_diff else {})
