"""Changes to a stored cluster's network and subnets."""

from __future__ import annotations

from copy import deepcopy
from itertools import cycle

from ...._common.data import Json, without_none
from ...._common.errors import Problem, Refused
from ...lookup import Lookup
from ..network import gce_region, ids_by_zone, number_ipv6_ranges, shared_network
from .draft import Draft

PRIVATE_TYPES = ("Private", "DualStack")
_MAIN_TYPES = ("Private", "Public")


def bare_group(draft: Draft, role: str) -> Json:
    """The model for the first group of a role. Those that are reached over IPv4 go to dual-stack subnets, if any."""
    dual_stack = [subnet["name"] for subnet in draft.get("subnets", ()) if subnet.get("type") == "DualStack"]
    subnets = dual_stack if role in ("Master", "Bastion") else []
    return without_none({"role": role, "minSize": 1, "maxSize": 1, "subnets": subnets or None})


def place(draft: Draft, name: str, zones: list[str]) -> None:
    """Moves a group to these zones. It keeps its subnets there, and gets one of the same type in each further zone."""
    group = draft.groups[name]
    if draft.stored.cloud == "gce":
        _check_region(draft, zones)
        group.setdefault("subnets", [subnet["name"] for subnet in draft.subnets_of(name)])
        group["zones"] = zones
        return
    own = draft.subnets_of(name)
    kept = [subnet for subnet in own if subnet.get("zone") in zones]
    further = [zone for zone in zones if zone not in {subnet.get("zone") for subnet in kept}]
    group["subnets"] = [subnet["name"] for subnet in kept] + [_subnet_like(draft, own[0], zone) for zone in further]
    if "zones" in group:
        group["zones"] = zones


def _check_region(draft: Draft, zones: list[str]) -> None:
    region = draft.spec["subnets"][0].get("region")
    for zone in zones:
        if gce_region(zone) != region:
            raise Refused([Problem("zones", f"{zone} is not in the cluster's region; name zones of {region}")])


def _first(draft: Draft, zone: str | None, kind: str | None) -> Json | None:
    subnets: list[Json] = draft.spec["subnets"]
    return next((each for each in subnets if (each.get("zone"), each.get("type")) == (zone, kind)), None)


def _subnet_like(draft: Draft, model: Json, zone: str) -> str:
    """The name of the zone's subnet of the model's type. If there is none, it is added, with its companions."""
    if found := _first(draft, zone, model["type"]):
        return str(found["name"])
    added = _add_subnet(draft, model["type"], zone)
    for kind in (*PRIVATE_TYPES, "Utility") if model["type"] in PRIVATE_TYPES else ():
        if _first(draft, model.get("zone"), kind) and not _first(draft, zone, kind):
            _add_subnet(draft, kind, zone)
    return str(added["name"])


def _add_subnet(draft: Draft, kind: str, zone: str, name: str | None = None) -> Json:
    """It takes over the settings that all subnets of its type share."""
    subnets = draft.spec["subnets"]
    name = name or (zone if kind in _MAIN_TYPES else f"{kind.lower()}-{zone}")
    if any(subnet["name"] == name for subnet in subnets):
        name = f"{kind.lower()}-{name}"
    alike = [subnet for subnet in subnets if subnet.get("type") == kind]
    shared = {
        field: deepcopy(alike[0].get(field))
        for field in ("egress", "additionalRoutes")
        if alike and all(subnet.get(field) == alike[0].get(field) for subnet in alike)
    }
    added = without_none({"name": name, "type": kind, "zone": zone, **shared})
    if any("ipv6CIDR" in subnet for subnet in alike) or (draft.stored.is_ipv6_only and draft.stored.cloud == "aws"):
        number_ipv6_ranges([added], [*subnets, *draft.stored.subnets])
    subnets.append(added)
    return added


def leave_zones(draft: Draft, zones: set[str]) -> None:
    """Removes the subnets of those zones in which no group is left."""
    empty = zones.difference(draft.zones_of(*draft.groups))
    balanced = {subnet.get("name") for subnet in draft.get("api.loadBalancer.subnets", ())}
    if empty:
        subnets = draft.spec["subnets"]
        draft.put("subnets", [each for each in subnets if each.get("zone") not in empty or each["name"] in balanced])


def change_topology(draft: Draft) -> None:
    """Changes the type of the subnets that the control plane and the workers are in."""
    if "topology" not in draft.given:
        return
    to_private = draft.given["topology"] == "private"
    groups = [name for name in draft.usual_groups() if name not in draft.in_role("Bastion")]
    used = {subnet["name"]: subnet for name in groups for subnet in draft.subnets_of(name)}
    zones = {subnet.get("zone") for subnet in used.values()}
    wrong = ("Public",) if to_private else PRIVATE_TYPES
    if not any(subnet.get("type") in wrong for subnet in used.values()):
        return
    # Where all subnets are of one kind, the unused ones go along.
    mains = [subnet for subnet in draft.spec["subnets"] if subnet.get("type") != "Utility"]
    uniform = all(subnet.get("type") in wrong for subnet in mains)
    changing = [each for each in mains if each.get("type") in wrong and (uniform or each["name"] in used)]
    for subnet in changing:
        subnet["type"] = "Private" if to_private else "Public"
        if not to_private and subnet.get("egress") != "External":
            subnet.pop("egress", None)
    if to_private:
        for zone in sorted(filter(None, zones.union(subnet.get("zone") for subnet in changing))):
            if not _first(draft, zone, "Utility"):
                _add_subnet(draft, "Utility", zone)
    elif uniform:
        needed = {subnet["name"] for name in draft.groups for subnet in draft.subnets_of(name)}
        needed.update(subnet.get("name") for subnet in draft.get("api.loadBalancer.subnets", ()))
        draft.put("subnets", [each for each in draft.spec["subnets"] if each in mains or each["name"] in needed])


def change_network(draft: Draft, lookup: Lookup) -> None:
    """Comes after the groups are placed, so that it covers the subnets of new zones."""
    if "network_cidr" in draft.given:
        _change_ranges(draft, *draft.given["network_cidr"])
    for option in ("subnets", "utility_subnets"):
        if option in draft.given:
            _change_ids(draft, option, lookup)
    if "egress" in draft.given:
        subnets = draft.get("subnets", ())
        private, public = ([each for each in subnets if each.get("type") == kind] for kind in _MAIN_TYPES)
        for subnet in private or public:
            subnet["egress"] = draft.given["egress"]


def _change_ranges(draft: Draft, first: str, *further: str) -> None:
    """A new range goes to the subnet of a new zone. If there is none, it adds a subnet for the workers of a zone."""
    known = draft.get("additionalNetworkCIDRs", ())
    draft.put("networkCIDR", first)
    draft.put("additionalNetworkCIDRs", list(further))
    workers = draft.workers()
    zones = draft.given.get("zones") or draft.zones_of(*workers)
    former = {subnet["name"] for subnet in draft.stored.subnets}
    new_subnets = [
        each for each in draft.get("subnets", ()) if each["name"] not in former and each["type"] in _MAIN_TYPES
    ]
    for number, (cidr, zone) in enumerate(zip(further, cycle(zones)), 1):
        if cidr not in known and new_subnets:
            new_subnets.pop(0)["cidr"] = cidr
            continue
        model = next((each for name in workers for each in draft.subnets_of(name) if each.get("zone") == zone), None)
        if cidr in known or model is None:
            continue
        added = _add_subnet(draft, model["type"], zone, f"{zone}-{number}")
        added["cidr"] = cidr
        for name in (name for name in workers if zone in draft.zones_of(name)):
            others = [each["name"] for each in draft.subnets_of(name) if each["name"] not in (zone, added["name"])]
            draft.groups[name]["subnets"] = [*others, added["name"]]


def _change_ids(draft: Draft, option: str, lookup: Lookup) -> None:
    types = _MAIN_TYPES if option == "subnets" else ("Utility", "DualStack")
    subnets = [subnet for subnet in draft.get("subnets", ()) if subnet.get("type") in types]
    known = {subnet.get("id") for subnet in subnets}
    if known.issuperset(draft.given[option]):
        return
    if draft.stored.cloud == "gce":
        subnets[0]["id"] = draft.given[option][0]
        return
    zones = [subnet["zone"] for subnet in subnets if "zone" in subnet]
    choices = without_none({option: draft.given[option], "zones": zones, "network_id": draft.get("networkID")})
    network = shared_network(choices, lookup)
    draft.put("networkID", network.id)
    ids = ids_by_zone(choices, option, network)
    for subnet in subnets:
        if subnet.get("zone") in ids and ids[subnet["zone"]] not in known:
            subnet["id"] = ids[subnet["zone"]]
