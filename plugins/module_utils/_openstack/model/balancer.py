"""The Octavia load balancer in front of the API."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_none
from ..._plan.resource import Resource
from ..._plan.values import Derived, Ref
from ..._spec.cluster import Cluster
from .. import names
from .facts import Facts
from .network import floating_ip
from .places import places

_API_PORT = 443
_PROBE = {"type": "TCP", "delay": 10, "timeout": 5, "max_retries": 3, "max_retries_down": 3}


def balanced_subnet(cluster: Cluster) -> Json | None:
    return next((subnet for subnet in cluster.subnets if subnet.get("type") in ("Private", "DualStack")), None)


def listener_sources(cluster: Cluster) -> set[str]:
    return {cidr for cidr in cluster.get("kubernetesApiAccess", ()) if ":" not in cidr}


def balancer_resources(cluster: Cluster, facts: Facts) -> Iterator[Resource]:
    if not names.has_balancer(cluster) or not (entry := balanced_subnet(cluster)):
        return
    name, subnet = names.api_name(cluster), Ref("subnet", names.subnet_name(cluster, entry))
    settings = {"vip_subnet_id": subnet, "flavor_id": names.setting(cluster, "loadbalancer.flavorID")}
    guard = {} if facts.listeners_filter_sources else {"security_groups": {Ref("security-group", name)}}
    balancer = Resource("load-balancer", name, guard, without_none(settings))
    yield balancer
    yield floating_ip(facts, name, balancer.ref("port"), subnet.name)

    # As with kOps, the cloud's default provider makes it. The spec's provider is for Services.
    provider, parent = balancer.ref("provider"), {"loadbalancer_id": balancer.ref(), "protocol": "TCP"}
    pool = Resource("pool", f"{name}-https", settings=parent | {"lb_algorithm": Derived(_algorithm, provider)})
    yield pool
    sources = {"allowed_cidrs": Derived(_unless_ovn, provider, listener_sources(cluster))}
    fields = {"default_pool_id": pool.ref(), **(sources if facts.listeners_filter_sources else {})}
    yield Resource("listener", name, fields, parent | {"protocol_port": _API_PORT})
    yield Resource(
        "health-monitor", name, settings={"loadbalancer_id": balancer.ref(), "pool_id": pool.ref(), **_PROBE}
    )
    for place in places(cluster, *cluster.groups_in_role("ControlPlane")):
        member = {
            "loadbalancer_id": balancer.ref(),
            "pool_id": pool.ref(),
            "name": names.member_name(cluster, place.group.name),
            "address": place.port("address"),
            "protocol_port": _API_PORT,
            "subnet_id": subnet,
        }
        yield Resource("pool-member", place.name, {"weight": 1}, member, group=place.group.name)


def _algorithm(provider: str) -> str:
    return "SOURCE_IP_PORT" if provider == "ovn" else "ROUND_ROBIN"


def _unless_ovn(provider: str, sources: set[str]) -> set[str]:
    """OVN cannot filter. It keeps a client's address, so the control plane's security group does."""
    return set() if provider == "ovn" else sources
