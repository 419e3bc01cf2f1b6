"""What a task says, laid over what is stored: the spec that results, and the files that hold it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..._common import yaml_text
from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._pki.ssh import fingerprint
from ..._plan.observe import Observation
from ..._plan.plan import Change, Plan, make_plan
from ..._plan.resource import Resource
from ..._spec.cluster import CLUSTER_LABEL, Cluster, Group
from ..._spec.parse import Manifest
from ..._store.cluster_folder import ClusterFolder
from ..._store.formats import JSON, TEXT, Format
from ..._store.kinds import SPEC, SpecFiles, config_file, group_file, is_same_config, spec_file
from ..._store.stored import (
    CONFIG,
    GROUPS,
    OBJECTS,
    SETTINGS,
    Settings,
    read_cluster,
    read_settings,
    ssh_key_files,
    ssh_key_folder,
)
from ..task import Applying
from .unredact import unredacted

_LABELS = ("content", "metadata", "labels")
_OBJECTS = Format(yaml_text.load_all, yaml_text.dump_all)


@dataclass(frozen=True)
class Basis:
    """What fills the gaps in a manifest, such as a group's machine type."""

    cluster: Cluster | None
    pins: Json


@dataclass(frozen=True)
class Intent:
    """With only its options, it asks for the spec that is stored."""

    options: Applying
    # What the task says, given what is stored. Without a Cluster in it, the stored one holds.
    manifest: Callable[[Cluster | None], Manifest] = lambda stored: Manifest()
    # Whether a stored group that the manifest omits is to go.
    removes: Callable[[str], bool] = lambda group: False
    deletion_protection: bool | None = None
    # Whether the plan warns of the groups that an upgrade holds back.
    warns_if_waiting: bool = True
    # Skips the changes that are none of the task's business. If there are none, it returns the same plan.
    narrow: Callable[[Plan], Plan] = lambda plan: plan
    # Without it, what is stored fills the gaps.
    basis: Basis | None = None


class SpecUpdate:
    def __init__(self, folder: ClusterFolder, intent: Intent) -> None:
        self.folder = folder
        self.intent = intent
        self.stored = read_cluster(folder)
        self.settings = read_settings(folder)
        self.basis = intent.basis or Basis(self.stored, self.settings.pins)
        self.manifest = unredacted(intent.manifest(self.stored), self.stored)
        self.named = {group.name for group in self.manifest.groups}
        unnamed = [group for group in self.stored.groups if group.name not in self.named] if self.stored else []
        implied = self.manifest.implied_groups
        self.removed = {group.name for group in unnamed if group.name not in implied and intent.removes(group.name)}
        self._unchanged = [group for group in unnamed if group.name not in self.removed]
        self.omitted = [group for group in self._unchanged if group.name not in implied]
        staying = {name: pin for name, pin in self.settings.pins.items() if name not in self.named}
        self.pins = staying | self.basis.pins

    def merged(self) -> Cluster:
        manifest, stored = self.manifest, self.stored
        cluster = manifest.cluster or stored
        if cluster is None:
            remedy = "describe it with src, definition, spec or zones, or check the name and state_store"
            raise Refused([Problem("name", f"no cluster is stored in {self.folder.base}; {remedy}")])
        groups = [*(_labelled(group, cluster.name) for group in manifest.groups), *self._unchanged]
        keeps_objects = stored and not (manifest.cluster and self.settings.owns_objects)
        return replace(
            cluster,
            groups=tuple(sorted(groups, key=lambda group: group.name)),
            ssh_keys=manifest.ssh_keys or (stored.ssh_keys if stored else ()),
            objects=manifest.objects or (stored.objects if stored and keeps_objects else ()),
        )

    def problems(self, cluster: Cluster) -> Iterator[Problem]:
        for etcd in cluster.etcd_clusters:
            for name in sorted(self.removed & {member.get("instanceGroup") for member in etcd.get("etcdMembers", ())}):
                remedy = "keep the group, or restore a backup into a new cluster with the role kopsible.kops.restore"
                yield Problem(f"InstanceGroup[{name}]", f"holds a member of etcd and cannot be removed; {remedy}")

    def kind(self) -> SpecFiles:
        keys = ssh_key_files(self.folder, self.stored) if self.stored else []
        untouched = {GROUPS + group.name for group in self._unchanged}
        untouched.update([] if self.manifest.cluster else [CONFIG], [] if self.manifest.ssh_keys else keys)
        if not (self.manifest.objects or (self.stored and self.stored.objects)):
            untouched.add(OBJECTS)  # `kops create cluster` leaves an empty one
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

    def files(self, cluster: Cluster, pins: dict[str, object]) -> Iterator[Resource]:
        if self.manifest.cluster:
            yield config_file(cluster)
        yield from (group_file(group) for group in cluster.groups if group.name in self.named)
        for key in self.manifest.ssh_keys:
            yield spec_file(ssh_key_folder(self.folder, cluster) + fingerprint(key).replace(":", ""), key, TEXT)
        if cluster.objects:
            yield spec_file(OBJECTS, list(cluster.objects), _OBJECTS)
        if (settings := self._new_settings(pins)) != Settings():
            yield spec_file(SETTINGS, settings.document(), JSON)

    def plan_to_store(self, cluster: Cluster) -> Plan:
        return make_plan(Observation([self.kind()]), lambda: self.files(cluster, self.pins))

    def without_lone_defaults(self, plan: Plan) -> Plan:
        """Taking over a cluster writes nothing, so pins, and defaults and labels that kOps omits, wait for a change."""
        given, stored = self.manifest.cluster, self.stored
        can_wait = {SETTINGS} if self._new_settings(self.settings.pins) == self.settings else set()
        if given and stored and is_same_config(given, stored):
            can_wait.add(CONFIG)
        can_wait.update(change.key.name for change in plan.changes if _only_labels_a_group(change))
        if all(change.key.kind == SPEC and change.key.name in can_wait for change in plan.changes):
            return plan.without(plan.changes)
        return plan


def _only_labels_a_group(change: Change) -> bool:
    """`kops create cluster` stores groups without their cluster's label, and `kops get` shows them with it."""
    if not (change.group and change.action == "update" and len(change.differences) == 1):
        return False
    (added,) = change.differences
    return added.before is None and (
        added.path == (*_LABELS, CLUSTER_LABEL) or (added.path == _LABELS and added.after.keys() == {CLUSTER_LABEL})
    )


def _labelled(group: Group, cluster_name: str) -> Group:
    labels = {**group.metadata.get("labels", {}), CLUSTER_LABEL: cluster_name}
    return replace(group, metadata=group.metadata | {"labels": labels})
