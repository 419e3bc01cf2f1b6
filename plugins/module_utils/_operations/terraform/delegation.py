"""Handing a plan's cloud work to Terraform, whichever engine makes the output."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._plan.plan import Change, Plan
from ..._plan.resource import Action, Found, Resource
from ..._plan.values import Key
from ..._store.ownership import OWNERSHIP, Ownership
from ..._terraform.files import MAIN, OutputFile
from ..._terraform.folder import OutputFolder
from ..changes import OUTPUT_FILE, OUTPUT_RECORD
from ..orchestration.planner import Planner
from ..orchestration.upgrade import Hold

_SECOND_PASS = (
    "Nodes must know addresses that Terraform has yet to make. First apply the output with a -target for each of "
    "{}. Then run this task again, and apply all of it. The cluster role can do that for you."
)


class Described(Action):
    """Only describes a change. All of a kind are made in one go."""

    bulky = True

    def __init__(self, name: str) -> None:
        self.name = name

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("these changes are made as a whole")


def with_undrained(planner: Planner, plan: Plan, hold: Hold, groups: Iterable[str]) -> Plan:
    """`groups` lose instances. A drain would end those, and this task changes nothing in the cloud."""
    losing = sorted(set(groups) - planner.groups_without_drain()) if planner.applied else []
    remedy = "finish the upgrade first, as Terraform would end its nodes before the new groups exist"
    refuse(Problem(f"InstanceGroup[{name}]", f"loses instances; {remedy}") for name in losing if hold.new_groups)
    warning = "Terraform ends instances of {} without a drain. Drain their nodes before you apply the output."
    return plan.adding(warnings=map(warning.format, losing))


class Delegation:
    def __init__(self, planner: Planner, former: Ownership | None, record: Ownership) -> None:
        self._planner, self._former, self._record = planner, former, record
        self._out = OutputFolder(planner.options.out or "", planner.cluster.name)

    def added_to(
        self, plan: Plan, delegated: Sequence[Change], files: Mapping[str, OutputFile] | None, hold: Hold
    ) -> Plan:
        """The output takes the place of the `delegated` changes. `files` is None if it cannot be known yet."""
        changes = [self._out.rewriting(OUTPUT_FILE)] if files is None else self._out.changes(files, OUTPUT_FILE)
        key = Key(OUTPUT_RECORD, OWNERSHIP)
        if self._former is None:
            changes.append(Change("create", key, Resource(*key)))
        elif replace(self._former, leaving=self._record.leaving) != self._record:
            changes.append(Change("update", key, Resource(*key), Found(key.name)))
        kinds = {**plan.kinds, **{name: Described(name) for name in (OUTPUT_FILE, OUTPUT_RECORD)}}
        plan = replace(plan.without(delegated), kinds=kinds, delegated=tuple(delegated)).adding(changes)
        first = self._planner.result.get("apply_first")
        rewrite = Change("update", Key(OUTPUT_FILE, MAIN), Resource(OUTPUT_FILE, MAIN))
        warnings = [_SECOND_PASS.format(", ".join(first))] if first else []
        return plan.adding(skipped=[rewrite] if first or hold.groups else [], warnings=warnings)

    def carry_out(self, store: Callable[[], Mapping[str, OutputFile]], guard: Callable[[], None]) -> None:
        """`store` writes the spec and the keys, and gives the output. The record precedes all that could be applied."""
        planner = self._planner
        files = store()
        guard()
        # Terraform keeps no order that would tell a later run how far it came.
        if not planner.applied:
            planner.subject.begin("create")
        if self._record != self._former:
            planner.folder.write(OWNERSHIP, self._record.render())
        self._out.changes(
            files, OUTPUT_FILE
        )  # It refuses to replace the user's files, which a plan may not have known.
        self._out.write(files, guard)
