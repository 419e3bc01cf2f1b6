"""The cluster's Route53 zone and records."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import Problem, Refused
from ..._plan.resource import Resource
from ..._plan.values import Ref
from ..._spec.cluster import Cluster
from .load_balancers import balancer_output
from .network import vpc_id

_PLACEHOLDER_TTL = 10


def placeholder_values(cluster: Cluster) -> dict[str, str]:
    """By type. Nodes that ask too early would cache "no such name" for minutes, so a dummy answers until then."""
    owner = f'"heritage=external-dns,external-dns/owner=kops-{cluster.name}"'
    return {"A": "203.0.113.123", "AAAA": "fd00:dead:add::", "TXT": owner}


def plain(name: str) -> str:
    return name.lower().rstrip(".")


def public_names(cluster: Cluster) -> set[str]:
    """The names that the spec chooses."""
    names = [cluster.get("masterPublicName"), cluster.get("topology.bastion.bastionPublicName")]
    return {plain(name) for name in names if name}


def dns_resources(cluster: Cluster) -> Iterator[Resource]:
    bastion_name = cluster.get("topology.bastion.bastionPublicName") if cluster.groups_in_role("Bastion") else None
    if not cluster.publishes_dns_records:
        if bastion_name:
            message = "the cluster has no DNS zone to hold this name; remove it"
            raise Refused([Problem("spec.topology.bastion.bastionPublicName", message)])
        return
    zone = _zone(cluster)
    yield zone
    if cluster.dns == "Private":
        yield Resource("dns-zone-association", cluster.name, {"vpc": vpc_id(cluster)}, {"zone": zone.ref()})

    public_name = cluster.get("masterPublicName")
    internal_type = "AAAA" if cluster.is_ipv6_only else "A"
    if public_name and cluster.has("api.loadBalancer"):
        yield from _aliases(cluster, zone.ref(), public_name, "api")
    elif public_name:
        yield from _placeholders(cluster, zone.ref(), public_name, {"A", internal_type})
    if cluster.get("api.loadBalancer.useForInternalApi"):
        yield from _aliases(cluster, zone.ref(), cluster.api_internal_name, "api")
    elif public_name != cluster.api_internal_name:
        yield from _placeholders(cluster, zone.ref(), cluster.api_internal_name, {internal_type})
    yield from _placeholders(cluster, zone.ref(), f"kops-controller.internal.{cluster.name}", {internal_type})
    if bastion_name:
        yield from _aliases(cluster, zone.ref(), bastion_name, "bastion")


def zone_name(cluster: Cluster) -> str:
    """What the plan calls the zone, whether the spec gives its name, its ID or neither."""
    return f"of {cluster.name}"


def _zone(cluster: Cluster) -> Resource:
    """Only a private zone that is given by name can be made. A public one needs a delegation first."""
    given = cluster.get("dnsZone", "")
    if cluster.dns == "Private" and "." in given:
        return Resource("dns-zone", zone_name(cluster), {"domain": plain(given)}, {"vpc": vpc_id(cluster)})
    return Resource("dns-zone", zone_name(cluster), shared=True)


def _aliases(cluster: Cluster, zone: Ref, name: str, balancer: str) -> Iterator[Resource]:
    fields = {"alias": balancer_output(cluster, balancer, "dns_name")}
    settings = {"zone": zone, "alias_zone": balancer_output(cluster, balancer, "hosted_zone")}
    for record_type in ("A", "AAAA"):
        yield Resource("dns-record", f"{plain(name)} {record_type}", fields, settings)


def _placeholders(cluster: Cluster, zone: Ref, name: str, types: set[str]) -> Iterator[Resource]:
    records = [(plain(name), record_type) for record_type in sorted(types)]
    if cluster.get("externalDns.provider") == "external-dns":
        # external-dns changes only the records that a TXT record gives to it.
        records += [(f"aaaa-{name}" if record_type == "AAAA" else name, "TXT") for name, record_type in records]
    for owner, record_type in records:
        settings = {"zone": zone, "value": placeholder_values(cluster)[record_type], "ttl": _PLACEHOLDER_TTL}
        yield Resource("dns-record", f"{owner} {record_type}", {"alias": None}, settings)
