"""Decides which instances of one role may be detached or retired now, from one look at the cluster.

A group is disrupted while one of its nodes drains, or while it has fewer healthy nodes than it should. Only so many
groups may be disrupted at once. Quorum is kept because that limit is one for the control plane, and because a
control-plane node waits for every failure in the control plane but its own.
"""

from __future__ import annotations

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
    budgets: Mapping[str, Budget]
    # The IDs of the instances to replace, and of those among them that somebody else drains.
    targets: Collection[str]
    held: Collection[str] = ()
    parallel_groups: int = 1
    # Those among the targets that a later run drains. Their replacements are started, but not awaited.
    ahead: Collection[str] = ()


@dataclass
class Steps:
    # One list for each group.
    detach: list[list[Instance]] = field(default_factory=list)
    retire: list[Instance] = field(default_factory=list)
    waiting_for: list[Failure] = field(default_factory=list)
    # The groups that are draining, or are not wholly healthy yet.
    unsettled: set[str] = field(default_factory=set)
    done: bool = False


class _Group:
    def __init__(self, name: str, stage: Stage, survey: Survey, sick: Collection[str], busy: Collection[Instance]):
        listed = survey.groups.get(name)
        members = [instance for instance in listed.instances if instance.state != "warm"] if listed else []
        self.name = name
        self.budget, self.size = stage.budgets[name], listed.target_size if listed else 0
        self.draining = {instance.id for instance in busy if instance.group == name}
        self.healthy = {instance.id for instance in members if instance.id not in sick}
        if survey.nodes is not None and stage.role != "Bastion":
            self.healthy &= survey.node_of.keys()
        self.detached = sum(instance.detached for instance in members)

        old = [each for each in members if each.id in stage.targets and each.id not in self.draining]
        self.resumed = {each.id for each in old if (note_of(survey.node_of.get(each.id)) or Note()).is_draining}
        # Broken instances go first, then half-drained ones. Detached ones go last, as they stand in for the others.
        self.old = sorted(old, key=lambda each: (each.id in self.healthy, each.id not in self.resumed, each.detached))
        self.to_drain = [instance for instance in self.old if instance.id not in {*stage.held, *stage.ahead}]
        self.goes_on_later = any(instance.id in stage.ahead for instance in self.old)

        staying = [each for each in members if each.id not in stage.targets and not each.detached]
        self.template_works = any(each.id in self.healthy and not each.outdated for each in staying)
        lacks_instances = len(members) - self.detached < self.size
        self.recovering = lacks_instances or any(instance.id not in self.healthy for instance in staying)

    def is_disrupted(self) -> bool:
        return bool(self.draining) or (self.recovering and len(self.healthy) < self.size)

    def is_unfinished(self) -> bool:
        is_awaited = self.is_disrupted() if self.goes_on_later else self.recovering
        return bool(self.to_drain or is_awaited or self.to_surge())

    def is_interrupted(self) -> bool:
        return any(instance.id in self.resumed for instance in self.to_drain)

    def to_surge(self, at_most: int | None = None) -> list[Instance]:
        attached = [each for each in reversed(self.old) if not each.detached and each.state == "running"]
        limit = self.budget.surge if at_most is None else min(at_most, self.budget.surge)
        return attached[: max(0, limit - self.detached)]

    def can_spare(self, instance: Instance) -> bool:
        is_quiet = not self.draining and not self.recovering
        if instance.id not in self.healthy:  # Broken ones go singly, in case their replacements are no better.
            return is_quiet
        keeps_enough = len(self.healthy - self.draining) > self.size - self.budget.unavailable
        return keeps_enough and len(self.draining) < self.budget.drains and (self.template_works or is_quiet)


def next_steps(
    cluster: Cluster, stage: Stage, survey: Survey, failures: Sequence[Failure], draining: Collection[Instance]
) -> Steps:
    """`draining` holds the instances that this run has started on, until their pods have settled elsewhere."""
    # A failure of the whole cluster or of the control plane holds up every role but the bastions.
    vital = {None, *(group.name for group in cluster.groups if group.is_control_plane)}
    blockers = [failure for failure in failures if failure.group in vital and stage.role != "Bastion"]
    sick = {failure.instance for failure in failures if failure.instance}
    groups = [_Group(name, stage, survey, sick, draining) for name in sorted(stage.budgets)]
    steps = Steps(waiting_for=list(dict.fromkeys([*blockers, *(f for f in failures if f.group in stage.budgets)])))
    steps.unsettled = {group.name for group in groups if blockers or group.draining or group.recovering}
    steps.done = not (any(group.is_unfinished() for group in groups) or draining or blockers)

    # Until one replacement is healthy, only one is tried, so that a bad template costs one instance.
    at_most = None if any(group.template_works for group in groups) else 1
    if at_most and any(group.draining or group.recovering for group in groups):
        return steps
    if all(failure.instance in stage.targets for failure in blockers):
        steps.detach = [surge for group in groups if (surge := group.to_surge(at_most))][:at_most]
    if not steps.detach:
        steps.retire = list(_retirements(stage, groups, blockers))[:at_most]
    return steps


def _retirements(stage: Stage, groups: list[_Group], blockers: Sequence[Failure]) -> Iterator[Instance]:
    guards_quorum = stage.role == "ControlPlane"
    most_disrupted = 1 if guards_quorum else stage.parallel_groups
    # What has been begun goes first, and then the longest queue, as each of its instances costs a boot.
    for group in sorted(groups, key=lambda g: (not g.is_disrupted(), not g.is_interrupted(), -len(g.to_drain))):
        for instance in group.to_drain:
            is_broken = instance.id not in group.healthy
            others = {other for other in groups if other.is_disrupted()}
            if not (is_broken or group.is_interrupted()):  # A new drain also waits for those that a killed run left.
                others |= {other for other in groups if other.is_interrupted()}
            # Broken workers do not wait for each other. A control-plane node is excused only from its own failures.
            excused = stage.targets if is_broken and not guards_quorum else {instance.id}
            # A pod without a node may be waiting for the successor of just this broken or cordoned one.
            is_out_of_service = is_broken or instance.id in group.resumed
            relevant = [each for each in blockers if not (is_out_of_service and each.is_pod_without_node)]
            if is_out_of_service and not guards_quorum:  # The add-ons' installer may in turn wait for such a pod.
                relevant = [each for each in relevant if not each.is_addon_installer]
            is_blocked = any(failure.instance not in excused for failure in relevant)
            if is_blocked or len(others - {group}) >= most_disrupted or not group.can_spare(instance):
                break
            group.draining.add(instance.id)
            yield instance
