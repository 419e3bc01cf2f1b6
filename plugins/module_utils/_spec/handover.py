"""The fields with which a spec names something that exists, and so gives it to somebody else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._common.data import Json
from .._common.errors import Problem
from .cluster import Cluster

_OF_CLUSTER = (
    "networkID",
    "api.loadBalancer.securityGroupOverride",
    "api.loadBalancer.additionalSecurityGroups",
    "topology.bastion.loadBalancer.additionalSecurityGroups",
    "cloudConfig.gceServiceAccount",
)


def is_external(subnet: Json) -> bool:
    return subnet.get("egress") == "External"


def named_resources(cluster: Cluster) -> dict[str, str]:
    """Each ID or name, with its field. Key pairs and profiles are left out, as other kinds may have their names."""
    named: dict[str, str] = {}
    for field, value in _fields(cluster):
        for name in value if isinstance(value, list) else [value]:
            if name and name != "External":
                named.setdefault(name, field)
    return named


def _fields(cluster: Cluster) -> Iterator[tuple[str, str | list[str] | None]]:
    for path in _OF_CLUSTER:
        yield path, cluster.get(path)
    for subnet in cluster.get("api.loadBalancer.subnets", ()):
        yield "allocationId", subnet.get("allocationId")
    for subnet in cluster.subnets:
        for field in ("id", "egress", "publicIP"):
            yield f"a subnet's {field}", subnet.get(field)
        yield "additionalRoutes", [route.get("target") for route in subnet.get("additionalRoutes", ())]
    for group in cluster.groups:
        for field in ("securityGroupOverride", "additionalSecurityGroups"):
            yield field, group.get(field)
        for balancer in group.get("externalLoadBalancers", ()):
            yield "externalLoadBalancers", list(balancer.values())


def hands_anything_over(cluster: Cluster) -> bool:
    has_profile = any(group.get("iam.profile") for group in cluster.groups)
    has_external = any(map(is_external, cluster.subnets))
    return bool(named_resources(cluster) or cluster.get("sshKeyName") or has_profile or has_external)


def newly_names_network(cluster: Cluster, earlier: Sequence[Cluster]) -> bool:
    return cluster.shares_network and not all(spec.shares_network for spec in earlier)


def newly_named_subnets(cluster: Cluster, earlier: Sequence[Cluster]) -> list[Json]:
    """Those with an `id` that the cluster itself was to make before."""
    own = {subnet.get("name") for spec in earlier for subnet in spec.subnets if not subnet.get("id")}
    return [subnet for subnet in cluster.subnets if subnet.get("id") and subnet.get("name") in own]


def other_network(own: str, named: str) -> Problem:
    remedy = f"remove it, give {own} to hand that over, or make a new cluster"
    return Problem("spec.networkID", f"cannot change from unset to {named}, as the cluster runs in {own}; {remedy}")


def other_subnet(cluster: Cluster, subnet: Json, own: str) -> Problem:
    remedy = f"remove it, give {own} to hand that over, or add a subnet under a new name"
    cause = f"cannot change from unset to {subnet['id']}, as {subnet['name']} is {own}"
    return Problem(f"spec.subnets[{list(cluster.subnets).index(subnet)}].id", f"{cause}; {remedy}")
