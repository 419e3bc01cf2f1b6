"""The changes of a direct apply that Terraform makes too."""

from __future__ import annotations

import graphlib
from dataclasses import replace

from .._plan.plan import Change, changed_fields, resolved
from .._plan.values import Key
from .._store.files import FILE
from .module import Module
from .translate import NOT_IN_CLOUD


def pending_changes(module: Module) -> tuple[Change, ...]:
    """A change that falls away renews no value, so those that refer to it are compared again."""
    plan, kept = module.evidence.plan, dict[Key, Change]()
    updates = {change.key: change for change in plan.changes if change.action == "update"}
    outputs = dict(plan.outputs)
    for key in graphlib.TopologicalSorter(plan.needs).static_order():
        if (change := updates.get(key)) and change.resource and change.found:
            kind = plan.kinds[key.kind]
            found = kind.compare(resolved(change.resource, outputs), change.found)
            real = tuple(each for each in found if not module.dialect.differs_by_design(key, each))
            if real and not (key.kind == FILE and key in module.unchanged_files):
                kept[key] = replace(change, differences=real)
            if key not in kept or not kind.renewed(changed_fields(real)):
                outputs[key] = change.found.outputs
    changes = (kept.get(each.key) if each.action == "update" else each for each in plan.changes)
    return tuple(each for each in changes if each and _is_made(module, each))


def _is_made(module: Module, change: Change) -> bool:
    return change.action == "delete" or change.key.kind in NOT_IN_CLOUD or change.key in module.owners
