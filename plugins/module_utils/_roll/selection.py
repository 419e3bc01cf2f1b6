"""What a roll has to do: which instances to replace and why, and what earlier runs have left to clean up."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from .._common.data import Json
from .._common.errors import Problem
from .._common.log import log
from .._kube.objects import is_ready
from .._model.fleet import Fleet, Instance
from .._spec.cluster import Cluster, Group
from .budget import Budget, budget_of, is_held
from .marks import Note, is_tainted, note_of
from .survey import Survey

# In the order in which they are rolled.
ROLES = ("Bastion", "ControlPlane", "APIServer", "Node")


@dataclass(frozen=True)
class Selection:
    """None means all."""

    groups: Collection[str] | None = None
    roles: Collection[str] | None = None
    excluded_groups: Collection[str] = ()
    excluded_roles: Collection[str] = ()
    # By ID, name or node name. They are replaced even if they are up to date.
    instances: Collection[str] | None = None
    # The IDs of instances that later runs replace.
    boot_ahead: Collection[str] = ()
    force: bool = False
    max_nodes: int | None = None
    is_approved: Callable[[Instance], bool] = lambda instance: True

    def takes(self, group: Group) -> bool:
        wanted = (self.groups is None or group.name in self.groups) and (self.roles is None or group.role in self.roles)
        return wanted and group.name not in self.excluded_groups and group.role not in self.excluded_roles

    def problems(self, cluster: Cluster) -> Iterator[Problem]:
        for option, names in (("instance_groups", self.groups), ("exclude_instance_groups", self.excluded_groups)):
            for name in sorted(set(names or ()) - cluster.groups_by_name.keys()):
                close = difflib.get_close_matches(name, cluster.groups_by_name, 1) or cluster.groups_by_name
                yield Problem(option, f"the cluster has no group {name!r}; use {' or '.join(close)}")


@dataclass(frozen=True)
class Target:
    instance: Instance
    role: str
    node: str | None
    reasons: tuple[str, ...]

    def report(self) -> Json:
        instance = self.instance
        place = {"group": instance.group, "role": self.role, "node": self.node}
        pool = {"warm": True} if instance.state == "warm" else {}
        return {"id": instance.id, **place, "reasons": list(self.reasons), **pool}


@dataclass
class Work:
    # In order of role.
    targets: list[Target] = field(default_factory=list)
    # Later runs replace them, and this one starts their groups' surge.
    ahead: list[Target] = field(default_factory=list)
    # Beyond `max_nodes` or the deadline.
    postponed: list[Target] = field(default_factory=list)
    # Selected, but not approved.
    unapproved: list[Target] = field(default_factory=list)
    # In groups with `drainAndTerminate: false`.
    held: list[Target] = field(default_factory=list)
    # Those of `held` whose group still lacks a taint or its surge.
    to_prepare: list[Target] = field(default_factory=list)
    # Nodes that an interrupted run has marked, and that are to stay.
    leftovers: list[Json] = field(default_factory=list)
    # Whether a fleet that does not heal lacks instances.
    is_short: bool = False
    budgets: dict[str, Budget] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.targets or self.to_prepare or self.leftovers or self.is_short)


def find_work(cluster: Cluster, fleet: Fleet, survey: Survey, selection: Selection) -> Work:
    work, wanted = Work(), []
    named = None if selection.instances is None else _named(survey, selection.instances)
    for group in (group for group in cluster.groups if selection.takes(group) and group.name in survey.groups):
        listed = survey.groups[group.name]
        size = sum(instance.state != "warm" and not instance.detached for instance in listed.instances)
        work.is_short |= not fleet.heals and size < listed.target_size
        # Without the API, nothing tells when an extra instance could take over.
        budget = budget_of(cluster, group, listed.target_size or size, fleet.surges and survey.nodes is not None)
        work.budgets[group.name] = budget
        found = list(_targets(group, survey, named, selection.force))
        work.unapproved += (target for target in found if not selection.is_approved(target.instance))
        found = [target for target in found if selection.is_approved(target.instance)]
        if named is None and is_held(cluster, group):
            held = [target for target in found if target.instance.state != "warm"]
            found = [target for target in found if target.instance.state == "warm"]
            work.held += held
            work.to_prepare += held if _lacks_preparation(held, survey, budget) else ()
        wanted += found
        upcoming = set(selection.boot_ahead) - {target.instance.id for target in (*found, *work.held)}
        work.ahead += (
            target
            for target in _targets(group, survey, upcoming, force=False)
            if target.instance.state != "warm" and selection.is_approved(target.instance)
        )
    wanted.sort(key=lambda target: (ROLES.index(target.role), _urgency(target.instance, survey)))
    serving = [target for target in wanted if target.instance.state != "warm"]
    work.postponed = [] if selection.max_nodes is None else serving[selection.max_nodes :]
    later = {target.instance.id for target in work.postponed}
    work.targets = [target for target in wanted if target.instance.id not in later]
    work.leftovers = list(_leftovers(cluster, survey, work))
    return work


def postpone_all(work: Work, survey: Survey) -> Work:
    """The nodes that an interrupted run has marked then stay, and so are restored."""
    nodes = (survey.node_of[target.instance.id] for target in work.targets if target.node)
    marked = [node for node in nodes if note_of(node) and node not in work.leftovers]
    postponed, leftovers = [*work.targets, *work.postponed], [*work.leftovers, *marked]
    return replace(work, targets=[], to_prepare=[], postponed=postponed, leftovers=leftovers)


def _named(survey: Survey, names: Collection[str]) -> set[str]:
    instances = survey.instances.values()
    ids = {name: each.id for each in instances for name in (each.id, each.name, survey.node_name(each)) if name}
    if unknown := sorted(set(names) - ids.keys()):  # no error, or a second run of the same task would fail
        log.warning("The cluster has no instance %s. It was replaced already, or is misspelt.", ", ".join(unknown))
    return {ids[name] for name in names if name in ids}


def _targets(group: Group, survey: Survey, named: set[str] | None, force: bool) -> Iterator[Target]:
    for instance in survey.groups[group.name].instances:
        if named is None or instance.id in named:
            asked = ["it is named in the task"] if named else ["force is on"] if force else []
            if reasons := survey.reasons(instance) or asked:
                yield Target(instance, group.role, survey.node_name(instance), tuple(reasons))


def _urgency(instance: Instance, survey: Survey) -> int:
    """With `max_nodes`, those go first that are broken or that an earlier run has started on."""
    node = survey.node_of.get(instance.id)
    if node is None or not is_ready(node) or (note_of(node) or Note()).is_draining:
        return 0
    return 1 if instance.detached else 2


def _lacks_preparation(held: list[Target], survey: Survey, budget: Budget) -> bool:
    nodes = (survey.node_of[target.instance.id] for target in held if target.node)
    detached = sum(target.instance.detached for target in held)
    return detached < min(budget.surge, len(held)) or not all(map(is_tainted, nodes))


def _leftovers(cluster: Cluster, survey: Survey, work: Work) -> Iterator[Json]:
    going = {target.instance.id for target in work.targets}
    held = {target.instance.id for target in work.held}
    for instance in survey.instance_of.values():
        node, group = survey.node_of[instance.id], cluster.groups_by_name.get(instance.group)
        if (note := note_of(node)) is None or (instance.id in going and note.instance == instance.id):
            continue
        waits = instance.id in held or (group and is_held(cluster, group) and survey.reasons(instance))
        if note.is_draining or not waits:
            yield node
