"""The three forms in which a task can describe a cluster, brought to one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._spec.cluster import API_VERSION, Cluster
from ..._spec.lookup import Lookup
from ..._spec.parse import Manifest, parse_documents, parse_text
from ..._spec.parse_values import folded
from ..._spec.short_form.given import named_options
from ..._spec.short_form.options import MAY_BE_EMPTY
from ..._spec.short_form.options import OPTIONS as SHORT_FORM
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import read_cluster
from ..engine import uses_kops
from ..workspace import Workspace

# Every whole spec has these, so one that lacks two of them was meant as a change to single fields.
_ESSENTIAL_FIELDS = ("cloudProvider", "etcdClusters", "subnets")
# These say which cluster is meant, and describe no part of it.
_IDENTIFYING_OPTIONS = ("cloud", "project")


@dataclass(frozen=True)
class Request:
    name: str
    # What the task says, given what is stored. Without a Cluster in it, the stored one holds.
    manifest: Callable[[Cluster | None], Manifest]


def given_manifest(params: Json) -> Manifest | None:
    """From `definition`, which is also how the action plugin hands over the text of `src`."""
    definition = params.get("definition")
    if definition is None:
        return None
    if isinstance(definition, str):
        return parse_text(definition, keep_unknown=uses_kops(params))
    return parse_documents(definition if isinstance(definition, list) else [definition], keep_unknown=uses_kops(params))


def group_document(item: Json) -> Json:
    """From `name` and `spec`, or from a whole document."""
    metadata = item.get("metadata") or {}
    # Metadata of another type is left for the parser to refuse.
    named = {"metadata": {"name": item["name"], **metadata}} if "name" in item and isinstance(metadata, dict) else {}
    rest = {key: value for key, value in item.items() if key != "name"}
    return {"apiVersion": API_VERSION, "kind": "InstanceGroup", **rest, **named}


def _inline_manifest(params: Json) -> Manifest:
    documents = [group_document(item) for item in params["instance_groups"] or ()]
    if params["spec"] is not None:
        cluster = {"apiVersion": API_VERSION, "kind": "Cluster", "metadata": {"name": params["name"]}}
        documents.append(cluster | {"spec": params["spec"]})
    return parse_documents(documents, keep_unknown=uses_kops(params)) if documents else Manifest()


def cluster_name(option: str | None, manifest: Manifest | None, field: str = "name") -> str:
    own = manifest.cluster_name if manifest else None
    if option and own and option != own:
        raise Refused([Problem(field, f"is {option}, but the manifest is for {own}; leave it out or correct it")])
    if name := option or own:
        return name
    raise Refused([Problem(field, "is missing, and the manifest names no cluster; give the cluster's name")])


def cluster_to_delete(params: Json) -> str:
    """A task that describes only parts of a cluster most likely means to remove those, as `kops delete -f` would."""
    manifest = given_manifest(params)
    if _describes_only_parts(params, manifest):
        cause = "absent deletes the whole cluster, but the task describes only parts of it"
        remedy = "remove a group with kops_instance_group, or give just the name of the cluster to delete"
        raise Refused([Problem("state", f"{cause}; {remedy}")])
    return cluster_name(params["name"], manifest)


def refuse_deleting_some_zones(params: Json, folder: ClusterFolder) -> None:
    """A short form that lacks some of the workers' zones also describes only a part."""
    if params["zones"] and (stored := read_cluster(folder)):
        from ..._spec.short_form.amend.draft import Draft

        draft = Draft(stored, {})
        if others := sorted(set(draft.zones_of(*draft.workers())).difference(params["zones"])):
            cause = f"absent deletes the whole cluster, which also runs in {', '.join(others)}"
            remedy = "name the zones to keep with state: present, or give just the name of the cluster to delete"
            raise Refused([Problem("state", f"{cause}; {remedy}")])


def _describes_only_parts(params: Json, manifest: Manifest | None) -> bool:
    """An empty description counts too, since it is what is left of a part when its variable is empty."""
    if manifest:
        return manifest.cluster is None or _is_partial(manifest.cluster.spec)
    if params["spec"] is not None:
        return _is_partial(params["spec"])
    short = [option for option in SHORT_FORM if params[option] is not None and option not in _IDENTIFYING_OPTIONS]
    has_zones = "zones" in named_options(params, ["zones"], ())
    return params["instance_groups"] is not None or (bool(short) and not has_zones)


def _lacking(spec: Json) -> list[str]:
    present = {folded(str(key)) for key, value in spec.items() if value}
    return [field for field in _ESSENTIAL_FIELDS if folded(field) not in present]


def _is_partial(spec: Json) -> bool:
    return len(_lacking(spec)) > 1


def _refuse_partial(spec: Json) -> None:
    if _is_partial(spec):
        cause = f"replaces the cluster's whole spec, but this one lacks {', '.join(_lacking(spec))}"
        remedy = "give all of it, or change single fields of a stored cluster with `name` and `set`"
        raise Refused([Problem("spec", f"{cause}; {remedy}")])


def cluster_request(workspace: Workspace) -> Request:
    params = workspace.task.params
    short = named_options(params, SHORT_FORM, MAY_BE_EMPTY)
    if params["spec"] is not None:
        _refuse_partial(params["spec"])
    given = given_manifest(params)
    if given and given.cluster:
        _refuse_partial(given.cluster.spec)
    manifest = given or _inline_manifest(params)
    name = cluster_name(params["name"], manifest)
    key = short.pop("ssh_public_key", None)
    if short and manifest != Manifest():
        remedy = "belongs to the short form; put the setting into the spec, or use the short form alone"
        refuse(Problem(option, remedy) for option in short)

    def described(stored: Cluster | None) -> Manifest:
        result = _short_form(workspace, name, short, stored) if short else manifest
        if given is None and stored and result.cluster:  # only a manifest can speak of the metadata and the objects
            metadata = stored.metadata | result.cluster.metadata
            result = replace(result, cluster=replace(result.cluster, metadata=metadata), objects=stored.objects)
        return replace(result, ssh_keys=(key,)) if key else result

    return Request(name, described)


def _short_form(workspace: Workspace, name: str, options: Json, stored: Cluster | None) -> Manifest:
    def open_lookup(draft: Cluster) -> Lookup:
        cloud = workspace.cloud(draft)
        return cloud.lookup if cloud else Lookup()

    params = workspace.task.params
    if stored:
        from ..._spec.short_form.amend.cluster import amend

        return amend(stored, options, open_lookup, workspace.channel, workspace.flags, params["purge_instance_groups"])
    from ..._spec.short_form.build import build

    as_given = params | {"ssh_public_key": None}
    cluster = build(name, as_given, workspace.state_store, open_lookup, workspace.channel, workspace.flags)
    return Manifest(replace(cluster, groups=()), cluster.groups, cluster_name=name)
