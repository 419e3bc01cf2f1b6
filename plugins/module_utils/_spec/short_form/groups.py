"""The short form's instance groups, and the etcd members on its control plane."""

from __future__ import annotations

from os.path import commonprefix

from ..._common.data import Json
from ..flags import FeatureFlags
from .network import all_zones, gce_region, main_subnets

CONTROL_PLANE = "control-plane-"
GROUP_LABEL = "kops.k8s.io/instancegroup"
# The field that an option such as node_volume_size stands for, by the end of its name.
MACHINE_OPTIONS = {
    "image": "image",
    "volume_size": "rootVolumeSize",
    "volume_type": "rootVolumeType",
    "security_groups": "additionalSecurityGroups",
    "tenancy": "tenancy",
}


def group_specs(choices: Json, flags: FeatureFlags) -> dict[str, Json]:
    """By name. Machine types and images are there only if the task names them."""
    groups = _control_plane(choices) | _workers(choices, flags) | _api_servers(choices) | _bastions(choices)
    return {
        name: {
            **spec,
            "image": spec.get("image") or choices.get("image"),
            "associatePublicIp": choices.get("associate_public_ip"),
            "nodeLabels": {GROUP_LABEL: name},
        }
        for name, spec in groups.items()
    }


def _machine(choices: Json, prefix: str) -> Json:
    sizes = choices.get(f"{prefix}_size", [])
    return {
        "machineType": next(iter(sizes), None),
        "mixedInstancesPolicy": {"instances": sizes} if len(sizes) > 1 else None,
        **{field: choices.get(f"{prefix}_{suffix}") for suffix, field in MACHINE_OPTIONS.items()},
    }


def _subnets_in(choices: Json, zone: str) -> list[str]:
    if choices["cloud"] == "gce":
        return [gce_region(zone)]
    return [subnet["name"] for subnet in main_subnets(choices) if subnet["zone"] == zone]


def _placed(choices: Json, role: str, size: int, zones: list[str], subnets: list[str]) -> Json:
    zonal = zones if choices["cloud"] == "gce" else None
    return {"role": role, "minSize": size, "maxSize": size, "subnets": subnets, "zones": zonal}


def spread(total: int, zones: list[str]) -> dict[str, int]:
    share, remainder = divmod(total, len(zones))
    return {zone: share + (index < remainder) for index, zone in enumerate(zones)}


def _control_plane(choices: Json) -> dict[str, Json]:
    zones = choices.get("control_plane_zones") or choices["zones"]
    total = choices.get("control_plane_count") or len(choices.get("control_plane_zones", ())) or 1
    prefix = "dualstack-" if choices.get("ipv6") and choices["topology"] == "private" else ""
    groups = {}
    for index in range(total):
        turn, position = divmod(index, len(zones))
        zone = zones[position]
        name = CONTROL_PLANE + (f"{zone}-{turn + 1}" if total > len(zones) else zone)
        subnet = prefix + _subnets_in(choices, zone)[0]
        groups[name] = _placed(choices, "Master", 1, [zone], [subnet]) | _machine(choices, "control_plane")
    return groups


def _workers(choices: Json, flags: FeatureFlags) -> dict[str, Json]:
    machine, zones = _machine(choices, "node"), choices["zones"]
    if choices.get("instance_manager") == "karpenter":
        return {
            "nodes": {**machine, "role": "Node", "manager": "Karpenter", "minSize": choices.get("node_count") or None}
        }
    # Where a zone has subnets from further network ranges, its first one is left to the control plane.
    further = {zone: _subnets_in(choices, zone)[1:] for zone in zones}
    if flags.enabled("AWSSingleNodesInstanceGroup") and choices["cloud"] == "aws" and not choices.get("subnets"):
        subnets = [name for names in further.values() for name in names]
        return {"nodes": _placed(choices, "Node", choices.get("node_count", 1), zones, subnets) | machine}
    return {
        f"nodes-{zone}": _placed(choices, "Node", size, [zone], further[zone] or _subnets_in(choices, zone)) | machine
        for zone, size in spread(choices.get("node_count", len(zones)), zones).items()
    }


def _api_servers(choices: Json) -> dict[str, Json]:
    if not choices.get("api_server_count"):
        return {}
    return {
        f"apiserver-{zone}": _placed(choices, "APIServer", size, [zone], _subnets_in(choices, zone))
        for zone, size in spread(choices["api_server_count"], choices["zones"]).items()
    }


def _bastions(choices: Json) -> dict[str, Json]:
    if not choices.get("bastion"):
        return {}
    prefix = "dualstack-" if choices.get("ipv6") else ""
    subnets = [prefix + subnet["name"] for subnet in main_subnets(choices)]
    return {"bastions": _placed(choices, "Bastion", 1, all_zones(choices), subnets) | _machine(choices, "bastion")}


def etcd_clusters(choices: Json) -> list[Json]:
    names = choices.get("etcd_clusters") or ["main", "events"]
    if choices["networking"] == "cilium-etcd" and "cilium" not in names:
        names = [*names, "cilium"]
    volume = {
        "encryptedVolume": choices.get("encrypt_etcd_storage", choices["cloud"] == "aws") or None,
        "volumeType": choices.get("etcd_storage_type"),
    }
    by_group = member_names(list(_control_plane(choices)))
    members = [{"name": member, "instanceGroup": group, **volume} for group, member in by_group.items()]
    return [etcd_cluster(name, members) for name in names]


def etcd_cluster(name: str, members: list[Json]) -> Json:
    cpu = "200m" if name == "main" else "100m"
    return {"name": name, "cpuRequest": cpu, "memoryRequest": "100Mi", "etcdMembers": members}


def member_names(groups: list[str]) -> dict[str, str]:
    """By group: the end of its name that sets it apart."""
    shared = min(len(commonprefix(groups)), len(groups[0]) - 1)  # noqa: RUF071 (these are not paths)
    return {group: f"etcd-{group[shared:]}" if group[shared:][:1].isdigit() else group[shared:] for group in groups}
