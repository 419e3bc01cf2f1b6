"""The short form's network and subnets."""

from __future__ import annotations

from itertools import count, cycle

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..lookup import ExistingNetwork, Lookup
from ..subnets import existing_network


def all_zones(choices: Json) -> list[str]:
    return sorted({*choices["zones"], *choices.get("control_plane_zones", ())})


def gce_region(zone: str) -> str:
    if zone.count("-") < 2:
        raise Refused([Problem("zones", f"{zone} is not a Google Cloud zone; write it like us-central1-a")])
    return "-".join(zone.split("-")[:2])


def main_subnets(choices: Json) -> list[Json]:
    """Those that the instances live in: one for each zone, then one for each further network range."""
    kind = choices["topology"].title()
    if choices["cloud"] == "gce":
        regions = dict.fromkeys(map(gce_region, all_zones(choices)))
        existing = next(iter(choices.get("subnets", ())), None)
        return [{"name": region, "region": region, "type": kind, "id": existing} for region in regions]
    further = enumerate(zip(choices.get("network_cidr", ())[1:], cycle(choices["zones"])), 1)
    subnets = [
        *({"name": zone, "zone": zone} for zone in all_zones(choices)),
        *({"name": f"{zone}-{number}", "zone": zone, "cidr": cidr} for number, (cidr, zone) in further),
    ]
    return [{**subnet, "type": kind, "egress": choices.get("egress")} for subnet in subnets]


def network_fields(choices: Json, lookup: Lookup) -> Json:
    ranges = choices.get("network_cidr", [])
    fields = {
        "networkID": choices.get("network_id"),
        "networkCIDR": next(iter(ranges), None),
        "additionalNetworkCIDRs": ranges[1:],
        "nonMasqueradeCIDR": "::/0" if choices.get("ipv6") else None,
        "DisableSubnetTags": choices.get("disable_subnet_tags") or None,
    }
    subnets = main_subnets(choices)
    if choices["cloud"] == "gce":
        return {**fields, "subnets": subnets + _companions(choices, subnets)}
    companions = _companions(choices, subnets)
    if choices.get("subnets") or choices.get("utility_subnets"):
        network = shared_network(choices, lookup)
        fields["networkID"] = network.id
        for option, wanting in (("subnets", subnets), ("utility_subnets", companions)):
            ids = ids_by_zone(choices, option, network)
            for subnet in wanting:
                subnet["id"] = ids.get(subnet["zone"])
    if choices.get("ipv6") and choices["cloud"] == "aws":
        number_ipv6_ranges(subnets + companions, [])
    return {**fields, "subnets": subnets + companions}


def _companions(choices: Json, subnets: list[Json]) -> list[Json]:
    """What private subnets need beside them: room for IPv4 hosts, and for gateways and load balancers."""
    if choices["topology"] != "private":
        return []
    wanted = {"DualStack": choices.get("ipv6"), "Utility": choices["cloud"] != "gce"}
    return [
        {"name": f"{kind.lower()}-{each['name']}", "type": kind, "zone": each.get("zone"), "region": each.get("region")}
        for kind in wanted
        if wanted[kind]
        for each in subnets
    ]


def shared_network(choices: Json, lookup: Lookup) -> ExistingNetwork:
    if "network_id" in choices:
        return existing_network(choices["network_id"], lookup)
    option = "subnets" if choices.get("subnets") else "utility_subnets"
    network = lookup.network_of_subnet(choices[option][0])
    if network is None:
        raise Refused([Problem(option, f"{choices[option][0]} was not found; check the ID and the zones")])
    return network


def ids_by_zone(choices: Json, option: str, network: ExistingNetwork) -> dict[str, str]:
    zones = all_zones(choices)
    zone_of = {subnet.id: subnet.zone for subnet in network.subnets}
    ids: dict[str, str] = {}
    for subnet_id, zone_in_turn in zip(choices.get(option, ()), cycle(zones)):
        if subnet_id not in zone_of:
            raise Refused([Problem(option, f"{subnet_id} is not in {network.id}; name a subnet of that network")])
        # An OpenStack subnet has no zone of its own.
        zone = zone_of[subnet_id] or zone_in_turn
        if zone not in zones:
            raise Refused([Problem(option, f"{subnet_id} is in {zone}; add that to zones, or remove the subnet")])
        if ids.setdefault(zone, subnet_id) != subnet_id:
            raise Refused([Problem(option, f"{ids[zone]} and {subnet_id} are both in {zone}; keep one")])
    return ids


def number_ipv6_ranges(subnets: list[Json], others: list[Json]) -> None:
    """`/64#n` is the nth /64 of the VPC's block. Each of `subnets` gets one that none of the `others` has."""
    taken = {subnet.get("ipv6CIDR") for subnet in others}
    unused = (cidr for cidr in map("/64#{:x}".format, count()) if cidr not in taken)
    for subnet in subnets:
        subnet["ipv6CIDR"] = next(unused)
