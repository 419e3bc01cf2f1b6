"""Converging a cluster with kops: we store the spec, and `kops update cluster` does the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError, Problem, refuse
from ..._kops.changes import add_steps, grows, outdates
from ..._kops.groups import GroupNames
from ..._kops.kops import Kops
from ..._kops.output import Step, update_steps
from ..._node.resources import config_folder
from ..._plan.apply import apply_plan
from ..._plan.observe import Observation
from ..._plan.plan import Change, Plan, make_plan
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster, version_tuple
from ..._spec.lookup import Lookup
from ..._spec.pins import with_pins
from ..._spec.validation.changes import change_problems
from ..._store.cluster_folder import ClusterFolder
from ..._store.kinds import SPEC
from ..._store.progress import UNFINISHED, is_applied
from ..._store.stored import home_of, read_cluster
from ..._store.superseded import SUPERSEDED, remember
from ..access import Access
from ..clusters.release import named_release, release_problems
from ..clusters.spec_update import Intent, SpecUpdate
from ..clusters.upgrade import AppliedVersions
from ..identity.subject import Purpose, Subject
from ..risks.rules import risks_of
from ..risks.situation import Situation
from ..transaction import Proposal
from ..workspace import Workspace
from .flags import update_flags
from .removal import GroupRemoval
from .session import kops_for
from .shrinking import Shrinking
from .spec import as_it_will_be_stored, spec_to_store

_ONLY_ROLES = "--instance-group-roles"
_SSH_KEYS = "ssh/public/"


class KopsConvergence:
    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        self._workspace, self._folder, self._params = workspace, folder, workspace.task.params
        self._update = SpecUpdate(folder, intent)
        stored = self._stored = self._update.stored
        self._cluster = spec_to_store(workspace, self._update.merged(), stored)
        self._access = Access(workspace, folder, as_it_will_be_stored(self._cluster, stored))
        home = home_of(folder, stored) if stored else folder
        self._applied = AppliedVersions(home, stored) if stored and is_applied(home) else None
        purpose = Purpose.APPLY if self._params["apply"] else Purpose.STORE
        self._subject = Subject(workspace, folder, purpose, self._cluster, stored)
        self._flags = update_flags(self._params)
        self._waiting: list[str] = []
        self._steps: list[Step] = []

    def plan(self) -> Plan:
        update = self._update
        refuse([*update.problems(self._cluster), *self._change_problems()])
        plan = make_plan(Observation([update.kind()]), lambda: update.files(self._cluster, update.settings.pins))
        if self._params["apply"]:
            self._add_dry_run(plan)
        return plan

    def _change_problems(self) -> list[Problem]:
        """`kops replace` would check some of these, but `kops update` checks none."""
        if not self._applied:
            return []
        store = self._workspace.state_store
        before, wanted = (with_pins(side, {}, store, Lookup()) for side in (self._applied.as_applied(), self._cluster))
        return list(self._applied.problems(wanted)) or change_problems(before, wanted)

    def _add_dry_run(self, plan: Plan) -> None:
        cluster = self._access.cluster
        new_keys = any(change.action == "create" and _SSH_KEYS in change.key.name for change in plan.changes)
        with kops_for(self._access) as kops:
            if self._applied or named_release(self._params):
                refuse(release_problems(self._params, self._access.home, kops.version()))
            if self._applied:
                self._hold_workers(kops, self._applied, plan)
            elif new_keys:
                kops.show_ssh_keys()
            steps = update_steps(kops.program.ask("update cluster", *self._flags))
            self._steps = self._pruning(kops, steps)
        add_steps(plan, self._steps, cluster)
        if self._applied and new_keys:
            _add_key_change(plan, cluster)

    def _pruning(self, kops: Kops, steps: list[Step]) -> list[Step]:
        """kops keeps old firewall rules and load balancers until it is told that no instance needs them."""
        if not any(step.deferred for step in steps) or self._waiting or any(map(outdates, steps)):
            return steps
        if any(counts["NEEDUPDATE"] for counts in kops.counts().values()):
            return steps
        self._flags.append("--prune")
        return [replace(step, deferred=False) for step in steps]

    def _hold_workers(self, kops: Kops, applied: AppliedVersions, plan: Plan) -> None:
        """In a Kubernetes upgrade, as `kops reconcile` does. Releases from before 1.31 cannot, and do not need to."""
        cluster = self._access.cluster
        target, workers = version_tuple(cluster.spec["kubernetesVersion"]), cluster.groups_in_role("Node")
        servers = [group for group in cluster.groups if group.has_api_server]
        behind = {
            group.name for group in cluster.groups if applied.by_folder.get(config_folder(group), target) < target
        }
        if not any(group.name in behind for group in workers) or not kops.program.accepts(
            "update cluster", _ONLY_ROLES
        ):
            return
        outdated = behind | {name for name, counts in kops.counts().items() if counts["NEEDUPDATE"]}
        if any(group.name in outdated for group in servers):
            self._waiting = [group.name for group in workers]
            self._flags.append(f"{_ONLY_ROLES}=control-plane,apiserver")
            plan.warnings.append(
                f"The upgrade waits for the control plane. These groups stay as they are: {', '.join(self._waiting)}. "
                "Roll the control plane and apply again, as the cluster role does."
            )

    def propose(self) -> Proposal:
        plan = self.plan()
        if self._update.intent.narrow(plan):
            remedy = "review and apply them with kops_cluster first, or only store the group with apply: false"
            cause = f"kops would also apply what else is pending, such as {plan.skipped[0].key}"
            refuse([Problem("engine", f"{cause}; {remedy}")])
        shrinking, removal = Shrinking(self._access, self._steps), None
        plan.risks.extend(shrinking.risks)
        if self._stored and self._params["apply"] and self._update.removed:
            removal = GroupRemoval(Access(self._workspace, self._folder, self._stored), self._update.removed)
            removal.add_to(plan, replacements_wait=bool(self._waiting))
        self._update.drop_lone_defaults(plan)
        result: Json = {
            "omitted_groups": [group.name for group in self._update.omitted],
            "waiting_groups": self._waiting,
        }

        def tell_drained() -> None:
            result["drained"] = [*shrinking.drained, *(removal.drained if removal else ())]

        tell_drained()
        running = self._stored if self._applied else None
        situation = Situation(plan, self._workspace, self._folder, running, self._cluster, result["drained"])
        plan.risks += risks_of(situation)
        carry_out = partial(self._carry_out, shrinking, removal)
        tidies = self._params["apply"] and UNFINISHED in self._folder.entries
        return Proposal(plan, result, finish=tell_drained, tidies=tidies, carry_out=carry_out, subject=self._subject)

    def _carry_out(
        self, shrinking: Shrinking, removal: GroupRemoval | None, plan: Plan, guard: Callable[[], None]
    ) -> None:
        """A removed group's file goes last, so that a run that fails before can be repeated."""
        ours = [change for change in plan.changes if change.key.kind == SPEC]
        last = [change for change in ours if change.action == "delete" and change.group]
        remembers = bool(self._applied and ours)
        if self._stored and remembers:
            remember(self._folder, self._stored)
        apply_plan(replace(plan, changes=[change for change in ours if change not in last]), guard)
        # kops keeps no order that would tell a later run how far it came.
        begins = len(ours) < len(plan.changes) and not self._applied
        if begins:
            self._subject.begin("create")
        try:
            if len(ours) < len(plan.changes):
                self._update_cloud(shrinking, bool(removal and removal.drained), guard)
            if removal:
                removal.carry_out(guard)
        except KopsError as error:
            error.result["changed"] = True
            raise
        apply_plan(replace(plan, changes=last), guard)
        if self._params["apply"] and not self._waiting and (remembers or SUPERSEDED in self._folder.entries):
            self._folder.delete([SUPERSEDED])
        if self._params["apply"] and (begins or UNFINISHED in self._folder.entries):
            self._folder.delete([UNFINISHED])

    def _update_cloud(self, shrinking: Shrinking, removes_nodes: bool, guard: Callable[[], None]) -> None:
        cluster = self._read_back()
        with kops_for(self._access, shrinking.postponed(cluster) if shrinking.drained else cluster) as kops:
            kops.update(guard, self._flags)
            if shrinking.drained or removes_nodes:
                self._await_new_workers(kops)
        if shrinking.drained:
            shrinking.carry_out(guard)
            with kops_for(self._access, cluster) as kops:
                kops.update(guard, self._flags)

    def _await_new_workers(self, kops: Kops) -> None:
        """So that the evicted pods have somewhere to go."""
        names, workers = GroupNames(self._cluster), {group.name for group in self._cluster.groups_in_role("Node")}
        growing = workers.intersection(names.group_of(step.name) for step in filter(grows, self._steps))

        def have_joined() -> bool:
            failures = (each for each in kops.validation().get("failures") or () if each.get("type") != "Pod")
            return growing.isdisjoint(dig(each, "instanceGroup.metadata.name") for each in failures)

        if growing:
            wait_until(
                have_joined, f"the nodes of {', '.join(sorted(growing))} to be ready", self._params["drain_timeout"]
            )

    def _read_back(self) -> Cluster:
        """With the stamps that storing gave it."""
        stored = read_cluster(self._workspace.folder(self._cluster.name)) or self._cluster
        return replace(stored, groups=tuple(group for group in stored.groups if group.name not in self._update.removed))


def _add_key_change(plan: Plan, cluster: Cluster) -> None:
    """kops sees a new SSH key only once it is stored, so its dry run lacks what follows from it."""
    add_steps(plan, [Step("update", "SSHKey", "admin")], cluster)
    key = plan.changes[-1].key
    outdated = () if cluster.has("sshKeyName") else tuple(cluster.groups_by_name)
    plan.changes[-1] = Change("update", key, Resource(*key, outdates=outdated))
