"""Changes that cut nodes or pods off."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._plan.risks import Hazard, Risk
from ..._spec.cluster import Cluster, Group
from ..._spec.subnets import subnet_names
from ..access import Access
from .transition import Transition

_ROUTER = "cloudConfig.openstack.router"


def subnet_type_changed(move: Transition) -> Iterator[Risk]:
    former = _subnets(move.before)
    for name, subnet in _subnets(move.after).items():
        if name in former and _type(former[name]) != _type(subnet):
            yield Risk(
                Hazard.SUBNET_TYPE_CHANGED,
                f"spec.subnets[{name}].type",
                f"It changes from {_type(former[name])} to {_type(subnet)}, which reroutes what runs there. "
                "Put it back, or add a subnet under a new name and move the groups to that.",
            )


def egress_removed(move: Transition) -> Iterator[Risk]:
    """The plan must touch a route, so naming the gateway that is already in use is no risk, and nor is mending."""
    plan = move.situation.plan
    if not any(change.action != "create" and plan.kinds[change.key.kind].routes_traffic for change in plan.changes):
        return
    rerouted = [subnet for subnet in move.before.subnets if _loses_way_out(move, subnet)]
    for name, groups in _users(move, rerouted).items():
        yield Risk(
            Hazard.EGRESS_REMOVED,
            f"spec.subnets[{name}]",
            f"The instances of {', '.join(groups)} lose the way out that they use now. Keep the subnet and its "
            "egress until they have moved, or leave its routes to somebody else with egress: External.",
        )


def _loses_way_out(move: Transition, old: Json) -> bool:
    new = _subnets(move.after).get(old.get("name", ""))
    if new is None:
        return True
    if new.get("egress") == "External" or (new.get("id") and not old.get("id")):  # handed over
        return False
    loses_router = move.before.has(f"{_ROUTER}.externalNetwork") and not move.after.has(f"{_ROUTER}.externalNetwork")
    return loses_router or any(old.get(field) != new.get(field) for field in ("egress", "publicIP"))


def _users(move: Transition, subnets: list[Json]) -> dict[str, list[str]]:
    """By subnet, the groups with an instance there that the plan does not end. Only here is the cloud asked."""
    if not subnets:
        return {}
    situation = move.situation
    access = Access(situation.workspace, situation.folder, situation.after)
    listed = access.fleet.groups() if situation.workspace.cloud(situation.after) else None
    ending = {each["id"] for each in situation.drained}

    def runs_in(group: Group, subnet: Json) -> bool:
        if subnet.get("name") not in subnet_names(move.before, group):
            return False
        if listed is None:
            return True
        instances = listed[group.name].instances if group.name in listed else ()
        zones = {each.zone for each in instances if each.state != "terminating" and each.id not in ending}
        # Only a group with several subnets needs the zone to tell where an instance is.
        is_spread = len(subnet_names(move.before, group)) > 1 and "zone" in subnet
        return subnet["zone"] in zones if is_spread else bool(zones)

    groups = [former for former, _group in move.lasting_groups()]
    users = {subnet["name"]: [group.name for group in groups if runs_in(group, subnet)] for subnet in subnets}
    return {name: names for name, names in users.items() if names}


def public_address_dropped(move: Transition) -> Iterator[Risk]:
    """In a public subnet, an instance's own address is its way out, unless there is a router, a proxy or IPv6."""
    after = move.after
    if after.has(_ROUTER) or after.has("egressProxy") or after.is_ipv6_only:
        return
    for former, group in move.lasting_groups():
        stranded = [each for each in public_subnets(after, group) if not (each.get("egress") or each.get("id"))]
        was_public = has_public_addresses(move.before, former)
        if stranded and was_public and not group.is_bastion and not has_public_addresses(after, group):
            yield Risk(
                Hazard.EGRESS_REMOVED,
                f"InstanceGroup[{group.name}].spec.associatePublicIp",
                f"The public subnet {stranded[0]['name']} has no address translation, so new instances cannot "
                "download what they boot from. Move the group to a private subnet instead.",
            )


def public_subnets(cluster: Cluster, group: Group) -> list[Json]:
    own = subnet_names(cluster, group)
    return [each for name, each in _subnets(cluster).items() if name in own and _type(each) in ("Public", "Utility")]


def has_public_addresses(cluster: Cluster, group: Group) -> bool:
    return bool(public_subnets(cluster, group) and group.get("associatePublicIp", True))


def _subnets(cluster: Cluster) -> dict[str, Json]:
    return {subnet.get("name", ""): subnet for subnet in cluster.subnets}


def _type(subnet: Json) -> str:
    return str(subnet.get("type") or "Public")


def pod_network_switched(move: Transition) -> Iterator[Risk]:
    old, new = _pod_network(move.before), _pod_network(move.after)
    # Another network has other settings, so only its name is reported.
    fields = ["networking"] if old["networking"] != new["networking"] else list(old)
    for field in fields:
        if old[field] and new[field] and old[field] != new[field]:
            yield Risk(
                Hazard.POD_NETWORK_SWITCHED,
                f"spec.{field}",
                f"The pod network changes from {old[field]} to {new[field]}, so pods on old and new nodes cannot "
                "reach each other. Put it back, or move the workloads to a new cluster.",
            )


def _pod_network(cluster: Cluster) -> Json:
    """The settings on which all nodes must agree, with kOps's defaults."""
    name = next(iter(cluster.get("networking") or ()), "kubenet")
    is_native = cluster.is_ipv6_only or cluster.get("networking.cilium.ipam") == "eni"
    defaults = {
        "cilium": {"ipam": "kubernetes", "tunnel": "disabled" if is_native else "vxlan"},
        "calico": {"encapsulationMode": "none" if cluster.is_ipv6_only else "ipip"},
        "flannel": {"backend": "udp"},
    }
    settings = {f"networking.{name}.{key}": default for key, default in defaults.get(name, {}).items()}
    chosen = {path: cluster.get(path) or default for path, default in settings.items()}
    return {"networking": name, "podCIDR": cluster.get("podCIDR"), **chosen}
