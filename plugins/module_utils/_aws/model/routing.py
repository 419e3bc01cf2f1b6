"""How traffic leaves the subnets: gateways, route tables and routes."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._plan.resource import Resource
from ..._plan.values import Key, Ref
from ..._spec.cluster import Cluster
from ..tags import cluster_tags
from .network import PUBLIC_TYPES, subnet_ref, tags_on_shared, vpc_id

ROLE_TAG = "kubernetes.io/kops/role"
NAT_GATEWAY_TAG = "AssociatedNatgateway"
ANY_IPV4, ANY_IPV6 = "0.0.0.0/0", "::/0"
_NAT64 = "64:ff9b::/96"


def route_table_name(cluster: Cluster, role: str) -> str:
    return cluster.name if role == "public" else f"{role}.{cluster.name}"


def canonical(cidr: str) -> str:
    """As AWS stores a range. The ID of a prefix list stays as it is."""
    return str(ipaddress.ip_network(cidr, strict=False)) if "/" in cidr else cidr


def routing_resources(cluster: Cluster) -> Iterator[Resource]:
    routed = [subnet for subnet in cluster.subnets if subnet.get("egress") != "External"]
    if not routed:
        return
    internet = _gateway(cluster, "internet-gateway")
    yield internet
    if any(not subnet.get("id") for subnet in cluster.subnets):
        yield from _table(cluster, "public", {ANY_IPV4: internet.ref(), ANY_IPV6: internet.ref()})
    if cluster.is_ipv6_only and any(subnet["type"] not in PUBLIC_TYPES for subnet in routed):
        yield _gateway(cluster, "egress-only-gateway")

    translated = defaultdict(list)
    for subnet in routed:
        if not subnet.get("id"):
            role, ref = table_role(cluster, subnet), subnet_ref(cluster, subnet)
            table = Ref("route-table", route_table_name(cluster, role))
            yield Resource("route-table-association", ref.name, {"route_table": table}, {"subnet": ref})
            if role != "public":
                translated[subnet["zone"]].append(subnet)
    for zone, subnets in translated.items():
        yield from _Zone(cluster, zone, subnets).resources()


def _gateway(cluster: Cluster, kind: str) -> Resource:
    if cluster.shares_network:
        return Resource(kind, cluster.name, shared=True)
    return Resource(kind, cluster.name, {"vpc": vpc_id(cluster), "tags": cluster_tags(cluster, cluster.name)})


def table_role(cluster: Cluster, subnet: Json) -> str:
    if subnet.get("type", "Public") not in PUBLIC_TYPES:
        return f"private-{subnet['zone']}"
    # IPv6 nodes reach IPv4 through their zone's NAT gateway, even from a public subnet.
    needs_nat64 = cluster.is_ipv6_only and subnet.get("type") == "Public" and subnet.get("ipv6CIDR")
    return f"public-{subnet['zone']}" if needs_nat64 else "public"


def _table(cluster: Cluster, role: str, routes: Mapping[str, Ref | str]) -> Iterator[Resource]:
    name = route_table_name(cluster, role)
    tags = cluster_tags(cluster, name) | {ROLE_TAG: role}
    table = Resource("route-table", name, {"vpc": vpc_id(cluster), "tags": tags})
    yield table
    for destination, target in routes.items():
        settings = {"route_table": table.ref(), "destination": destination}
        yield Resource("route", f"{name} {destination}", {"target": target}, settings)


class _Zone:
    """The subnets of one zone that need address translation. They share one way out."""

    def __init__(self, cluster: Cluster, zone: str, subnets: list[Json]) -> None:
        self.cluster = cluster
        self.zone = zone
        self.subnets = subnets
        self.name = f"{zone}.{cluster.name}"
        self.roles = {table_role(cluster, subnet) for subnet in subnets}
        self.private, self.public = f"private-{zone}", f"public-{zone}"
        self.egress = self._agreed("egress")

    def _agreed(self, field: str) -> str:
        values = {str(subnet.get(field, "")) for subnet in self.subnets}
        if len(values) > 1:
            message = f"the subnets of {self.zone} share one way out, but differ in {field}; give them the same"
            raise Refused([Problem("spec.subnets", message)])
        return values.pop()

    def resources(self) -> Iterator[Resource]:
        cluster = self.cluster
        way_out: Ref | str = self.egress
        if not self.egress.startswith(("tgw-", "i-")):
            way_out = Ref("nat-gateway", self.egress if self.egress.startswith("nat-") else self.name)
            yield from self._nat_gateway(way_out)
        if self.private in self.roles:
            routes = {ANY_IPV4: way_out}
            if cluster.is_ipv6_only:
                routes |= {_NAT64: way_out, ANY_IPV6: Ref("egress-only-gateway", cluster.name)}
            for subnet in cluster.subnets:
                if subnet["zone"] == self.zone:
                    routes |= {
                        canonical(route["cidr"]): route["target"] for route in subnet.get("additionalRoutes", ())
                    }
            yield from _table(cluster, self.private, routes)
        if self.public in self.roles:
            internet = Ref("internet-gateway", cluster.name)
            yield from _table(cluster, self.public, {ANY_IPV4: internet, ANY_IPV6: internet, _NAT64: way_out})

    def _nat_gateway(self, gateway: Ref) -> Iterator[Resource]:
        cluster, home = self.cluster, self._home()
        tags = cluster_tags(cluster, self.name)
        noted_on = [home]
        if self.egress.startswith("nat-"):
            yield from self._borrowed(gateway)
            noted_on.append(Ref("route-table", route_table_name(cluster, min(self.roles))))
        else:
            given = self.egress or self._agreed("publicIP")
            address = Ref("elastic-ip", given or self.name)
            yield from self._borrowed(address) if given else [Resource("elastic-ip", self.name, {"tags": tags})]
            fields = {"subnet": home, "elastic_ip": address, "tags": tags}
            yield Resource("nat-gateway", self.name, fields, after=(Key("internet-gateway", cluster.name),))
        for holder in noted_on:
            yield Resource("nat-gateway-tag", holder.name, {"nat_gateway": gateway}, {"holder": holder})

    def _borrowed(self, ref: Ref) -> list[Resource]:
        return [Resource(ref.kind, ref.name, shared=True), tags_on_shared(self.cluster, ref)]

    def _home(self) -> Ref:
        """The subnet that holds the NAT gateway."""
        kind = "Utility" if self.private in self.roles else "Public"
        homes = [subnet for subnet in self.cluster.subnets if (subnet["zone"], subnet["type"]) == (self.zone, kind)]
        if len(homes) != 1:
            message = (
                f"the NAT gateway of {self.zone} needs one {kind} subnet there, not {len(homes)}; list exactly one"
            )
            raise Refused([Problem("spec.subnets", message)])
        return subnet_ref(self.cluster, homes[0])
