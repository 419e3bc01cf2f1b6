"""Security groups, and who may talk to whom."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._model.context import Context
from ..._model.node_ports import node_port_range
from ..._plan.resource import Resource
from ..._plan.values import Ref
from ..._spec.cluster import Cluster, Group
from ..tags import Tags, cluster_tags
from .balancer_layout import KOPS_CONTROLLER_PORT, api_ports, bastion_subnets
from .network import vpc_id
from .routing import ANY_IPV4, ANY_IPV6, canonical

_PREFIXES = {"ControlPlane": "masters", "APIServer": "masters", "Node": "nodes", "Bastion": "bastion"}
_PURPOSES = {
    "masters": "masters",
    "nodes": "nodes",
    "bastion": "bastion",
    "api-elb": "api ELB",
    "bastion-elb": "bastion ELB",
}


class Traffic(NamedTuple):
    protocol: str = "-1"
    first: int = -1
    last: int = -1

    def __str__(self) -> str:
        protocol = "all" if self.protocol == "-1" else self.protocol
        if self.first == -1:
            return protocol
        return f"{protocol} {self.first}" + (f"-{self.last}" if self.last != self.first else "")


def tcp(port: int) -> Traffic:
    return Traffic("tcp", port, port)


ALL, SSH, HTTPS = Traffic(), tcp(22), tcp(443)
# Path MTU discovery.
TOO_BIG, ICMPV6 = Traffic("icmp", 3, 4), Traffic("icmpv6")
_IP_IN_IP = Traffic("4")


def rule_name(group: str, egress: bool, traffic: Traffic, peer: str) -> str:
    return f"{group} {traffic} {'to' if egress else 'from'} {canonical(peer)}"


@dataclass(frozen=True)
class _Party:
    """A security group in the part that it plays."""

    name: str
    # What kOps calls it in the names of rules, and the tags that its rules inherit.
    label: str
    tags: Tags

    @property
    def ref(self) -> Ref:
        return Ref("security-group", self.name)


def own_group_names(cluster: Cluster) -> dict[str, str]:
    """The name of each group that kOps may make, with its prefix."""
    return {f"{prefix}.{cluster.name}": prefix for prefix in _PURPOSES}


def overrides(cluster: Cluster) -> set[str]:
    """The IDs of other people's groups that take the place of the cluster's own, and so get its rules."""
    named = [group.get("securityGroupOverride") for group in cluster.groups]
    return {name for name in (*named, cluster.get("api.loadBalancer.securityGroupOverride")) if name}


def additional_groups(cluster: Cluster) -> set[str]:
    lists = [group.get("additionalSecurityGroups", ()) for group in cluster.groups]
    lists += [_beside_balancer(cluster, "api"), _beside_balancer(cluster, "bastion")]
    return set(itertools.chain(*lists))


def main_group_name(cluster: Cluster, group: Group) -> str:
    return str(group.get("securityGroupOverride") or f"{_PREFIXES[group.role]}.{cluster.name}")


def security_groups(context: Context, group: Group) -> list[Ref]:
    cluster = context.cluster
    names = [main_group_name(cluster, group)]
    if group.has_api_server and cluster.get("api.loadBalancer.class") == "Network":
        names += _beside_balancer(cluster, "api")
    return [Ref("security-group", name) for name in dict.fromkeys([*names, *group.get("additionalSecurityGroups", ())])]


def balancer_security_groups(cluster: Cluster, balancer: str) -> frozenset[Ref]:
    names = [_balancer_party(cluster, balancer).name, *_beside_balancer(cluster, balancer)]
    return frozenset(Ref("security-group", name) for name in names)


def node_ports(cluster: Cluster) -> list[Traffic]:
    return [Traffic(protocol, *node_port_range(cluster)) for protocol in ("tcp", "udp")]


def managed_ports(cluster: Cluster) -> dict[str, set[tuple[int, int]]]:
    """By group: the ports where a rule that the spec does not ask for is removed, whoever made it."""
    control_plane = [SSH, HTTPS, TOO_BIG, ALL, *map(tcp, [179, KOPS_CONTROLLER_PORT, 4003, 4789, 8443])]
    by_prefix = {
        "masters": [*control_plane, *map(tcp, _etcd_ports(cluster))],
        "nodes": [SSH, *node_ports(cluster)],
        "bastion": [SSH, TOO_BIG, ALL],
        "api-elb": [HTTPS, tcp(8443), TOO_BIG, ALL],
        "bastion-elb": [SSH, TOO_BIG, ALL],
    }
    return {
        name: {(traffic.first, traffic.last) for traffic in by_prefix[prefix]}
        for name, prefix in own_group_names(cluster).items()
    }


def firewall_resources(cluster: Cluster) -> Iterator[Resource]:
    firewall = _Firewall(cluster)
    ruled = overrides(cluster)
    for name in sorted(ruled | additional_groups(cluster)):
        yield Resource("security-group", name, {"vpc": vpc_id(cluster)} if name in ruled else {}, shared=True)
    for name, prefix in own_group_names(cluster).items():
        if name in firewall.used:
            fields = {"vpc": vpc_id(cluster), "tags": cluster_tags(cluster, name)}
            yield Resource("security-group", name, fields, {"description": f"Security group for {_PURPOSES[prefix]}"})
    yield from firewall.rules.values()


def _beside_balancer(cluster: Cluster, balancer: str) -> list[str]:
    section = "api" if balancer == "api" else "topology.bastion"
    return list(cluster.get(f"{section}.loadBalancer.additionalSecurityGroups", ()))


def _own_party(cluster: Cluster, prefix: str, override: str | None = None) -> _Party:
    name = f"{prefix}.{cluster.name}"
    return _Party(override or name, name, cluster_tags(cluster))


def _balancer_party(cluster: Cluster, balancer: str) -> _Party:
    override = cluster.get("api.loadBalancer.securityGroupOverride") if balancer == "api" else None
    return _own_party(cluster, f"{balancer}-elb", override)


def _parties(cluster: Cluster, role: str) -> list[_Party]:
    given = dict.fromkeys(group.get("securityGroupOverride") for group in cluster.groups_in_role(role))
    if role == "ControlPlane" and not all(g.get("securityGroupOverride") for g in cluster.groups_in_role("APIServer")):
        given[None] = None  # API server groups sit in the control plane's own security group
    return [_Party(name, f"{name}-{role}", {}) if name else _own_party(cluster, _PREFIXES[role]) for name in given]


def _etcd_ports(cluster: Cluster) -> list[int]:
    """Of peers and clients, apart from Cilium's etcd."""
    has_leases = any(etcd["name"] == "leases" for etcd in cluster.etcd_clusters)
    return [2380, 2381, 4001, 4002, *([2383, 4004] if has_leases else [])]


def _tcp_except(ports: Iterable[int]) -> list[Traffic]:
    edges = itertools.pairwise([0, *sorted(ports), 65536])
    return [Traffic("tcp", low + 1, high - 1) for low, high in edges if high - low > 1]


class _Firewall:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.rules: dict[str, Resource] = {}
        self.used: set[str] = set()
        self.control_plane = _parties(cluster, "ControlPlane")
        self.nodes = _parties(cluster, "Node")
        self.bastions = _parties(cluster, "Bastion")
        self._within_cluster()
        self._ssh()
        self._api()
        self.allow(cluster.get("nodePortAccess", ()), self.nodes, node_ports(cluster), tagged=False)

    def allow(
        self, peers: Iterable[_Party | str], groups: list[_Party], traffic: list[Traffic], tagged: bool = True
    ) -> None:
        """kOps tags most rules, but not all."""
        for peer, group, kind in itertools.product(peers, groups, traffic):
            self._add(group, False, kind, peer, tagged)

    def _let_out(self, groups: list[_Party]) -> None:
        for group, anywhere in itertools.product(groups, (ANY_IPV4, ANY_IPV6)):
            self._add(group, True, ALL, anywhere, tagged=True)

    def _add(self, group: _Party, egress: bool, traffic: Traffic, peer: _Party | str, tagged: bool) -> None:
        name = rule_name(group.name, egress, traffic, peer if isinstance(peer, str) else peer.name)
        fields = {"tags": group.tags | {"Name": _name_tag(group, egress, traffic, peer)}} if tagged else {}
        settings = {
            "group": group.ref,
            "shared": group.name.startswith("sg-"),
            "egress": egress,
            "traffic": list(traffic),
            "peer": peer if isinstance(peer, str) else peer.ref,
        }
        self.used.add(group.name)
        self.rules.setdefault(name, Resource("security-group-rule", name, fields, settings))

    def _within_cluster(self) -> None:
        cluster = self.cluster
        self._let_out(self.control_plane + self.nodes)
        self.allow(self.control_plane, self.control_plane + self.nodes, [ALL])
        self.allow(self.nodes, self.nodes, [ALL])
        closed = _etcd_ports(cluster) + ([2382] if cluster.get("networking.cilium.etcdManaged") else [])
        upward = [Traffic("udp", 1, 65535), *_tcp_except(closed)]
        if cluster.has("networking.calico") or cluster.has("networking.kuberouter"):
            upward.append(_IP_IN_IP)
        if cluster.has("networking.amazonvpc"):
            upward.append(ALL)
        self.allow(self.nodes, self.control_plane, upward)

    def _ssh(self) -> None:
        cluster = self.cluster
        self.allow(self.bastions or cluster.get("sshAccess", ()), self.control_plane + self.nodes, [SSH])
        if not self.bastions:
            return
        balancer = [_balancer_party(cluster, "bastion")]
        self._let_out(self.bastions + balancer)
        around = [subnet["cidr"] for subnet in bastion_subnets(cluster) if subnet.get("cidr")]
        self._open_balancer([*around, *cluster.get("sshAccess", ())], balancer, [SSH])
        self.allow(balancer, self.bastions, [SSH, TOO_BIG])
        self.allow(self.bastions, balancer, [TOO_BIG])

    def _api(self) -> None:
        cluster = self.cluster
        clients = cluster.get("kubernetesApiAccess", ())
        if not cluster.has("api.loadBalancer"):
            self.allow(clients, self.control_plane, [HTTPS])
            return
        balancer = [_balancer_party(cluster, "api")]
        ports = api_ports(cluster)
        self._let_out(balancer)
        self._open_balancer(clients, balancer, [tcp(port.outer) for port in ports if port.inner == 443])
        self.allow(balancer, self.control_plane, [TOO_BIG, *(tcp(port.outer) for port in ports)], tagged=False)
        self.allow(self.control_plane, balancer, [TOO_BIG], tagged=False)
        if cluster.balances_kops_controller:
            self.allow(self.nodes, balancer, [ALL], tagged=False)

    def _open_balancer(self, clients: list[str], balancer: list[_Party], traffic: list[Traffic]) -> None:
        self.allow(clients, balancer, traffic)
        # A prefix list may hold either family of addresses, so it gets both rules.
        self.allow([client for client in clients if ":" not in client], balancer, [TOO_BIG], tagged=False)
        self.allow(
            [client for client in clients if "." not in client or ":" in client], balancer, [ICMPV6], tagged=False
        )


def _name_tag(group: _Party, egress: bool, traffic: Traffic, peer: _Party | str) -> str:
    other = peer.label if isinstance(peer, _Party) else ANY_IPV4 if peer.startswith("pl-") else peer
    what = f"{'all' if traffic == ALL else traffic.protocol}-{max(traffic.first, 0)}to{max(traffic.last, 0)}"
    return f"from-{group.label}-egress-{what}-{other}" if egress else f"from-{other}-ingress-{what}-{group.label}"
