"""The machine type and image of a group that names none."""

from __future__ import annotations

from dataclasses import replace

from .._common.data import Json, without_none
from .._common.errors import Problem, Refused
from .channel import Channel
from .cluster import Cluster, Group
from .lookup import Lookup

MACHINE_FIELDS = ("machineType", "image")


def architecture(machine_type: str | None, lookup: Lookup) -> str:
    found = lookup.machine_type(machine_type.split(",")[0]) if machine_type else None
    return "arm64" if found and "arm64" in found.architectures and "amd64" not in found.architectures else "amd64"


def keeping_machine(group: Group, former: Json, lookup: Lookup) -> Group:
    """Fills in the machine type and the image from an earlier choice, as far as that still fits."""
    kept = {field: former[field] for field in MACHINE_FIELDS if field in former and not group.has(field)}
    types = {group.get("machineType", former.get("machineType")), former.get("machineType")}
    if "image" in kept and len(types) > 1 and len({architecture(name, lookup) for name in types}) > 1:
        del kept["image"]
    return replace(group, spec={**group.spec, **kept})


def with_machine(cluster: Cluster, group: Group, lookup: Lookup, channel: Channel) -> Group:
    machine_type = group.get("machineType") or _default_type(cluster, group, lookup)
    image = group.get("image") or _default_image(cluster, group, architecture(machine_type, lookup), channel)
    return replace(group, spec=without_none({**group.spec, "machineType": machine_type, "image": image}))


def _default_type(cluster: Cluster, group: Group, lookup: Lookup) -> str | None:
    if group.is_karpenter:
        return None
    if cluster.cloud == "gce":
        return "e2-micro" if group.is_bastion else "e2-medium"
    if machine_type := lookup.default_machine_type(cluster, group):
        return machine_type
    message = "None of the usual machine types is on offer in the group's zones. Name one."
    raise Refused([Problem(f"InstanceGroup[{group.name}].spec.machineType", message)])


def _default_image(cluster: Cluster, group: Group, processor: str, channel: Channel) -> str:
    version = cluster.spec["kubernetesVersion"]
    if image := channel.for_cluster(cluster).image(cluster.cloud, version, processor):
        return image
    message = f"The channel {channel.location} has no {processor} image for {version} on {cluster.cloud}. Name one."
    raise Refused([Problem(f"InstanceGroup[{group.name}].spec.image", message)])
