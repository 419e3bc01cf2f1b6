"""Security groups and their rules."""

from __future__ import annotations

import ipaddress
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..._common.data import without_none
from ..._model.node_ports import node_port_range
from ..._plan.resource import Resource
from ..._plan.values import Ref
from ..._spec.cluster import Cluster
from ..names import api_name, security_group_name, setting
from .facts import Facts

Ports = int | tuple[int, int]  # pylint: disable=unsupported-binary-operation
IP_IN_IP = "4"


class Rule(NamedTuple):
    group: str
    protocol: str | None = None
    ports: tuple[int, int] | None = None
    remote_group: str | None = None
    remote_range: str | None = None
    direction: str = "ingress"
    family: str = "IPv4"

    def __str__(self) -> str:
        """Equal for rules that Neutron takes for duplicates."""
        ports = "-".join(map(str, dict.fromkeys(self.ports or ())))
        network = ipaddress.ip_network(self.remote_range or "0.0.0.0/0", strict=False)
        remote = self.remote_group or (network if network.prefixlen else "anywhere")
        traffic = " ".join(filter(None, [self.family, self.protocol, ports]))
        return f"{self.group}: {traffic} {'from' if self.direction == 'ingress' else 'to'} {remote}"


def firewall(cluster: Cluster, facts: Facts) -> Iterator[Resource]:
    roles = ["ControlPlane", "Node", *["Bastion"] * bool(cluster.groups_in_role("Bastion"))]
    groups = [security_group_name(cluster, role) for role in roles]
    if not (cluster.has("api.loadBalancer") and facts.listeners_filter_sources):
        groups.append(api_name(cluster))
    yield from (Resource("security-group", name) for name in groups)
    egress = (Rule(name, direction="egress", family=family) for name in groups for family in ("IPv4", "IPv6"))
    rules = itertools.chain(egress, _from_outside(cluster, facts), _between_nodes(cluster), _pod_network(cluster))
    yield from map(_resource, {str(rule): rule for rule in rules}.values())


def _resource(rule: Rule) -> Resource:
    low, high = rule.ports or (None, None)
    body = {
        "security_group_id": Ref("security-group", rule.group),
        "direction": rule.direction,
        "ethertype": rule.family,
        "protocol": rule.protocol,
        "port_range_min": low,
        "port_range_max": high,
        "remote_group_id": rule.remote_group and Ref("security-group", rule.remote_group),
        "remote_ip_prefix": rule.remote_range,
    }
    return Resource("security-group-rule", str(rule), settings=without_none(body))


def _allow(into: Iterable[str], sources: Iterable[str], *ports: Ports, protocol: str = "tcp") -> Iterator[Rule]:
    """A source is a range of addresses or a group's name."""
    for group, source, port in itertools.product(into, sources, ports):
        span = (port, port) if isinstance(port, int) else port
        if "/" in source:
            yield Rule(group, protocol, span, remote_range=source, family="IPv6" if ":" in source else "IPv4")
        else:
            yield Rule(group, protocol, span, remote_group=source)


def _names(cluster: Cluster) -> tuple[list[str], list[str]]:
    return [security_group_name(cluster, "ControlPlane")], [security_group_name(cluster, "Node")]


def _from_outside(cluster: Cluster, facts: Facts) -> Iterator[Rule]:
    masters, nodes = _names(cluster)
    ssh_sources, api_sources = cluster.get("sshAccess", ()), cluster.get("kubernetesApiAccess", ())
    if cluster.groups_in_role("Bastion"):
        bastion = [security_group_name(cluster, "Bastion")]
        yield from _allow(bastion, ssh_sources, 22)
        ssh_sources = bastion
    yield from _allow(masters + nodes, ssh_sources, 22)

    balanced = cluster.has("api.loadBalancer")
    if balanced and not facts.listeners_filter_sources:
        yield from _allow([api_name(cluster)], api_sources, 443)
        yield from _allow(masters, [api_name(cluster)], 443)
    if not balanced:
        yield from _allow(masters, api_sources, 443)
    elif setting(cluster, "loadbalancer.useOctavia"):
        # OVN keeps a client's address. An amphora connects from its own, in the cluster's network.
        keeps_source = setting(cluster, "loadbalancer.provider") == "ovn"
        yield from _allow(masters, api_sources if keeps_source else [cluster.get("networkCIDR")], 443)

    for protocol in ("tcp", "udp"):
        yield from _allow(nodes, cluster.get("nodePortAccess", ()), node_port_range(cluster), protocol=protocol)


def _between_nodes(cluster: Cluster) -> Iterator[Rule]:
    masters, nodes = _names(cluster)
    everyone = masters + nodes
    yield from _allow(masters, everyone, 443)
    yield from _allow(everyone, everyone, 10250)
    for protocol in ("tcp", "udp"):
        yield from _allow(masters, everyone, 53, protocol=protocol)
        yield from _allow(nodes, masters, 53, protocol=protocol)
    # kops-controller, then the metrics of the controller managers and the scheduler.
    yield from _allow(masters, nodes, 3988, 10257, 10258, 10259)
    # The metrics of node-exporter and of Cinder's driver.
    yield from _allow(everyone, nodes, 9100, *[9809] * bool(setting(cluster, "blockStorage.metricsEnabled")))
    if cluster.dns == "Gossip":
        yield from _allow(everyone, everyone, 3993, (3998, 4000))

    # etcd's clients and peers, then etcd-manager.
    leases = any(etcd["name"] == "leases" for etcd in cluster.etcd_clusters)
    etcd = ((4001, 4004), (2380, 2383)) if leases else ((4001, 4002), (2380, 2381))
    yield from _allow(masters, masters, *etcd, (3994, 3997), (4005, 4006))
    if cluster.get("networking.cilium.etcdManaged"):
        yield from _allow(masters, masters, 2382, 3991, 3992)
        yield from _allow(everyone, masters, 4003)


def _pod_network(cluster: Cluster) -> Iterator[Rule]:
    everyone = list(itertools.chain(*_names(cluster)))
    flannel = cluster.has("networking.flannel") and cluster.get("networking.flannel.backend", "udp")
    cilium, calico = cluster.has("networking.cilium"), cluster.has("networking.calico")
    for protocol, port, needed in (
        ("udp", 4789, cluster.has("networking.kopeio")),
        ("udp", 8285, flannel == "udp"),
        ("udp", 8472, cilium or flannel == "vxlan"),
        ("tcp", 4240, cilium),
        ("tcp", 4244, cluster.get("networking.cilium.hubble.enabled")),
        ("tcp", 179, calico),
    ):
        if needed:
            yield from _allow(everyone, everyone, port, protocol=protocol)
    if calico or cluster.has("networking.kuberouter"):
        yield from (Rule(group, IP_IN_IP) for group in everyone)
