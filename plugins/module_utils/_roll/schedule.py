"""What may start now, among the groups of one role. Pure: it decides from one survey, and keeps no memory.

A group is disrupted while one of its nodes drains, or while it has fewer healthy nodes than it should. Only so many
groups may be disrupted at once. A group that waits for a replacement behind its surge is at full strength, so the
others drain meanwhile, and the boot times overlap.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .._model.fleet import Instance
from .._spec.cluster import Cluster
from .budget import Budget
from .health import Failure
from .marks import Note, note_of
from .survey import Survey


@dataclass(frozen=True)
class Stage:
    role: str
    # Of the groups that take part.
    budgets: Mapping[str, Budget]
    # The IDs of the instances to replace.
    targets: Collection[str]
    # Those of them that are not to be drained.
    held: Collection[str] = ()
    parallel_groups: int = 1


@dataclass
class Steps:
    # One list for each group.
    detach: list[list[Instance]] = field(default_factory=list)
    retire: list[Instance] = field(default_factory=list)
    waiting_for: list[Failure] = field(default_factory=list)
    done: bool = False


class _Group:
    def __init__(self, name: str, stage: Stage, survey: Survey, sick: Collection[str], draining: Collection[str]):
        listed = survey.groups.get(name)
        members = [instance for instance in listed.instances if instance.state != "warm"] if listed else []
        joins = survey.nodes is not None and stage.role != "Bastion"
        self.budget, self.size = stage.budgets[name], listed.target_size if listed else 0
        self.draining = len(draining)
        self.healthy = {each.id for each in members if each.id not in sick and (each.id in survey.node_of or not joins)}
        self.available = len(self.healthy.difference(draining))
        self.detached = sum(instance.detached for instance in members)
        old = [each for each in members if each.id in stage.targets and each.id not in draining]
        self.resumed = {each.id for each in old if (note_of(survey.node_of.get(each.id)) or Note()).is_draining}
        # Detached ones go last, as they stand in for each of the others in turn.
        self.old = sorted(old, key=lambda each: (each.id in self.healthy, each.id not in self.resumed, each.detached))
        self.to_drain = [instance for instance in self.old if instance.id not in stage.held]
        fresh = [each for each in members if each.id not in stage.targets and not each.detached]
        self.proved = any(each.id in self.healthy and not each.outdated for each in fresh)
        incomplete = len(members) - self.detached < self.size
        self.recovering = incomplete or any(instance.id not in self.healthy for instance in fresh)

    @property
    def disrupted(self) -> bool:
        return bool(self.draining) or (self.recovering and self.available < self.size)

    def to_surge(self, limit: int) -> list[Instance]:
        attached = [each for each in reversed(self.old) if not each.detached and each.state == "running"]
        return attached[: max(0, limit - self.detached)]

    def may_retire(self, instance: Instance) -> bool:
        alone = not self.draining and not self.recovering
        if instance.id not in self.healthy:  # one at a time, in case its replacement is no better
            return alone
        spare = self.available - (self.size - self.budget.unavailable)
        return spare > 0 and self.draining < self.budget.drains and (self.proved or alone)

    def start(self, instance: Instance) -> None:
        self.draining += 1
        self.available -= instance.id in self.healthy


def next_steps(
    cluster: Cluster, stage: Stage, survey: Survey, failures: Sequence[Failure], draining: Collection[Instance]
) -> Steps:
    """`draining` holds those that this run has started on, until their pods have settled elsewhere."""
    control_plane = {group.name for group in cluster.groups if group.is_control_plane}
    general = [each for each in failures if (each.group is None or each.group in control_plane)]
    general = [] if stage.role == "Bastion" else general
    sick = {failure.instance for failure in failures if failure.instance}
    under_way: defaultdict[str, set[str]] = defaultdict(set)
    for instance in draining:
        under_way[instance.group].add(instance.id)
    groups = [_Group(name, stage, survey, sick, under_way[name]) for name in sorted(stage.budgets)]
    steps = Steps(waiting_for=list(dict.fromkeys([*general, *(f for f in failures if f.group in stage.budgets)])))
    unfinished = any(each.to_drain or each.recovering or each.to_surge(each.budget.surge) for each in groups)
    steps.done = not (unfinished or draining or general)

    proved = any(group.proved for group in groups)
    if not proved and any(group.draining or group.recovering for group in groups):
        return steps  # the first replacement is on its way
    if all(failure.instance in stage.targets for failure in general):
        surges = (group.to_surge(group.budget.surge if proved else min(1, group.budget.surge)) for group in groups)
        steps.detach = list(filter(None, surges))[: None if proved else 1]
    if not steps.detach:
        steps.retire = list(_retirements(stage, groups, general))[: None if proved else 1]
    return steps


def _retirements(stage: Stage, groups: list[_Group], general: Sequence[Failure]) -> Iterator[Instance]:
    has_quorum = stage.role == "ControlPlane"
    limit = 1 if has_quorum else stage.parallel_groups
    disrupted = {group for group in groups if group.disrupted}
    interrupted = {group for group in groups if any(each.id in group.resumed for each in group.to_drain)}

    def urgency(group: _Group) -> tuple[bool, bool, int]:
        """Then the longest queue, as each of its instances costs a boot."""
        return group not in disrupted, group not in interrupted, -len(group.to_drain)

    for group in sorted(groups, key=urgency):
        for instance in group.to_drain:
            # What is broken waits neither for its like nor for a node that an interrupted run left cordoned.
            broken = instance.id not in group.healthy
            others = (disrupted if broken or group in interrupted else disrupted | interrupted) - {group}
            excused = stage.targets if broken and not has_quorum else {instance.id}
            blocked = any(failure.instance not in excused for failure in general)
            if blocked or len(others) >= limit or not group.may_retire(instance):
                break
            group.start(instance)
            disrupted.add(group)
            yield instance
