"""What kOps calls a cluster's things on OpenStack, and the marks that it puts on them."""

from __future__ import annotations

import re
from typing import Any

from .._common.data import Json
from .._common.names import truncated
from .._spec.cluster import Cluster, Group

CLUSTER_KEY, OWNER_KEY = "k8s", "KubernetesCluster"
GROUP_KEY, NAME_KEY, ROLE_KEY, NETWORK_KEY = "KopsInstanceGroup", "KopsName", "KopsRole", "KopsNetwork"
# Nova shows user data only to administrators, so a server's metadata names the `configBase` that it boots from.
HOME_KEY = "kopsible_home"
GROUP_GENERATION = "ig_generation"
ANNOTATION = "openstack.kops.io/"
_TAG_LIMIT = 60
_SECURITY_GROUPS = {"ControlPlane": "masters", "APIServer": "masters", "Node": "nodes", "Bastion": "bastion"}


def setting(cluster: Cluster, path: str, default: Any = None) -> Any:
    return cluster.get(f"cloudConfig.openstack.{path}", default)


def annotation(group: Group, name: str, default: str | None = None) -> str | None:
    value: str | None = group.metadata.get("annotations", {}).get(ANNOTATION + name, default)
    return value


def dashed(name: str) -> str:
    return re.sub(r"[._]", "-", name.lower())


def api_name(cluster: Cluster) -> str:
    """Of the load balancer, and of the API's security group."""
    return str(cluster.get("masterPublicName") or f"api.{cluster.name}")


def security_group_name(cluster: Cluster, role: str) -> str:
    return f"{_SECURITY_GROUPS[role]}.{cluster.name}"


def subnet_name(cluster: Cluster, subnet: Json) -> str:
    """A shared subnet goes by its ID."""
    return str(subnet.get("id") or f"{subnet['name']}.{cluster.name}")


def network_name(cluster: Cluster) -> str:
    """A shared network goes by its ID."""
    return str(cluster.get("networkID") or cluster.name)


def server_group_name(cluster: Cluster, group: Group) -> str:
    return f"{cluster.name}-{annotation(group, 'serverGroupName', group.name)}"


def member_name(cluster: Cluster, group: str) -> str:
    return f"{cluster.name}-{group}"


def key_pair_name(name: str) -> str:
    return name.replace(".", "-").replace(":", "_")


def place_name(cluster: Cluster, group: str, number: int) -> str:
    """Servers come and go under random names. Each fills a numbered place, which keeps its port and addresses."""
    return dashed(f"{group}-{number}.{cluster.name}")


def place_of(server: Json) -> str:
    return str(server["metadata"].get(NAME_KEY, server["name"]))


def place_number(cluster: Cluster, group: str, place: str) -> int:
    """0 if it is no place of that group."""
    match = re.fullmatch(rf"{re.escape(dashed(group))}-(\d+)-{re.escape(dashed(cluster.name))}", place)
    return int(match[1]) if match else 0


def port_tag(key: str, value: str) -> str:
    return truncated(f"{key}={value}", _TAG_LIMIT)


def generations(cluster: Cluster, group: Group) -> dict[str, str]:
    """A server whose metadata holds other ones needs an update."""
    return {
        "cluster_generation": str(cluster.metadata.get("generation", 0)),
        GROUP_GENERATION: str(group.metadata.get("generation", 0)),
    }


def has_balancer(cluster: Cluster) -> bool:
    return setting(cluster, "loadbalancer") is not None


def has_router(cluster: Cluster) -> bool:
    """Shared subnets are taken to be routed already."""
    return setting(cluster, "router.externalNetwork") is not None and not any(s.get("id") for s in cluster.subnets)
