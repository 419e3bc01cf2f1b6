"""Converging a cluster with kops: we store the spec, and `kops update cluster` does the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ..._common.data import dig
from ..._common.errors import KopsError, Problem, refuse
from ..._kops.changes import grows, outdates, with_steps
from ..._kops.groups import GroupNames
from ..._kops.kops import Kops
from ..._kops.output import Step, update_steps
from ..._plan.apply import apply_plan
from ..._plan.plan import Change, Plan
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster
from ..._spec.lookup import Lookup
from ..._spec.pins import with_pins
from ..._spec.validation.changes import change_problems
from ..._store.cluster_folder import ClusterFolder
from ..._store.kinds import SPEC
from ..._store.progress import UNFINISHED
from ..._store.stored import read_cluster
from ..access import Access
from ..orchestration.drains import Drains, await_nodes
from ..orchestration.planner import Planner
from ..orchestration.release import named_release, release_problems
from ..orchestration.spec_update import Intent
from ..orchestration.upgrade import Hold, Version
from ..workspace import Workspace
from .drains import RemovedGroups, shrinking_groups, with_sizes_of
from .flags import update_flags
from .spec import as_it_will_be_stored, spec_to_store

_COMMAND = "update cluster"
_ONLY_ROLES = "--instance-group-roles"
SSH_KEYS = "ssh/public/"


class KopsPlanner(Planner):
    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        super().__init__(workspace, folder, intent)
        self._to_store = spec_to_store(workspace, self.update.merged(), self.update.basis.cluster)
        self.cluster = as_it_will_be_stored(self._to_store, self.stored)
        self._flags = update_flags(self.options)
        self._steps: list[Step] = []
        self._removed: list[str] = []
        self._shrink_drains: Drains | None = None
        self._removal_drains: Drains | None = None
        refuse([*self.update.problems(self.cluster), *self._change_problems()])
        if self.options.apply and (self.applied or named_release(self.options)):
            with self.access.kops() as kops:
                refuse(release_problems(self.options, self.access.home, kops.version()))

    def _change_problems(self) -> list[Problem]:
        """`kops replace` would check some of these, but `kops update` checks none."""
        if not self.applied:
            return []
        store = self.workspace.state_store
        before, wanted = (with_pins(side, {}, store, Lookup()) for side in (self.applied.as_applied(), self._to_store))
        return list(self.applied.problems(wanted)) or change_problems(before, wanted)

    def laggards(self, target: Version) -> Iterator[str]:
        with self.access.kops() as kops:
            counts = kops.counts()
        for name in self.api_server_groups():
            if counts.get(name, {}).get("NEEDUPDATE"):
                yield f"{name} is outdated"

    def feasible(self, hold: Hold) -> Hold:
        """kops can only leave out all workers. Releases from before 1.31 cannot even that, and do not need to."""
        if not hold.groups:
            return hold
        workers = [group.name for group in self.cluster.groups_in_role("Node")]
        with self.access.kops() as kops:
            return Hold(workers) if kops.program.accepts(_COMMAND, _ONLY_ROLES) else Hold()

    def plan(self, hold: Hold) -> Plan:
        plan = self.update.plan_to_store(self._to_store)
        if not self.options.apply:
            return plan
        if hold.groups:
            self._flags.append(f"{_ONLY_ROLES}=control-plane,apiserver")
        has_new_keys = any(change.action == "create" and SSH_KEYS in change.key.name for change in plan.changes)
        with self.access.kops() as kops:
            if has_new_keys and not self.applied:
                kops.show_ssh_keys()
            self._steps = update_steps(kops.program.ask(_COMMAND, *self._flags))
            if not hold.groups and _may_prune(kops, self._steps):
                self._flags.append("--prune")
                self._steps = [replace(step, deferred=False) for step in self._steps]
        plan = with_steps(plan, self._steps, self.cluster)
        return _with_key_change(plan, self.cluster) if has_new_keys and self.applied else plan

    def check_part(self, narrowed: Plan) -> None:
        remedy = "review and apply them with kops_cluster first, or only store the group with apply: false"
        cause = f"kops would also apply what else is pending, such as {narrowed.skipped[0].key}"
        refuse([Problem("engine", f"{cause}; {remedy}")])

    def with_drains(self, plan: Plan, hold: Hold) -> Plan:
        if not (self.stored and self.options.apply):
            return plan
        if hold.groups:  # The groups that may replace the removed ones are held back.
            plan = plan.skipping([change for change in plan.changes if change.group in self.update.removed])
        else:
            self._removed = sorted(self.update.removed)
            plan = with_steps(plan, [Step("delete", "InstanceGroup", name) for name in self._removed], self.stored)
        if self.options.cloud_only:
            return plan
        spared = self.groups_without_drain()
        if shrinking := shrinking_groups(self.cluster, self._steps, spared):
            self._shrink_drains = Drains(self, self.access.fleet, shrinking)
            plan = self._shrink_drains.assessed_in(plan)
        if self.applied and (removed := [name for name in self._removed if name not in spared]):
            former = Access(self.workspace, self.folder, self.stored)
            self._removal_drains = Drains(self, RemovedGroups(former, removed), removed)
            plan = self._removal_drains.assessed_in(plan)
        return plan

    def instance_counts(self) -> Mapping[str, int]:
        try:
            with self.access.kops(self.stored) as kops:
                return {name: each["NEEDUPDATE"] + each["READY"] for name, each in kops.counts().items()}
        except KopsError:  # A group that kops cannot list may be the very thing that this change mends.
            return {}

    def carry_out(self, plan: Plan, guard: Callable[[], None]) -> None:
        """A removed group's file goes last, so that a run that fails before can be repeated."""
        ours = tuple(change for change in plan.changes if change.key.kind == SPEC)
        last = tuple(change for change in ours if change.action == "delete" and change.group)
        changes_cloud = len(ours) < len(plan.changes)
        apply_plan(replace(plan, changes=tuple(change for change in ours if change not in last)), guard)
        # kops keeps no order that would tell a later run how far it came.
        begins = changes_cloud and not self.applied
        if begins:
            self.subject.begin("create")
        try:
            if changes_cloud:
                self._update_cloud(guard)
            if self._removed:
                self._remove_groups(guard)
        except KopsError as error:
            error.result["changed"] = True
            raise
        apply_plan(replace(plan, changes=last), guard)
        if begins:
            self.folder.delete([UNFINISHED])

    def _update_cloud(self, guard: Callable[[], None]) -> None:
        # Storing the spec has given it new stamps, which kops copies.
        stored = read_cluster(self.workspace.folder(self.cluster.name)) or self._to_store
        cluster = replace(stored, groups=tuple(each for each in stored.groups if each.name not in self.update.removed))
        shrink = self._shrink_drains if self._shrink_drains and self._shrink_drains.going else None
        with self.access.kops(with_sizes_of(shrink.groups, cluster) if shrink else cluster) as kops:
            kops.update(guard, self._flags)
            if self.drained:
                self._await_new_workers(kops)
        if shrink:
            shrink.carry_out(shrink.groups, guard)
            with self.access.kops(cluster) as kops:
                kops.update(guard, self._flags)

    def _await_new_workers(self, kops: Kops) -> None:
        names, workers = GroupNames(self.cluster), {group.name for group in self.cluster.groups_in_role("Node")}
        growing = workers.intersection(names.group_of(step.name) for step in filter(grows, self._steps))

        def have_joined() -> bool:
            failures = (each for each in kops.validation().get("failures") or () if each.get("type") != "Pod")
            return growing.isdisjoint(dig(each, "instanceGroup.metadata.name") for each in failures)

        if growing:
            await_nodes(self, growing, have_joined)

    def _remove_groups(self, guard: Callable[[], None]) -> None:
        if self._removal_drains:
            self._removal_drains.carry_out(self._removal_drains.groups, guard)
        with self.access.kops(self.stored) as kops:
            for name in self._removed:
                kops.program.act(guard, "delete instancegroup", "--", name)


def _may_prune(kops: Kops, steps: list[Step]) -> bool:
    """kops keeps old firewall rules and load balancers until it is told that no instance needs them."""
    if not any(step.deferred for step in steps) or any(map(outdates, steps)):
        return False
    return not any(counts["NEEDUPDATE"] for counts in kops.counts().values())


def _with_key_change(plan: Plan, cluster: Cluster) -> Plan:
    """kops sees a new SSH key only once it is stored, so its dry run lacks what follows from it."""
    stepped = with_steps(plan, [Step("update", "SSHKey", "admin")], cluster)
    key = stepped.changes[-1].key
    outdated = () if cluster.has("sshKeyName") else tuple(cluster.groups_by_name)
    return replace(stepped, changes=(*plan.changes, Change("update", key, Resource(*key, outdates=outdated))))
