"""How a booting node finds the control plane and its own configuration."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from typing import Any

from .._common.data import Json
from .._spec.cluster import Cluster, Group

_KOPS_CONTROLLER_PORT = 3988


def is_stand_in(text: str) -> bool:
    return text.endswith("known after apply)")


def flattened(addresses: Iterable[Any]) -> list[str]:
    """Resolved `Addresses`, as one sorted list."""
    return sorted(each for item in addresses for each in ([item] if isinstance(item, str) else item) if each)


def reaches_by_address(cluster: Cluster, group: Group) -> bool:
    """Whether the group's nodes are given the control plane's addresses, having no DNS record to go by."""
    return cluster.balances_kops_controller and not group.has_api_server


def internal_addresses(cluster: Cluster, addresses: Iterable[str]) -> list[str]:
    """Those inside the cluster's network. One that fits several ranges is repeated, as in kOps's own user data."""
    on_gce = cluster.cloud == "gce"
    if on_gce:
        ranges = [subnet.get("cidr") for subnet in cluster.subnets]
    else:
        ranges = [*cluster.get("additionalNetworkCIDRs", ()), cluster.get("networkCIDR")]
    networks = [ipaddress.ip_network(cidr, strict=False) for cidr in ranges if cidr]
    internal = []
    for text in addresses:
        try:
            address = ipaddress.ip_address(text)
        except ValueError:
            internal += [text] if is_stand_in(text) else []
        else:
            internal += [text for network in networks if address in network or (address.version == 6 and not on_gce)]
    return internal


def fetches_config(cluster: Cluster, group: Group) -> bool:
    """Whether it asks kops-controller for its configuration, and so needs no access to the state store."""
    return cluster.serves_node_config and not group.has_api_server


def boot_config(cluster: Cluster, group: Group, config_digest: str, authority: str, internal: list[str]) -> Json:
    """`kube_env.yaml`: just enough for nodeup to fetch the rest and verify it."""
    config: Json = {
        "CloudProvider": cluster.cloud,
        "ClusterName": cluster.name,
        "InstanceGroupName": group.name,
        "InstanceGroupRole": group.role,
        "NodeupConfigHash": config_digest,
    }
    if internal:
        config["APIServerIPs"] = internal
    if not fetches_config(cluster, group):
        return config | {"ConfigBase": cluster.config_base}
    name = f"kops-controller.internal.{cluster.name}"
    hosts = [f"[{host}]" if ":" in host else host for host in internal or [name]]
    server = {"servers": [f"https://{host}:{_KOPS_CONTROLLER_PORT}/" for host in hosts], "CACertificates": authority}
    return config | {"ConfigServer": server | ({"tlsServerName": name} if internal else {})}
