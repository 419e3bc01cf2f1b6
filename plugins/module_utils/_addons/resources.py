"""The add-ons' files in the state store, and the channel that lists them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._common.data import Json, dig, without_empty
from .._model.context import Context
from .._plan.resource import Resource
from .._plan.values import Derived
from .._spec.cluster import Cluster
from .._store.files import TRIMMED_SHA256_HEX, stored_file
from .._store.formats import YAML
from .addon import NAME_LABEL, Addon
from .manifest_text import is_definition
from .meaning import GENERATED, SUPPLIED
from .pod_identity import with_role
from .selection import selected
from .service_accounts import service_accounts_with_roles

# Namespaces and custom resource definitions are never pruned, since that would delete what they hold.
_PRUNED_KINDS = {
    "": "ConfigMap Service ServiceAccount",
    "admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "apps": "DaemonSet Deployment StatefulSet",
    "policy": "PodDisruptionBudget",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
}


def _channel_meaning(channel: Any) -> Json:
    try:
        return {"kind": channel["kind"], "addons": {entry["name"]: entry for entry in channel["spec"]["addons"]}}
    except (KeyError, TypeError) as error:
        raise ValueError("The file is no channel of add-ons.") from error


_CHANNEL = replace(YAML, meaning=_channel_meaning)


def addon_resources(context: Context, boot_scripts: Mapping[str, Any]) -> list[Resource]:
    """`boot_scripts` holds the boot script of each group that Karpenter manages."""
    with_roles = service_accounts_with_roles(context) if context.cluster.uses_service_account_roles else []
    files, entries = [], []
    for addon in selected(context, boot_scripts):
        objects = [
            item if addon.verbatim else _finished(context, addon, item, with_roles) for item in addon.objects if item
        ]
        file = _file(addon, objects)
        file = replace(file, outdates=tuple(_outdated_groups(context.cluster, addon)))
        files.append(file)
        entries.append(_entry(addon, objects, file))
    channel = {"kind": "Addons", "metadata": {"name": "bootstrap"}, "spec": {"addons": entries}}
    return [*files, stored_file("addons/bootstrap-channel.yaml", channel, _CHANNEL)]


def _ownership(addon: Addon) -> Json:
    return {NAME_LABEL: addon.name, "app.kubernetes.io/managed-by": "kops"}


def _finished(context: Context, addon: Addon, item: Json, with_roles: list[tuple[str, str]]) -> Json:
    item = _with_labels(item, {**_ownership(addon), **addon.labels})
    if not dig(item, "spec.template.spec.containers"):
        return item
    template = item["spec"]["template"]
    spec = template["spec"]
    if item["kind"] in ("Deployment", "DaemonSet"):
        template = _with_labels(template, {"kops.k8s.io/managed-by": "kops"})
        if (item["metadata"].get("namespace"), account := spec.get("serviceAccountName")) in with_roles:
            spec = with_role(context, spec, account)
    pinned = {
        key: [{**program, "image": context.assets.image(program["image"])} for program in spec[key]]
        for key in ("initContainers", "containers")
        if spec.get(key)
    }
    return {**item, "spec": {**item["spec"], "template": {**template, "spec": {**spec, **pinned}}}}


def _with_labels(item: Json, labels: Json) -> Json:
    meta = without_empty(item["metadata"])
    return {**item, "metadata": {**meta, "labels": {**meta.get("labels", {}), **labels}}}


def _file(addon: Addon, objects: list[Json]) -> Resource:
    location = f"addons/{addon.manifest}"
    if addon.verbatim:
        return stored_file(location, objects, SUPPLIED)
    # Definitions are huge and hold no references, so the search for those is kept away from them.
    definitions = [item for item in objects if is_definition(item)]
    others = [item for item in objects if not is_definition(item)]
    return stored_file(location, Derived(definitions.__add__, others), GENERATED)


def _outdated_groups(cluster: Cluster, addon: Addon) -> list[str]:
    """The groups whose nodes the cluster marks for replacement once the add-on has changed."""
    roles = {"": (), "control-plane": ("ControlPlane",), "all": ("ControlPlane", "APIServer", "Node")}
    return [group.name for group in cluster.groups if group.role in roles[addon.needs_rolling_update]]


def _entry(addon: Addon, objects: list[Json], file: Resource) -> Json:
    return without_empty(
        {
            "name": addon.name,
            "id": addon.id,
            "manifest": addon.manifest,
            "manifestHash": file.ref(TRIMMED_SHA256_HEX),
            "needsRollingUpdate": addon.needs_rolling_update,
            "needsPKI": addon.needs_pki,
            "prune": addon.prune and {"kinds": list(_pruned(addon, objects))},
        }
    ) | {"selector": addon.labels or None}


def _pruned(addon: Addon, objects: list[Json]) -> Iterator[Json]:
    usual = [(group, kind) for group, kinds in _PRUNED_KINDS.items() for kind in kinds.split()]
    selector = ",".join(f"{key}={value}" for key, value in _ownership(addon).items())
    for group, kind in sorted([*usual, *addon.also_prunes]):
        of_kind = [item for item in objects if item["kind"] == kind and item["apiVersion"].rpartition("/")[0] == group]
        namespaces = sorted({item["metadata"]["namespace"] for item in of_kind if "namespace" in item["metadata"]})
        yield without_empty({"group": group, "kind": kind, "labelSelector": selector, "namespaces": namespaces})
