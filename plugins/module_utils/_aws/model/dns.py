"""The cluster's Route53 zone and records."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import Problem, Refused
from ..._model.dns import PLACEHOLDER_TTL, placeholder_values, placeholders, plain
from ..._plan.resource import Resource
from ..._plan.values import Ref
from ..._spec.cluster import Cluster
from .load_balancers import balancer_output
from .network import vpc_id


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

    aliases = {
        cluster.get("masterPublicName") if cluster.has("api.loadBalancer") else None: "api",
        cluster.api_internal_name if cluster.get("api.loadBalancer.useForInternalApi") else None: "api",
        bastion_name: "bastion",
    }
    for name, balancer in aliases.items():
        if name:
            yield from _aliases(cluster, zone.ref(), name, balancer)
    for name, record_type in placeholders(cluster):
        if name not in aliases:
            settings = {"zone": zone.ref(), "value": placeholder_values(cluster)[record_type], "ttl": PLACEHOLDER_TTL}
            yield Resource("dns-record", f"{name} {record_type}", {"alias": None}, settings)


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
