"""Converging a cluster with the built-in engine: the wanted resources, compared with what the cloud has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._pki.resources import usual_keyset_files
from ..._plan.apply import apply_plan
from ..._plan.observe import Observation
from ..._plan.plan import Change, Plan, make_plan
from ..._plan.resource import Lifecycle, Resource
from ..._spec.cluster import version_tuple
from ..._spec.defaults import with_defaults
from ..._spec.lookup import Lookup
from ..._spec.pins import pins_of, with_pins
from ..._spec.support import refusals
from ..._spec.validation.changes import change_problems
from ..._spec.validation.input import input_problems
from ..._store.cluster_folder import OWN_FILES, ClusterFolder
from ..._store.files import FILE
from ..._store.kinds import with_generations
from ..._store.origins import AMENDING
from ..._store.stored import COMPLETED, KOPS_VERSION_FILE
from ..changes import is_cloud_resource
from ..orchestration.lifecycles import lifecycle_overrides
from ..orchestration.planner import Planner
from ..orchestration.release import with_release
from ..orchestration.spec_update import Intent
from ..orchestration.upgrade import Hold, Version
from ..workspace import Workspace
from .provision import Provisioner

if TYPE_CHECKING:
    from .drain_steps import DrainSteps
    from .in_place.steps import InPlace

_READ_BY_EVERY_PLAN = re.compile(
    rf"pki/private/|addons/|(?!{OWN_FILES})manifests/|backups/.*/control/etcd-cluster-spec$"
)


class BuiltinPlanner(Planner):
    reads_former_specs = True

    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        # The reads go in three waves, each on the last one's connections, since opening more would hold up the spec.
        if intent.options.apply:
            usual = [KOPS_VERSION_FILE, COMPLETED, *usual_keyset_files()]
            folder.read_ahead(usual)
            workspace.expect_cloud()
            folder.read_all(usual)
            folder.prefetch(folder.paths("igconfig/"))
        super().__init__(workspace, folder, intent)
        if intent.options.apply:
            folder.prefetch(filter(_READ_BY_EVERY_PLAN.match, folder.paths()))
        self._drain_steps: DrainSteps | None = None
        self._in_place: InPlace | None = None
        self._seen = Observation(())
        self._settle_spec()
        # It is None if the spec is only stored.
        self.provisioner = self._checked_provisioner()

    def _settle_spec(self) -> None:
        """The spec is stored with its defaults, but without the pins that the cluster goes by."""
        workspace = self.workspace
        given = with_release(self.update.merged(), self.options, self.home)
        self._cloud = workspace.cloud(given)
        lookup = self._cloud.lookup if self._cloud else Lookup()
        if self._cloud and self.options.apply:
            self._cloud.prefetch()
        coming = self._to_store = with_defaults(
            given, self.update.basis.cluster, lookup, workspace.channel(given.get("channel"))
        )
        if self._cloud and self._cloud.stamps_generations:
            coming = with_generations(coming, self.stored)
        self.cluster = with_pins(coming, self.update.pins, workspace.state_store, lookup)

    def _checked_provisioner(self) -> Provisioner | None:
        problems = self._problems()
        if not (self._cloud and self.options.apply):
            refuse(problems)
            return None
        if any(problem.path == "spec.configBase" for problem in problems):  # The other checks would read from there.
            refuse(problems)
        provisioner = Provisioner(self.workspace, self.folder, self.cluster, self._cloud, self.earlier_specs())
        refuse([*problems, *provisioner.problems(self.options)])
        return provisioner

    def _problems(self) -> list[Problem]:
        cluster, flags, applies = self.cluster, self.workspace.flags, self.options.apply
        problems = input_problems(cluster, flags)
        if self.applied:
            before = with_pins(self.applied.as_applied(), {}, self.workspace.state_store, Lookup())
            of_versions = [] if problems else list(self.applied.problems(cluster))
            problems += of_versions or change_problems(before, cluster, may_hand_over=applies)
        return [*self.update.problems(cluster), *problems, *(refusals(cluster, flags) if applies else ())]

    def laggards(self, target: Version) -> Iterator[str]:
        from ..._roll.survey import Surveyor

        cloud_only = self.options.cloud_only
        survey = Surveyor(self.access.fleet, None if cloud_only else self.access.client).look(health=False)
        if survey.api_error:
            yield f"its API does not answer ({survey.api_error}); check api_server, or go by the cloud with cloud_only"
        for group in (survey.groups[name] for name in self.api_server_groups() if name in survey.groups):
            members = [instance for instance in group.instances if instance.state != "warm"]
            if len(members) < group.target_size:
                yield f"{group.name} lacks an instance"
            for instance in members:
                label, running = f"{instance.name or instance.id} of {group.name}", survey.kubelet_version(instance)
                if cloud_only:
                    if survey.reasons(instance):
                        yield f"{label} is outdated"
                elif not running:
                    yield f"{label} has not joined"
                elif version_tuple(running) < target:
                    yield f"{label} runs {running}"

    def laggards_after(self, plan: Plan) -> Iterator[str]:
        """Without the API, an instance counts as new if it fits its template, so that template must not be pending."""
        if self.options.cloud_only and not plan.rolls.keys().isdisjoint(self.api_server_groups()):
            yield "its templates are changing, and cloud_only hides its version"

    def plan(self, hold: Hold) -> Plan:
        provisioner, update = self.provisioner, self.update
        if provisioner is None:
            return update.plan_to_store(self._to_store)
        resources: list[Resource] = []

        def wanted() -> list[Resource]:
            completed, resources[:] = provisioner.build()
            return [*update.files(self._to_store, pins_of(self._to_store, completed)), *_held(resources, hold)]

        kinds = [update.kind(), *provisioner.kinds()]
        lifecycles = lifecycle_overrides(self.options.lifecycle_overrides, kinds)
        if hold.groups:  # No override may undo the hold.
            lifecycles = {kind: lifecycle for kind, lifecycle in lifecycles.items() if lifecycle is not Lifecycle.SYNC}
        seen = self._seen = Observation(kinds)
        self.subject.look = lambda: provisioner.cloud.traces(seen)
        plan = make_plan(seen, wanted, lifecycles)
        return plan.adding(skipped=_waiting_templates(plan, resources, hold))

    def with_drains(self, plan: Plan, hold: Hold) -> Plan:
        return self._with_changes_in_place(self._with_drain_steps(plan, hold))

    def _with_changes_in_place(self, plan: Plan) -> Plan:
        """A run with nothing to do looks at no instance."""
        if not (self.provisioner and self.applied and (plan.rolls or AMENDING in self.folder.entries)):
            return plan
        made = (change.resource for change in plan.changes if change.action == "create" and is_cloud_resource(change))
        if {each.group for each in made if each and each.rolls} & self.instance_counts().keys():
            return plan  # A group has lost its template, and the fleet cannot be listed until that is back.
        from .in_place.steps import InPlace

        resources = (resource for kind in self._seen.kinds for resource in self._seen.wanted(kind))
        steps = self._in_place = InPlace(self.access, plan, resources, self.options.cloud_only)
        self.result |= steps.result
        self.tidies = steps.tidies
        return steps.added_to(plan)

    def _with_drain_steps(self, plan: Plan, hold: Hold) -> Plan:
        risky = (change for change in plan.changes if change.action == "delete" or plan.resizes(change))
        groups = {change.group for change in risky if change.group and is_cloud_resource(change)}
        groups -= self.groups_without_drain()
        if not (self.applied and groups):
            return plan
        from .drain_steps import DrainSteps

        self._drain_steps = DrainSteps(self, plan, groups)
        return self._drain_steps.postponed_in(plan) if hold.new_groups else self._drain_steps.added_to(plan)

    def instance_counts(self) -> Mapping[str, int]:
        counts: Counter[str] = Counter()
        for kind in self._seen.kinds.values():
            for found in self._seen.found(kind.name):
                if found.group and (count := kind.instance_count(found)) is not None:
                    counts[found.group] += count
        return {**counts, **(self._in_place.going({each["id"] for each in self.drained}) if self._in_place else {})}

    def settled_status(self) -> Json | None:
        from .status import settled_status

        return settled_status(self.access) if self.provisioner and self.applied else None

    def carry_out(self, plan: Plan, guard: Callable[[], None]) -> None:
        if self._drain_steps:
            self._drain_steps.guard = guard
        (self._in_place.carry_out if self._in_place else apply_plan)(plan, guard)


def _held(resources: Iterable[Resource], hold: Hold) -> Iterator[Resource]:
    """A waiting group keeps what it boots from. If it exists, it can still be resized."""
    for resource in resources:
        boots_from = resource.rolls or resource.kind == FILE
        waits = resource.group in (hold.groups if boots_from else hold.new_groups)
        yield replace(resource, lifecycle=Lifecycle.IGNORE) if waits else resource


def _waiting_templates(plan: Plan, resources: Iterable[Resource], hold: Hold) -> Iterator[Change]:
    """A template differs only once its config does, but it waits all the same."""
    skipped = {change.key for change in plan.skipped}
    for resource in resources:
        is_waiting_template = resource.rolls and resource.group in hold.groups
        if is_waiting_template and resource.key not in skipped and not skipped.isdisjoint(plan.needs[resource.key]):
            yield Change("update", resource.key, resource)
