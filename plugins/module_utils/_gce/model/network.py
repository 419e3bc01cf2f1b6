"""The network, its subnetworks with their alias ranges, and NAT for the private ones."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_none
from ..._model.gce_names import suffixed
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._spec.cluster import Cluster
from ..._spec.subnets import uses_alias_ranges
from ..place import Place

# By the stem of the range's name.
ALIAS_RANGES = {"pods": "podCIDR", "services": "serviceClusterIPRange"}


def network_key(cluster: Cluster) -> Key:
    return Key("network", Place.of(cluster).network_name)


def subnet_key(cluster: Cluster, subnet: Json) -> Key:
    return Key("subnetwork", subnet.get("id") or suffixed(cluster, subnet["name"]))


def subnet_link(cluster: Cluster, subnet: Json) -> str:
    return Place.of(cluster).link("subnetworks", subnet_key(cluster, subnet).name)


def alias_range_key(subnet_name: str, range_name: str) -> Key:
    return Key("alias-range", f"{range_name} in {subnet_name}")


def stack_type(cluster: Cluster) -> str:
    """Instances keep an IPv4 address even where pods have none."""
    return "IPV4_IPV6" if cluster.is_ipv6_only else "IPV4_ONLY"


def network_resources(cluster: Cluster) -> Iterator[Resource]:
    shared = cluster.shares_network
    yield Resource(*network_key(cluster), {} if shared else {"autoCreateSubnetworks": False}, shared=shared)
    for subnet in cluster.subnets:
        yield from _subnetwork(cluster, subnet)
    yield from _router(cluster)


def _subnetwork(cluster: Cluster, subnet: Json) -> Iterator[Resource]:
    key, shared = subnet_key(cluster, subnet), bool(subnet.get("id"))
    ranges = [
        {"rangeName": suffixed(cluster, stem), "ipCidrRange": cluster.spec[field]}
        for stem, field in (ALIAS_RANGES.items() if uses_alias_ranges(cluster) else ())
    ]
    fields = {
        "network": Place.of(cluster).network,
        "ipCidrRange": subnet.get("cidr"),
        # Its owner may need IPv6 although the cluster does not.
        "stackType": None if shared and not cluster.is_ipv6_only else stack_type(cluster),
        "ipv6AccessType": "EXTERNAL" if cluster.is_ipv6_only else None,
        "secondaryIpRanges": None if shared else ranges,
    }
    yield Resource(*key, without_none(fields), after=(network_key(cluster),), shared=shared)
    # In somebody else's subnetwork, only these are the cluster's.
    for block in ranges if shared else ():
        settings = {"subnetwork": subnet_link(cluster, subnet)}
        yield Resource(*alias_range_key(key.name, block["rangeName"]), block, settings, after=(key,))


def _router(cluster: Cluster) -> Iterator[Resource]:
    subnets = [
        subnet
        for subnet in cluster.subnets
        if subnet.get("type") in ("Private", "DualStack")
        and not subnet.get("id")
        and subnet.get("egress") != "External"
    ]
    if subnets:
        name = suffixed(cluster, "nat")
        nat = {
            "name": name,
            "natIpAllocateOption": "AUTO_ONLY",
            "sourceSubnetworkIpRangesToNat": "LIST_OF_SUBNETWORKS",
            "subnetworks": [
                {"name": subnet_link(cluster, subnet), "sourceIpRangesToNat": ["ALL_IP_RANGES"]} for subnet in subnets
            ],
        }
        after = tuple(subnet_key(cluster, subnet) for subnet in subnets)
        yield Resource("router", name, {"network": Place.of(cluster).network, "nats": [nat]}, after=after)
