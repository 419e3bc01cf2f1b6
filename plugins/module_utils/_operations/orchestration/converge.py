"""Converging a cluster, whichever engine does the work: the upgrade's stage, the task's scope, drains and risks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ..._common.errors import Problem, refuse
from ..._plan.plan import Plan
from ..._store.kinds import SPEC
from ..._store.ownership import OWNERSHIP
from ..._store.progress import UNFINISHED
from ..._store.superseded import LINGERING, SUPERSEDED, let_linger, remember, superseded_specs
from ..risks.rules import plan_with_risks
from ..risks.situation import Situation
from ..transaction import Proposal
from .blockers import with_upgrade_blockers
from .planner import Planner
from .upgrade import Hold, Upgrade


def whole_plan(planner: Planner) -> Plan:
    """It covers the whole cluster, but has neither drains nor risks."""
    return _plan_stage(planner)[0]


def propose_converge(planner: Planner) -> Proposal:
    options, update = planner.options, planner.update
    timeouts = {"drain_timeout": options.drain_timeout, "settle_timeout": options.settle_timeout}
    refuse(Problem(name, "is negative; give 0 or more seconds") for name, seconds in timeouts.items() if seconds < 0)

    whole, hold = _plan_stage(planner)
    narrowed = update.intent.narrow(whole)
    if narrowed is not whole:
        planner.check_part(narrowed)
    plan = update.without_lone_defaults(planner.with_drains(narrowed, hold))
    if narrowed is whole:
        plan = with_upgrade_blockers(planner, plan)
    running = planner.stored if planner.applied else None
    situation = Situation(plan, planner.workspace, planner.folder, running, planner.cluster, options, planner.drained)
    plan = planner.finished(plan_with_risks(situation), hold)

    records = _Records(planner, plan, applies_all=options.apply and narrowed is whole and not hold.groups)
    return Proposal(
        plan,
        result={
            "omitted_groups": [group.name for group in update.omitted],
            "waiting_groups": sorted(hold.groups),
            "drained": planner.drained,
            "outdated_instances": _outdated_instances(planner, plan, hold),
            **planner.result,
        },
        prepare=records.remember,
        carry_out=planner.carry_out,
        finish=records.forget,
        tidies=bool(records.obsolete) or planner.tidies,
        subject=planner.subject,
    )


def _outdated_instances(planner: Planner, plan: Plan, hold: Hold) -> dict[str, int]:
    """By group, how many are replaced because of the plan or the upgrade. Those that the plan ends do not count."""
    groups = {*plan.rolls, *hold.groups}
    if not (groups and plan.changes):
        return {}
    counts, ended = planner.instance_counts(), Counter(instance["group"] for instance in planner.drained)
    return {group: max(counts[group] - ended[group], 0) for group in sorted(groups) if group in counts}


def _plan_stage(planner: Planner) -> tuple[Plan, Hold]:
    """In the middle of an upgrade, the plan leaves the workers as they are until the control plane is done."""
    if not (planner.applied and planner.options.apply):
        return planner.plan(Hold()), Hold()
    upgrade = Upgrade(planner.cluster, planner.applied, superseded_specs(planner.folder))
    hold = planner.feasible(upgrade.hold(planner.laggards(upgrade.target)))
    plan = planner.plan(hold)
    if not hold.groups:
        hold = planner.feasible(upgrade.hold(planner.laggards_after(plan)))
        if hold.groups:
            plan = planner.plan(hold)
    return hold.explained_in(plan) if planner.update.intent.warns_if_waiting else plan, hold


class _Records:
    """Our own files, which tell a later run what the cloud may still follow. They go once all is applied."""

    def __init__(self, planner: Planner, plan: Plan, applies_all: bool) -> None:
        self._planner, self._folder = planner, planner.folder
        replaces_spec = any(change.key.kind == SPEC for change in plan.changes)
        self._superseded = planner.stored if planner.applied and replaces_spec else None
        self._lingers = any(plan.kinds[key.kind].lingers for key, _reason in plan.kept if key.kind in plan.kinds)
        entries = self._folder.entries
        is_done = not plan.delegated
        is_obsolete = {
            SUPERSEDED: is_done and (self._superseded is not None or SUPERSEDED in entries),
            LINGERING: is_done and LINGERING in entries and planner.reads_former_specs and not self._lingers,
            UNFINISHED: UNFINISHED in entries and all(change.action != "create" for change in plan.delegated),
            OWNERSHIP: OWNERSHIP in entries and planner.options.target == "direct",
        }
        self.obsolete = [file for file in is_obsolete if applies_all and is_obsolete[file]]

    def remember(self, _guard: Callable[[], None]) -> None:
        if self._superseded:
            remember(self._folder, self._superseded)

    def forget(self) -> None:
        if self._lingers and SUPERSEDED in self.obsolete:
            let_linger(self._folder, self._planner.earlier_specs())
        self._folder.delete(self.obsolete)
