"""The ports and subnets of the load balancers, which the firewall must match."""

from __future__ import annotations

from typing import NamedTuple

from ..._common.data import Json
from ..._spec.cluster import Cluster
from .network import PUBLIC_TYPES

KOPS_CONTROLLER_PORT = 3988
_CILIUM_ETCD_PORT = 4003


class Port(NamedTuple):
    """A listener, and the target group behind it."""

    target_group: str
    outer: int
    inner: int


BASTION_PORT = Port("bastion", 22, 22)
_PLAIN = Port("tcp", 443, 443)
# A certificate of the user's ends TLS at the balancer. Clients with a certificate of their own need the second port.
_WITH_CERTIFICATE = (Port("tls", 443, 443), Port("tcp", 8443, 443))
_KOPS_CONTROLLER = Port("kops-controller", KOPS_CONTROLLER_PORT, KOPS_CONTROLLER_PORT)
_CILIUM_ETCD = Port("etcd-cilium", _CILIUM_ETCD_PORT, _CILIUM_ETCD_PORT)
EVERY_PORT = (BASTION_PORT, _PLAIN, *_WITH_CERTIFICATE, _KOPS_CONTROLLER, _CILIUM_ETCD)


def has_classic_balancer(cluster: Cluster) -> bool:
    return cluster.has("api.loadBalancer") and cluster.get("api.loadBalancer.class") != "Network"


def api_ports(cluster: Cluster) -> list[Port]:
    ends_tls = cluster.get("api.loadBalancer.sslCertificate") and not has_classic_balancer(cluster)
    ports = list(_WITH_CERTIFICATE) if ends_tls else [_PLAIN]
    if cluster.balances_kops_controller:
        ports.append(_KOPS_CONTROLLER)
        if cluster.get("networking.cilium.etcdManaged"):
            ports.append(_CILIUM_ETCD)
    return ports


def is_internal(cluster: Cluster, balancer: str) -> bool:
    section = "api" if balancer == "api" else "topology.bastion"
    return bool(cluster.get(f"{section}.loadBalancer.type") == "Internal")


def _eligible_subnets(cluster: Cluster, balancer: str) -> list[Json]:
    internal = is_internal(cluster, balancer)
    return [subnet for subnet in cluster.subnets if (subnet["type"] in PUBLIC_TYPES) != internal]


def bastion_subnets(cluster: Cluster) -> list[Json]:
    return _eligible_subnets(cluster, "bastion")


def balancer_subnets(cluster: Cluster, balancer: str) -> list[Json]:
    """One in each zone. Those that the spec lists for the API come with their fixed addresses."""
    if balancer == "api" and (listed := cluster.get("api.loadBalancer.subnets")):
        by_name = {subnet["name"]: subnet for subnet in cluster.subnets}
        return [by_name[entry["name"]] | entry for entry in listed]
    of_control_plane = {name for group in cluster.groups_in_role("ControlPlane") for name in group.get("subnets", ())}

    def rank(subnet: Json) -> tuple[int, str]:
        merit = {"Utility": 3, "DualStack": 2}.get(subnet["type"], 0) + (subnet["name"] in of_control_plane)
        return -merit, subnet["name"]

    best: dict[str, Json] = {}
    for subnet in sorted(_eligible_subnets(cluster, balancer), key=rank):
        best.setdefault(subnet["zone"], subnet)
    return [best[zone] for zone in sorted(best)]
