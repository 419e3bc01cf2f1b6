"""The three forms in which a task can describe a cluster, brought to one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..._common.data import Json, without_none
from ..._common.errors import Problem, Refused, refuse
from ..._spec.cluster import API_VERSION, Cluster
from ..._spec.parse import Manifest, parse_documents, parse_text
from ..._spec.parse_values import folded
from ..._spec.short_form.given import named_options
from ..._spec.short_form.options import MAY_BE_EMPTY
from ..._spec.short_form.options import OPTIONS as SHORT_FORM
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import read_cluster
from ..task import Applying, Task
from ..workspace import Workspace

# Every whole spec has these, so one that lacks two of them was meant as a change to single fields.
_ESSENTIAL_FIELDS = ("cloudProvider", "etcdClusters", "subnets")
# These say which cluster is meant, and describe no part of it.
_IDENTIFYING_OPTIONS = ("cloud", "project")


@dataclass(frozen=True, kw_only=True)
class SpecTask(Task):
    """The options that `kops_cluster` and `kops_instance_group` share."""

    name: str | None
    state: str
    # The action plugin hands over the text of `src` or `template` here too.
    definition: Any
    spec: Json | None
    applying: Applying = field(default_factory=Applying)


@dataclass(frozen=True, kw_only=True)
class ClusterTask(SpecTask):
    instance_groups: list[Json] | None
    purge_instance_groups: bool
    deletion_protection: bool | None
    purge_data: bool
    revision: int | None = None
    warn_if_waiting: bool
    look_if_unchanged: bool
    short_form: Json = field(metadata={"options": SHORT_FORM})


@dataclass(frozen=True)
class Request:
    name: str
    # What the task says, given what is stored. Without a Cluster in it, the stored one holds.
    manifest: Callable[[Cluster | None], Manifest]


def given_manifest(task: SpecTask) -> Manifest | None:
    definition = task.definition
    if definition is None:
        return None
    if isinstance(definition, str):
        return parse_text(definition, keep_unknown=task.uses_kops)
    return parse_documents(definition if isinstance(definition, list) else [definition], keep_unknown=task.uses_kops)


def group_document(item: Json) -> Json:
    """From `name` and `spec`, or from a whole document."""
    metadata = item.get("metadata") or {}
    # Metadata of another type is left for the parser to refuse.
    named = {"metadata": {"name": item["name"], **metadata}} if "name" in item and isinstance(metadata, dict) else {}
    rest = {key: value for key, value in item.items() if key != "name"}
    return {"apiVersion": API_VERSION, "kind": "InstanceGroup", **rest, **named}


def _inline_manifest(task: ClusterTask) -> Manifest:
    documents = [group_document(item) for item in task.instance_groups or ()]
    if task.spec is not None:
        cluster = {"apiVersion": API_VERSION, "kind": "Cluster", "metadata": {"name": task.name}}
        documents.append(cluster | {"spec": task.spec})
    return parse_documents(documents, keep_unknown=task.uses_kops) if documents else Manifest()


def cluster_name(option: str | None, manifest: Manifest | None, option_name: str = "name") -> str:
    own = manifest.cluster_name if manifest else None
    if option and own and option != own:
        raise Refused([Problem(option_name, f"is {option}, but the manifest is for {own}; leave it out or correct it")])
    if name := option or own:
        return name
    raise Refused([Problem(option_name, "is missing, and the manifest names no cluster; give the cluster's name")])


def cluster_to_delete(task: ClusterTask) -> str:
    """A task that describes only parts of a cluster most likely means to remove those, as `kops delete -f` would."""
    if task.revision is not None:
        raise Refused([Problem("state", "absent deletes the whole cluster; to go back to a revision, leave state out")])
    manifest = given_manifest(task)
    if _describes_only_parts(task, manifest):
        cause = "absent deletes the whole cluster, but the task describes only parts of it"
        remedy = "remove a group with kops_instance_group, or give just the name of the cluster to delete"
        raise Refused([Problem("state", f"{cause}; {remedy}")])
    return cluster_name(task.name, manifest)


def refuse_deleting_some_zones(task: ClusterTask, folder: ClusterFolder) -> None:
    """A short form that lacks some of the workers' zones also describes only a part."""
    if task.short_form["zones"] and (stored := read_cluster(folder)):
        from ..._spec.short_form.amend.draft import Draft

        draft = Draft(stored, {})
        if others := sorted(set(draft.zones_of(*draft.workers())).difference(task.short_form["zones"])):
            cause = f"absent deletes the whole cluster, which also runs in {', '.join(others)}"
            remedy = "name the zones to keep with state: present, or give just the name of the cluster to delete"
            raise Refused([Problem("state", f"{cause}; {remedy}")])


def refuse_stray_output(options: Applying) -> None:
    """Whoever names a folder for the output does not mean to change the cloud."""
    if options.out is not None and options.target != "terraform":
        raise Refused([Problem("out", "is only for Terraform's output; set target: terraform, or leave it out")])
    if options.writes_terraform and not options.out:
        raise Refused([Problem("out", "is missing; give the folder for Terraform's output")])


def _describes_only_parts(task: ClusterTask, manifest: Manifest | None) -> bool:
    """An empty description counts too, since it is what is left of a part when its variable is empty."""
    if manifest:
        return manifest.cluster is None or _is_partial(manifest.cluster.spec)
    if task.spec is not None:
        return _is_partial(task.spec)
    short = without_none(task.short_form).keys() - _IDENTIFYING_OPTIONS
    has_zones = "zones" in named_options(task.short_form, ["zones"], ())
    return task.instance_groups is not None or (bool(short) and not has_zones)


def _lacking(spec: Json) -> list[str]:
    present = {folded(str(key)) for key, value in spec.items() if value}
    return [name for name in _ESSENTIAL_FIELDS if folded(name) not in present]


def _is_partial(spec: Json) -> bool:
    return len(_lacking(spec)) > 1


def _refuse_partial(spec: Json) -> None:
    if _is_partial(spec):
        cause = f"replaces the cluster's whole spec, but this one lacks {', '.join(_lacking(spec))}"
        remedy = "give all of it, or change single fields of a stored cluster with `name` and `set`"
        raise Refused([Problem("spec", f"{cause}; {remedy}")])


def cluster_request(workspace: Workspace, task: ClusterTask) -> Request:
    short = named_options(task.short_form, SHORT_FORM, MAY_BE_EMPTY)
    if task.revision is not None:
        remedy = "cannot be combined with revision, which stands for a whole spec; change it in a task of its own"
        refuse(Problem(option, remedy) for option in short)
    if task.spec is not None:
        _refuse_partial(task.spec)
    given = given_manifest(task)
    if given and given.cluster:
        _refuse_partial(given.cluster.spec)
    manifest = given or _inline_manifest(task)
    name = cluster_name(task.name, manifest)
    key = short.pop("ssh_public_key", None)
    if short and manifest != Manifest():
        remedy = "belongs to the short form; put the setting into the spec, or use the short form alone"
        refuse(Problem(option, remedy) for option in short)

    def described(stored: Cluster | None) -> Manifest:
        result = manifest
        if short and stored:
            result = _amended(workspace, task, short, stored)
        elif short:
            result = new_manifest(workspace, name, task.short_form)
        if given is None and stored and result.cluster:  # only a manifest can speak of the metadata and the objects
            metadata = stored.metadata | result.cluster.metadata
            result = replace(result, cluster=replace(result.cluster, metadata=metadata), objects=stored.objects)
        return replace(result, ssh_keys=(key,)) if key else result

    return Request(name, described)


def _amended(workspace: Workspace, task: ClusterTask, options: Json, stored: Cluster) -> Manifest:
    from ..._spec.short_form.amend.cluster import amend

    return amend(stored, options, workspace.lookup, workspace.channel, workspace.flags, task.purge_instance_groups)


def new_manifest(workspace: Workspace, name: str, short_form: Json) -> Manifest:
    from ..._spec.short_form.build import build

    as_given = short_form | {"ssh_public_key": None}
    cluster = build(name, as_given, workspace.state_store, workspace.lookup, workspace.channel, workspace.flags)
    return Manifest(replace(cluster, groups=()), cluster.groups, cluster_name=name)
