"""Planning a cluster's convergence: from what a task says and what is stored, to the spec to store and provision."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .._common import yaml_text
from .._common.errors import Problem, Refused, refuse
from .._pki.ssh import fingerprint
from .._plan.observe import Observation
from .._plan.plan import Plan, make_plan
from .._plan.resource import Resource
from .._spec.cluster import CLUSTER_LABEL, Cluster, Group
from .._spec.defaults import with_defaults
from .._spec.lookup import Lookup
from .._spec.parse import Manifest
from .._spec.pins import pins_of, with_pins
from .._spec.support import refusals
from .._spec.validation.changes import change_problems
from .._spec.validation.input import input_problems
from .._store.cluster_folder import ClusterFolder
from .._store.formats import JSON, TEXT, Format
from .._store.kinds import SPEC, SpecFiles, config_file, group_file, spec_file
from .._store.stored import (
    CONFIG,
    GROUPS,
    KOPS_VERSION_FILE,
    OBJECTS,
    SETTINGS,
    Settings,
    home_of,
    read_cluster,
    read_settings,
    ssh_key_files,
    ssh_key_folder,
)
from .._store.superseded import SUPERSEDED, remember, superseded_specs
from .lifecycles import lifecycle_overrides
from .provision import Provisioner
from .transaction import Proposal
from .workspace import Workspace

_OBJECTS = Format(yaml_text.load_all, yaml_text.dump_all)


@dataclass(frozen=True)
class Intent:
    # What the task says, given what is stored. Without a Cluster in it, the stored one holds.
    manifest: Callable[[Cluster | None], Manifest]
    # Whether a stored group that the manifest omits is to go.
    removes: Callable[[str], bool] = lambda group: False
    deletion_protection: bool | None = None


def propose_converge(workspace: Workspace, folder: ClusterFolder, intent: Intent) -> Proposal:
    return _Convergence(workspace, folder, intent).propose()


class _Convergence:
    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        self.workspace = workspace
        self.folder = folder
        self.intent = intent
        self.stored = read_cluster(folder)
        self.settings = read_settings(folder)
        self.manifest = intent.manifest(self.stored)
        self.named = {group.name for group in self.manifest.groups}
        stored_groups = self.stored.groups if self.stored else ()
        self.omitted = [
            group for group in stored_groups if group.name not in self.named and not intent.removes(group.name)
        ]

    def propose(self) -> Proposal:
        workspace, provisions = self.workspace, self.workspace.task.params["apply"]
        cluster = self._merged()
        cloud = workspace.cloud(cluster)
        lookup = cloud.lookup if cloud else Lookup()
        if cloud and provisions:
            cloud.prefetch()
        cluster = with_defaults(cluster, self.stored, lookup, workspace.channel(cluster.get("channel")))
        effective = with_pins(cluster, self.settings.pins, workspace.state_store, lookup)
        problems = self._problems(effective) + (refusals(effective, workspace.flags) if provisions else [])
        if cloud and provisions:
            earlier = [*superseded_specs(self.folder), *filter(None, [self.stored])]
            provisioner = Provisioner(workspace, self.folder, effective, cloud, earlier)
            refuse([*problems, *provisioner.problems()])
            plan = self._plan_everything(cluster, provisioner)
        else:
            refuse(problems)
            plan = make_plan(Observation([self._spec_kind()]), lambda: self._spec_files(cluster, self.settings.pins))
        _drop_lone_pins(plan, self._new_settings(self.settings.pins) == self.settings)
        return self._proposal(plan)

    def _plan_everything(self, cluster: Cluster, provisioner: Provisioner) -> Plan:
        def everything() -> list[Resource]:
            completed, resources = provisioner.build()
            return [*self._spec_files(cluster, pins_of(cluster, completed)), *resources]

        kinds = [self._spec_kind(), *provisioner.kinds()]
        lifecycles = lifecycle_overrides(self.workspace.task.params["lifecycle_overrides"], kinds)
        return make_plan(Observation(kinds), everything, lifecycles)

    def _proposal(self, plan: Plan) -> Proposal:
        replaces_spec = any(change.key.kind == SPEC and change.action == "update" for change in plan.changes)

        def prepare(guard: Callable[[], None]) -> None:
            if self.stored and replaces_spec and self.was_provisioned:
                remember(self.folder, self.stored)

        def finish() -> None:
            if self.workspace.task.params["apply"] and (replaces_spec or SUPERSEDED in self.folder.entries):
                self.folder.delete([SUPERSEDED])

        return Proposal(plan, {"omitted_groups": [group.name for group in self.omitted]}, prepare, finish)

    @property
    def was_provisioned(self) -> bool:
        return self.stored is not None and KOPS_VERSION_FILE in home_of(self.folder, self.stored).entries

    def _merged(self) -> Cluster:
        manifest, stored = self.manifest, self.stored
        cluster = manifest.cluster or stored
        if cluster is None:
            remedy = "describe it with src, definition, spec or zones, or check the name and state_store"
            raise Refused([Problem("name", f"no cluster is stored in {self.folder.base}; {remedy}")])
        groups = [*(_labelled(group, cluster.name) for group in manifest.groups), *self.omitted]
        keeps_objects = stored and not (manifest.cluster and self.settings.owns_objects)
        return replace(
            cluster,
            groups=tuple(sorted(groups, key=lambda group: group.name)),
            ssh_keys=manifest.ssh_keys or (stored.ssh_keys if stored else ()),
            objects=manifest.objects or (stored.objects if stored and keeps_objects else ()),
        )

    def _problems(self, effective: Cluster) -> list[Problem]:
        problems = input_problems(effective, self.workspace.flags)
        if self.stored and self.was_provisioned:
            before = with_pins(self.stored, {}, self.workspace.state_store, Lookup())
            problems += change_problems(before, effective)
        return problems

    def _spec_kind(self) -> SpecFiles:
        keys = ssh_key_files(self.folder, self.stored) if self.stored else []
        untouched = {GROUPS + group.name for group in self.omitted}
        untouched.update([] if self.manifest.cluster else [CONFIG], [] if self.manifest.ssh_keys else keys)
        return SpecFiles(self.folder, keys, untouched)

    def _new_settings(self, pins: dict[str, object]) -> Settings:
        protection = self.intent.deletion_protection
        objects, before = self.manifest.objects, self.stored.objects if self.stored else ()
        # Objects that kOps stored become ours only once a task changes them.
        owns_objects = self.settings.owns_objects or objects != before
        return Settings(
            deletion_protection=self.settings.deletion_protection if protection is None else protection,
            pins=pins,
            owns_objects=bool(objects and owns_objects) if self.manifest.cluster else self.settings.owns_objects,
        )

    def _spec_files(self, cluster: Cluster, pins: dict[str, object]) -> Iterator[Resource]:
        if self.manifest.cluster:
            yield config_file(cluster)
        yield from (group_file(group) for group in cluster.groups if group.name in self.named)
        for key in self.manifest.ssh_keys:
            yield spec_file(ssh_key_folder(self.folder, cluster) + fingerprint(key).replace(":", ""), key, TEXT)
        if cluster.objects:
            yield spec_file(OBJECTS, list(cluster.objects), _OBJECTS)
        if (settings := self._new_settings(pins)) != Settings():
            yield spec_file(SETTINGS, settings.document(), JSON)


def _labelled(group: Group, cluster_name: str) -> Group:
    labels = {**group.metadata.get("labels", {}), CLUSTER_LABEL: cluster_name}
    return replace(group, metadata=group.metadata | {"labels": labels})


def _drop_lone_pins(plan: Plan, only_pins_differ: bool) -> None:
    """Taking over a cluster writes nothing, so its pins wait for the first real change."""
    if only_pins_differ and [change.key.name for change in plan.changes] == [SETTINGS]:
        plan.changes.clear()
