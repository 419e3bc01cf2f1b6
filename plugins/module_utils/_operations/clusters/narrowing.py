"""Narrowing a cluster's plan to one instance group."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..._common.errors import Problem, refuse
from ..._plan.plan import Change, Plan, changed_fields
from ..._plan.values import Key, references
from ..._store.files import FILE
from ..._store.kinds import SPEC
from ..._store.stored import COMPLETED
from ..changes import group_of

_MOST_NAMED = 5


def narrow(plan: Plan, group: str, plan_without_task: Callable[[], Plan]) -> Plan:
    """Skips the changes outside the group that were pending anyway. If there are none, it returns the same plan.

    What the group's own change calls for, such as a role or an add-on's list of groups, stays.
    """
    outside = [change for change in plan.changes if group_of(change) != group and change.key.kind != SPEC]
    if not outside:
        return plan
    pending = {(change.action, change.key): change.differences for change in plan_without_task().changes}
    unrelated = [change for change in outside if (change.action, change.key) in pending]
    if not unrelated:
        return plan
    narrowed = plan.skipping(unrelated)
    mixed = [change.key for change in unrelated if pending[change.action, change.key] != change.differences]
    if tied := sorted({*mixed, *_ties(narrowed, unrelated)}):
        cause = f"the cluster has other changes pending, which this one cannot be parted from: {_named(tied)}"
        remedy = "review and apply them with kops_cluster first, or only store the group with apply: false"
        refuse([Problem(f"InstanceGroup[{group}]", f"{cause}; {remedy}")])
    others = _named([change.key for change in unrelated])
    return narrowed.adding(warnings=[f"Other changes are pending, and are left for kops_cluster to apply: {others}."])


def _ties(plan: Plan, skipped: Sequence[Change]) -> Iterator[Key]:
    """The skipped changes that share a value with one that stays."""
    staying = [change for change in plan.changes if change.resource and change.key.kind != SPEC]
    new_values = {change.key for change in [*staying, *skipped] if _renews(plan, change)}
    skipped_keys, staying_keys = {change.key for change in skipped}, {change.key for change in staying}
    for change in staying:
        yield from _referred(change) & new_values & skipped_keys
        # A group's files and template are made from the cluster's spec.
        yield from {Key(FILE, COMPLETED)} & skipped_keys
    yield from (change.key for change in skipped if _referred(change) & new_values & staying_keys)


def _renews(plan: Plan, change: Change) -> bool:
    return change.action == "create" or bool(plan.kinds[change.key.kind].renewed(changed_fields(change.differences)))


def _referred(change: Change) -> set[Key]:
    resource = change.resource
    return {ref.key for ref in references([resource.fields, resource.settings])} if resource else set()


def _named(keys: Sequence[Key]) -> str:
    more = len(keys) - _MOST_NAMED
    return ", ".join(map(str, keys[:_MOST_NAMED])) + (f" and {more} more" if more > 0 else "")
