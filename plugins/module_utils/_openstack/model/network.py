"""The network, its subnets, the router, and floating addresses."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, dig, without_empty
from ..._plan.resource import Resource
from ..._plan.values import Key, Ref
from ..._spec.cluster import Cluster
from ..names import dashed, has_router, network_name, setting, subnet_name
from .facts import Facts


def network_resources(cluster: Cluster, facts: Facts) -> Iterator[Resource]:
    hints = without_empty({"availability_zone_hints": setting(cluster, "network.availabilityZoneHints")})
    network = Resource(
        "network", network_name(cluster), settings={"admin_state_up": True, **hints}, shared=cluster.shares_network
    )
    yield from _tagged(cluster, network)
    router = _router(cluster, facts) if has_router(cluster) else None
    yield from filter(None, [router])
    for entry in cluster.subnets:
        subnet = _subnet(cluster, entry, network)
        yield from _tagged(cluster, subnet)
        if router:
            yield Resource("router-interface", subnet.name, settings={"router": router.ref(), "subnet": subnet.ref()})


def _tagged(cluster: Cluster, subject: Resource) -> Iterator[Resource]:
    """Shared ones bear the cluster's name too, until the cluster is deleted."""
    yield subject
    yield Resource("tag", str(subject.key), settings={"collection": f"{subject.kind}s", "id": subject.ref()})


def _subnet(cluster: Cluster, entry: Json, network: Resource) -> Resource:
    servers = [server.strip() for server in setting(cluster, "router.dnsServers", "").split(",") if server.strip()]
    shared = bool(entry.get("id"))
    fields = {"cidr": entry.get("cidr"), "dns_nameservers": servers}
    settings = {"network_id": network.ref(), "ip_version": 4, "enable_dhcp": True}
    return Resource(
        "subnet", subnet_name(cluster, entry), without_empty(fields) if shared else fields, settings, shared=shared
    )


def _router(cluster: Cluster, facts: Facts) -> Resource:
    gateway = {
        "network_id": dig(facts.external_network, "id"),
        "external_fixed_ips": facts.external_subnet and [{"subnet_id": facts.external_subnet["id"]}],
    }
    settings = {
        "admin_state_up": True,
        "external_gateway_info": without_empty(gateway),
        "availability_zone_hints": setting(cluster, "router.availabilityZoneHints"),
    }
    return Resource(
        "router", dashed(cluster.name), {"external_network": gateway["network_id"]}, without_empty(settings)
    )


def floating_ip(facts: Facts, holder: str, port: Ref, subnet: str, group: str | None = None) -> Resource:
    """It is bound to the port, so it stays while servers are replaced. Neutron binds it only once a route exists."""
    settings = {"floating_network_id": dig(facts.external_network, "id"), "subnet_id": dig(facts.floating_subnet, "id")}
    routed = (Key("router-interface", subnet),)
    return Resource("floating-ip", f"fip-{holder}", {"port_id": port}, without_empty(settings), routed, group=group)
