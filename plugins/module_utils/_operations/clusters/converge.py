"""Planning a cluster's convergence: from what a task says and what is stored, to the spec to store and provision."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._model.cloud import Cloud
from ..._pki.resources import usual_keyset_files
from ..._plan.observe import Observation
from ..._plan.plan import Plan, make_plan
from ..._plan.resource import Lifecycle, Resource
from ..._spec.cluster import Cluster
from ..._spec.defaults import with_defaults
from ..._spec.lookup import Lookup
from ..._spec.pins import pins_of, with_pins
from ..._spec.support import refusals
from ..._spec.validation.changes import change_problems
from ..._spec.validation.input import input_problems
from ..._store.cluster_folder import ClusterFolder
from ..._store.kinds import SPEC, with_generations
from ..._store.progress import UNFINISHED, is_applied
from ..._store.stored import COMPLETED, KOPS_VERSION_FILE, home_of
from ..._store.superseded import LINGERING, SUPERSEDED, former_specs, let_linger, remember, superseded_specs
from ..access import Access
from ..engine import kops_engine
from ..identity.subject import Purpose, Subject
from ..risks.rules import risks_of
from ..risks.situation import Situation
from ..transaction import Proposal
from ..workspace import Workspace
from .draining import needs_drain
from .lifecycles import lifecycle_overrides
from .provision import Provisioner
from .release import with_release
from .scope import shrinking_groups
from .spec_update import Intent, SpecUpdate
from .upgrade import AppliedVersions, Hold, Upgrade

if TYPE_CHECKING:
    from ..by_kops.converge import KopsConvergence
    from .shrink import Drains

__all__ = ["Convergence", "Intent", "convergence", "propose_converge"]

_READ_BY_EVERY_PLAN = re.compile(r"pki/private/|addons/|backups/.*/control/etcd-cluster-spec$")


def convergence(workspace: Workspace, folder: ClusterFolder, intent: Intent) -> Convergence | KopsConvergence:
    kops = kops_engine(workspace.task.params)
    return (kops.convergence if kops else Convergence)(workspace, folder, intent)


def propose_converge(workspace: Workspace, folder: ClusterFolder, intent: Intent) -> Proposal:
    return convergence(workspace, folder, intent).propose()


def _update_with_prefetch(folder: ClusterFolder, intent: Intent) -> SpecUpdate:
    """In three waves, each on the last one's connections, since opening more would hold up the spec."""
    usual = [KOPS_VERSION_FILE, COMPLETED, *usual_keyset_files()]
    folder.read_ahead(usual)
    folder.read_all(usual)
    folder.prefetch(folder.paths("igconfig/"))
    update = SpecUpdate(folder, intent)
    folder.prefetch(filter(_READ_BY_EVERY_PLAN.match, folder.paths()))
    return update


class Convergence:
    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        self._workspace, self._folder, self._params = workspace, folder, workspace.task.params
        self._update = (_update_with_prefetch if self._params["apply"] else SpecUpdate)(folder, intent)
        stored = self._stored = self._update.stored
        home = home_of(folder, stored) if stored else None
        # None for a cluster that has never been applied.
        self._applied = AppliedVersions(home, stored) if stored and home and is_applied(home) else None
        self._access: Access | None = None
        self._hold = Hold()

    def plan(self) -> Plan:
        """For the whole cluster, and without the drains."""
        workspace, update, provisions = self._workspace, self._update, self._params["apply"]
        home = home_of(self._folder, self._stored) if self._stored else self._folder
        cluster = with_release(update.merged(), self._params, home)
        cloud = workspace.cloud(cluster)
        lookup = cloud.lookup if cloud else Lookup()
        if cloud and provisions:
            cloud.prefetch()
        cluster = with_defaults(cluster, self._stored, lookup, workspace.channel(cluster.get("channel")))
        coming = with_generations(cluster, self._stored) if cluster.cloud == "openstack" else cluster
        effective = with_pins(coming, update.settings.pins, workspace.state_store, lookup)
        self._effective = effective
        purpose = Purpose.APPLY if provisions else Purpose.STORE
        self._subject = Subject(workspace, self._folder, purpose, effective, self._stored)
        problems = self._problems(effective) + (refusals(effective, workspace.flags) if provisions else [])
        if cloud and provisions:
            return self._plan_everything(cluster, effective, cloud, problems)
        refuse(problems)
        return make_plan(Observation([update.kind()]), lambda: update.files(cluster, update.settings.pins))

    def _problems(self, effective: Cluster) -> list[Problem]:
        problems = input_problems(effective, self._workspace.flags)
        if self._applied:
            before = with_pins(self._applied.as_applied(), {}, self._workspace.state_store, Lookup())
            of_versions = [] if problems else list(self._applied.problems(effective))
            problems += of_versions or change_problems(before, effective, may_hand_over=self._params["apply"])
        return [*self._update.problems(effective), *problems]

    def _earlier(self) -> list[Cluster]:
        return [*former_specs(self._folder), *filter(None, [self._stored])]

    def _plan_everything(self, cluster: Cluster, effective: Cluster, cloud: Cloud, problems: list[Problem]) -> Plan:
        if any(problem.path == "spec.configBase" for problem in problems):  # the other checks would read from there
            refuse(problems)
        superseded = superseded_specs(self._folder)
        provisioner = Provisioner(self._workspace, self._folder, effective, cloud, self._earlier())
        refuse([*problems, *provisioner.problems()])
        if not self._applied:
            return self._plan_stage(cluster, provisioner)
        self._access = Access(self._workspace, self._folder, effective)
        upgrade = Upgrade(self._access, self._applied, superseded)
        self._hold = upgrade.hold()
        plan = self._plan_stage(cluster, provisioner)
        if not self._hold.groups:
            self._hold = upgrade.hold_after_all(plan.rolls)
            plan = self._plan_stage(cluster, provisioner) if self._hold.groups else plan
        return plan

    def _plan_stage(self, cluster: Cluster, provisioner: Provisioner) -> Plan:
        resources: list[Resource] = []

        def everything() -> list[Resource]:
            completed, resources[:] = provisioner.build()
            return [*self._update.files(cluster, pins_of(cluster, completed)), *self._hold.applied_to(resources)]

        kinds = [self._update.kind(), *provisioner.kinds()]
        lifecycles = lifecycle_overrides(self._params["lifecycle_overrides"], kinds)
        if self._hold.groups:  # which no override may undo
            lifecycles = {kind: lifecycle for kind, lifecycle in lifecycles.items() if lifecycle is not Lifecycle.SYNC}
        seen = Observation(kinds)
        self._subject.look = lambda: provisioner.cloud.traces(seen)
        plan = make_plan(seen, everything, lifecycles)
        self._hold.explain(plan, resources)
        return plan

    def propose(self) -> Proposal:
        refuse(
            Problem(option, "is negative; give 0 or more seconds")
            for option in ("drain_timeout", "settle_timeout")
            if self._params[option] < 0
        )
        plan, folder = self.plan(), self._folder
        is_partial = self._update.intent.narrow(plan) or bool(self._hold.groups)
        drains = self._with_drains(plan)
        self._update.drop_lone_defaults(plan)
        running, drained = self._stored if self._applied else None, drains.report if drains else []
        plan.risks += risks_of(Situation(plan, self._workspace, folder, running, self._effective, drained))
        replaces_spec = any(change.key.kind == SPEC for change in plan.changes)
        result: Json = {
            "omitted_groups": [group.name for group in self._update.omitted],
            "waiting_groups": sorted(self._hold.groups),
            "drained": drained,
        }

        def prepare(guard: Callable[[], None]) -> None:
            if drains:
                drains.guard = guard
            if self._stored and self._applied and replaces_spec:
                remember(folder, self._stored)

        remembered = bool(self._applied and replaces_spec) or SUPERSEDED in folder.entries
        # Only an earlier spec names the borrowed security group that such a rule may be in.
        lingers = any(key.kind == "security-group-rule" for key, _reason in plan.kept)
        obsolete = [SUPERSEDED] * remembered + [LINGERING] * (LINGERING in folder.entries and not lingers)
        obsolete += [UNFINISHED] * (UNFINISHED in folder.entries)
        forgets = self._params["apply"] and bool(obsolete) and not is_partial

        def finish() -> None:
            if forgets:
                if lingers:
                    let_linger(folder, self._earlier())
                folder.delete(obsolete)

        return Proposal(plan, result, prepare, finish, tidies=forgets, subject=self._subject)

    def _with_drains(self, plan: Plan) -> Drains | None:
        former = self._stored.groups if self._stored else ()
        shrinking = shrinking_groups(plan) - {group.name for group in former if not needs_drain(group)}
        if not (self._access and shrinking):
            return None
        from .shrink import Drains

        drains = Drains(self._access, plan)
        drains.add_to(plan, shrinking, replacements_wait=bool(self._hold.new_groups))
        return drains
