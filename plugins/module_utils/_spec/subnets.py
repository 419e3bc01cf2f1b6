"""Address ranges for the subnets that name none. A subnet keeps the range that it was once given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import islice

from .._common.data import Json
from .._common.errors import Problem, Refused, refuse
from .._common.log import log
from .cluster import Cluster, Group
from .lookup import ExistingNetwork, Lookup
from .validation import formats

Range = IPv4Network | IPv6Network  # pylint: disable=unsupported-binary-operation

_GCE_NETWORK = IPv4Network("10.0.0.0/8")
# A network is cut into at most eight blocks, and the utility subnets share one of them in eighths.
_EIGHTHS = 3


def parse_range(cidr: str, path: str) -> Range:
    try:
        return ip_network(cidr, strict=False)
    except ValueError:
        cause = f"{cidr!r} is not a CIDR" if cidr else "is missing"
        raise Refused([Problem(path, f"{cause}; write it like 172.20.0.0/16")]) from None


def existing_network(network_id: str, lookup: Lookup) -> ExistingNetwork:
    network = lookup.network(network_id)
    if network is None:
        remedy = "Check the ID and the region, or give networkCIDR and each subnet's cidr."
        raise Refused([Problem("spec.networkID", f"The network {network_id} was not found. {remedy}")])
    return network


def uses_alias_ranges(cluster: Cluster) -> bool:
    """Whether pods and services live in secondary ranges of a GCE subnetwork."""
    return cluster.cloud == "gce" and (cluster.has("networking.gce") or cluster.has("networking.kindnet"))


def subnet_names(cluster: Cluster, group: Group) -> list[str]:
    """Those that the group names, or else all that suit it."""
    if group.has("subnets"):
        return list(group.spec["subnets"])
    usable = [subnet for subnet in cluster.subnets if subnet.get("type") != "Utility"]
    # The load balancer reaches API servers over IPv4. Other groups leave the dual-stack subnets to them.
    avoided = "Private" if group.role == "APIServer" and cluster.is_ipv6_only else "DualStack"
    return [subnet["name"] for subnet in [subnet for subnet in usable if subnet.get("type") != avoided] or usable]


def subnet_ranges(cluster: Cluster, stored: Cluster | None, lookup: Lookup) -> Json:
    """The fields to set in the spec."""
    ranges = [cluster.get("networkCIDR"), *(subnet.get("cidr") for subnet in cluster.subnets)]
    named = cluster.subnets and all("name" in subnet for subnet in cluster.subnets)
    if not named or not all(map(formats.network, filter(None, ranges))):
        # Validation reports that, along with all else.
        return {}
    if uses_alias_ranges(cluster):
        return _alias_ranges(cluster, stored, lookup)
    former = {subnet["name"]: subnet for subnet in stored.subnets if "cidr" in subnet} if stored else {}
    subnets = [dict(subnet) for subnet in cluster.subnets]
    for subnet in filter(_lacks_range, subnets):
        if subnet["name"] in former and former[subnet["name"]].get("id") == subnet.get("id"):
            subnet["cidr"] = former[subnet["name"]]["cidr"]
    if cluster.cloud == "gce":
        if lacking := [subnet for subnet in filter(_lacks_range, subnets) if "id" not in subnet]:
            taken = _ranges([*subnets, *former.values()]) + _in_use(cluster, lookup)
            for subnet in lacking:
                subnet["cidr"] = _take_on_gce(20, taken)
    elif cluster.cloud in ("aws", "openstack", "azure"):
        if cluster.shares_network and any(map(_lacks_range, subnets)):
            refuse(_read_shared(subnets, existing_network(cluster.spec["networkID"], lookup)))
        if any(map(_lacks_range, subnets)):
            _divide(parse_range(cluster.get("networkCIDR", ""), "spec.networkCIDR"), subnets, _ranges(former.values()))
    return {"subnets": subnets}


def _lacks_range(subnet: Json) -> bool:
    return "cidr" not in subnet and not ("ipv6CIDR" in subnet and subnet.get("type") == "Private")


def _ranges(subnets: Iterable[Json]) -> list[Range]:
    return [parse_range(each["cidr"], f"spec.subnets[{each['name']}].cidr") for each in subnets if "cidr" in each]


def _free(candidates: Iterable[Range], taken: list[Range]) -> Iterator[Range]:
    return (candidate for candidate in candidates if not any(other.overlaps(candidate) for other in taken))


def _take(candidates: Iterable[Range], taken: list[Range], path: str) -> str:
    chosen = next(_free(candidates, taken), None)
    if chosen is None:
        remedy = "Give the subnet a cidr, if need be from a new entry in additionalNetworkCIDRs."
        raise Refused([Problem(path, f"The network has no free range of the usual size left. {remedy}")])
    taken.append(chosen)
    return str(chosen)


def _read_shared(subnets: list[Json], network: ExistingNetwork) -> Iterator[Problem]:
    """Copies the ranges of subnets that exist already, and yields where the spec contradicts them."""
    existing = {subnet.id: subnet for subnet in network.subnets}
    for index, subnet in enumerate(subnets):
        if "id" not in subnet:
            continue
        path, found = f"spec.subnets[{index}]", existing.get(subnet["id"])
        if found is None:
            yield Problem(f"{path}.id", f"{subnet['id']} is not in {network.id}. Name a subnet of that network.")
            continue
        if found.cidr and subnet.setdefault("cidr", found.cidr) != found.cidr:
            yield Problem(f"{path}.cidr", f"{found.id} has the range {found.cidr}. Write that, or leave it out.")
        if found.zone and subnet.get("zone") != found.zone:
            yield Problem(f"{path}.zone", f"{found.id} is in {found.zone}. Write that zone.")


def _divide(network: Range, subnets: list[Json], former: list[Range]) -> None:
    inside = [subnet for subnet in subnets if all(network.overlaps(cidr) for cidr in _ranges([subnet]))]
    inside.sort(key=lambda subnet: subnet.get("zone", ""))
    utility = [subnet for subnet in inside if subnet.get("type") == "Utility"]
    main = [subnet for subnet in inside if subnet.get("type") != "Utility"]
    prefix = network.prefixlen + min((len(main) + bool(utility) - 1).bit_length(), _EIGHTHS)
    taken = _ranges(inside) + former
    blocks = list(_free(_parts(network, prefix), taken))
    # In a new cluster the utility subnets claim the first free block. Later ones join those that are there.
    utility_space = [network] if former else blocks[:1]
    if utility and not former:
        blocks = blocks[1:]
    utility_ranges = [part for space in utility_space for part in _parts(space, prefix + _EIGHTHS)]
    for kind, candidates in ((utility, utility_ranges), (main, blocks)):
        for subnet in filter(_lacks_range, kind):
            subnet["cidr"] = _take(candidates, taken, f"spec.subnets[{subnets.index(subnet)}].cidr")


def _parts(space: Range, prefix: int) -> Iterable[Range]:
    return space.subnets(new_prefix=prefix) if prefix <= space.max_prefixlen else ()


def _in_use(cluster: Cluster, lookup: Lookup) -> list[Range]:
    return [ip_network(cidr) for cidr in lookup.ranges_in_use(cluster)]


def _take_on_gce(prefix: int, taken: list[Range]) -> str:
    # kOps never hands out the first range of a size.
    return _take(islice(_parts(_GCE_NETWORK, prefix), 1, None), taken, "spec.subnets")


def _alias_settings(cluster: Cluster) -> list[str | None]:
    return [cluster.get("podCIDR"), cluster.get("serviceClusterIPRange"), cluster.subnets[0].get("cidr")]


def _alias_ranges(cluster: Cluster, stored: Cluster | None, lookup: Lookup) -> Json:
    """As in kOps, the ranges of pods, services and nodes are either all given or all chosen."""
    if len(cluster.subnets) != 1:
        raise Refused([Problem("spec.subnets", "With gce or kindnet networking on GCE, list exactly one subnet.")])
    given = _alias_settings(cluster)
    if all(given):
        return {}
    if stored and stored.subnets and all(chosen := _alias_settings(stored)):
        non_masquerade = stored.get("nonMasqueradeCIDR", str(_GCE_NETWORK))
    else:
        taken = _in_use(cluster, lookup)
        chosen, non_masquerade = [_take_on_gce(prefix, taken) for prefix in (14, 16, 19)], str(_GCE_NETWORK)
    if any(wish not in (None, choice) for wish, choice in zip(given, chosen, strict=True)):
        log.warning(
            "podCIDR, serviceClusterIPRange and the subnet's cidr count only when all three are set. "
            "Using %s, %s and %s.",
            *chosen,
        )
    pods, services, nodes = chosen
    return {
        "podCIDR": pods,
        "serviceClusterIPRange": services,
        "nonMasqueradeCIDR": non_masquerade,
        "subnets": [{**cluster.subnets[0], "cidr": nodes}],
    }
