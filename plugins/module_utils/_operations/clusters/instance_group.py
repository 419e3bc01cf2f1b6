"""The use case of `kops_instance_group`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._common.data import Json, without_none
from ..._common.errors import Problem, Refused, refuse
from ..._plan.plan import Plan
from ..._spec.cluster import Cluster, Group
from ..._spec.machines import MACHINE_FIELDS
from ..._spec.parse import Manifest, as_stored, parse_documents
from ..._spec.short_form.given import named_options
from ..._spec.short_form.overrides import overridden
from ..._spec.subnets import subnet_names
from ..._store.cluster_folder import ClusterFolder
from ..._store.progress import is_applied
from ..._store.stored import home_of, read_cluster
from ..._store.superseded import superseded_specs
from ..engine import engine_of
from ..orchestration.converge import propose_converge, whole_plan
from ..orchestration.spec_update import Intent
from ..transaction import Proposal, transact
from ..workspace import Workspace
from .narrowing import narrow
from .request import SpecTask, cluster_name, given_manifest, group_document

# The short form's options, and the fields that they set.
SHORT_FORM = {
    "role": "role",
    "machine_type": "machineType",
    "image": "image",
    "min_size": "minSize",
    "max_size": "maxSize",
    "subnets": "subnets",
    "zones": "zones",
    "node_labels": "nodeLabels",
    "taints": "taints",
}
_GROUP_LABEL = "kops.k8s.io/instancegroup"


@dataclass(frozen=True, kw_only=True)
class GroupTask(SpecTask):
    cluster: str | None
    short_form: Json = field(metadata={"options": [*SHORT_FORM, "set", "unset"]})


def manage_instance_group(task: GroupTask) -> Json:
    request = _Request(task)
    result = transact(request.workspace, request.cluster_name, request.propose)
    result.pop("omitted_groups", None)
    return result | {"cluster": request.cluster_name, "name": request.name}


class _Request:
    def __init__(self, task: GroupTask) -> None:
        self.workspace, self._task, self._engine = Workspace(task), task, engine_of(task)
        self._absent = task.state == "absent"
        named = named_options(task.short_form, task.short_form, may_be_empty=("node_labels", "taints"))
        self._short = {key: named[option] for option, key in SHORT_FORM.items() if option in named}
        self._set, self._unset = named.get("set", {}), named.get("unset", ())
        self._manifest = given_manifest(task)
        if task.spec is not None:
            document = group_document({"name": task.name, "spec": task.spec})
            self._manifest = parse_documents([document], keep_unknown=task.uses_kops)
        if self._manifest:
            remedy = "belongs to the short form; put the setting into the spec, or use the short form alone"
            refuse(Problem(option, remedy) for option in named)
        if self._absent and (self._set or self._unset):
            remedy = "use state: present to change its fields, or leave out set and unset to remove it"
            raise Refused([Problem("state", f"absent removes the whole group; {remedy}")])
        self.name = _only_group(self._manifest, task.name).name if self._manifest else task.name or ""
        self.cluster_name = cluster_name(task.cluster, self._manifest, "cluster")

    def propose(self, folder: ClusterFolder) -> Proposal:
        stored = read_cluster(folder)
        if stored is None:
            if self._absent:
                return Proposal(Plan({}), {"drained": [], "waiting_groups": []})
            remedy = "check the name and state_store, or create it with kops_cluster"
            raise Refused([Problem("cluster", f"no cluster is stored in {folder.base}; {remedy}")])
        if self._task.applying.apply and not is_applied(home_of(folder, stored)):
            remedy = "apply it with kops_cluster first, or only store the group with apply: false"
            raise Refused([Problem("cluster", f"{stored.name} is only stored; {remedy}")])

        def plan_without_task() -> Plan:
            """With the group as it was last applied, so that an interrupted run's remains are no stranger's."""
            applied = next(iter(superseded_specs(folder)), stored)
            as_applied = self._intent(applied.groups_by_name.get(self.name))
            return whole_plan(self._engine.planner(self.workspace, folder, as_applied))

        intent = self._intent(None if self._absent else self._wanted(stored))
        intent = replace(intent, narrow=lambda plan: narrow(plan, self.name, plan_without_task))
        return propose_converge(self._engine.planner(self.workspace, folder, intent))

    def _intent(self, group: Group | None) -> Intent:
        manifest = Manifest(groups=(group,) if group else ())
        return Intent(self._task.applying, lambda stored: manifest, removes=lambda name: name == self.name)

    def _wanted(self, cluster: Cluster) -> Group:
        stored = cluster.groups_by_name.get(self.name)
        if self._manifest:
            group = self._manifest.groups[0]
            inline = stored and self._task.spec is not None  # which cannot speak of the metadata
            return replace(group, metadata=stored.metadata) if stored and inline else group
        if not (stored or self._short):
            remedy = "describe it with src, template, definition, spec or an option such as min_size"
            raise Refused([Problem("name", f"{cluster.name} has no group {self.name}; {remedy}")])
        base = stored or _new_group(cluster, self.name, self._short)
        given = parse_documents([group_document({"name": self.name, "spec": self._short})]).groups[0].spec
        # An empty list or map clears its field.
        spec = {key: value for key, value in base.spec.items() if key not in self._short} | given
        if cluster.cloud != "gce" and given.get("zones") and "subnets" not in self._short:
            spec["subnets"] = _subnets_in(given["zones"], cluster, base)
        if "nodeLabels" in self._short and _GROUP_LABEL in base.get("nodeLabels", {}):
            spec["nodeLabels"] = {_GROUP_LABEL: base.spec["nodeLabels"][_GROUP_LABEL], **spec.get("nodeLabels", {})}
        return self._with_overrides(replace(base, spec=spec))

    def _with_overrides(self, group: Group) -> Group:
        spec = overridden(group.spec, self._set, self._unset, "InstanceGroupSpec")
        refuse(
            Problem("unset", f"{key} is never chosen afresh for a stored group; name the one that it is to have")
            for key in MACHINE_FIELDS
            if group.has(key) and key not in spec
        )
        return replace(group, spec=as_stored(replace(group, spec=spec).document())["spec"])


def _only_group(manifest: Manifest, name: str | None) -> Group:
    if manifest.cluster or manifest.ssh_keys or manifest.objects or len(manifest.groups) != 1:
        raise Refused(
            [Problem("definition", "must hold one InstanceGroup and nothing else; use kops_cluster for more")]
        )
    group = manifest.groups[0]
    if name and name != group.name:
        raise Refused([Problem("name", f"is {name}, but the manifest is for {group.name}; leave it out or correct it")])
    return group


def _new_group(cluster: Cluster, name: str, given: Json) -> Group:
    """With the defaults of `kops create instancegroup`."""
    group = Group({"name": name}, {"role": given.get("role", "Node")})
    size = 2 if group.role == "Node" else 1
    least = given["minSize"] if "minSize" in given else min(size, given.get("maxSize", size))
    zones = sorted({zone for other in cluster.groups for zone in other.get("zones", ())})
    defaults = {
        "minSize": least,
        "maxSize": max(least, size),
        "subnets": subnet_names(cluster, group),
        "zones": zones if cluster.cloud == "gce" else None,
        "nodeLabels": {_GROUP_LABEL: name},
    }
    return replace(group, spec=group.spec | without_none(defaults))


def _subnets_in(zones: list[str], cluster: Cluster, group: Group) -> list[str]:
    """The group's own subnets in these zones, and for each further zone those of the same type."""
    own = subnet_names(cluster, group)
    types = {subnet.get("type") for subnet in cluster.subnets if subnet["name"] in own}
    zone_of = {subnet["name"]: subnet.get("zone", "") for subnet in cluster.subnets if subnet.get("type") in types}
    remedy = f"use {', '.join(sorted(set(zone_of.values())))}, or add a subnet with kops_cluster"
    refuse(
        Problem("zones", f"no subnet in {zone} suits the group; {remedy}")
        for zone in zones
        if zone not in zone_of.values()
    )
    kept = [name for name in own if zone_of.get(name) in zones]
    further = set(zones) - {zone_of[name] for name in kept}
    return kept + [name for name, zone in zone_of.items() if zone in further]
