"""Who may reach whom. Rules pick instances by the network tags of their roles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._common.data import Json
from ..._model.gce_names import role_tag, suffixed
from ..._model.node_ports import node_port_range
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster
from ..._spec.subnets import uses_alias_ranges
from ..place import Place
from .load_balancers import balanced_ports
from .network import network_key

_STEMS = (
    "bastion-to-master-ssh bastion-to-node-ssh cilium-etcd https-api kops-controller kubernetes-master-https "
    "lb-health-checks master-to-master master-to-node node-to-master node-to-node nodeport-external-to-node "
    "pod-cidrs-to-https-api pod-cidrs-to-node ssh-external-to-bastion ssh-external-to-master ssh-external-to-node"
)
_HEALTH_CHECKERS = ["35.191.0.0/16", "130.211.0.0/22", "209.85.204.0/22", "209.85.152.0/22"]
_SSH, _HTTPS = ["tcp:22"], ["tcp:443"]
_NODES = ("node",)


def rule_names(cluster: Cluster) -> set[str]:
    """Every name that a rule of this cluster can have."""
    return {suffixed(cluster, stem + family) for stem in _STEMS.split() for family in ("", "-ipv6")}


def cluster_tags(cluster: Cluster) -> set[str]:
    return {role_tag(cluster, role) for role in ("control-plane", "master", "apiserver", "node", "bastion")}


def firewall_rules(cluster: Cluster) -> Iterator[Resource]:
    rules = _Rules(cluster)
    yield from rules.inside()
    yield from rules.ssh()
    yield from rules.api()
    ports = "-".join(map(str, node_port_range(cluster)))
    yield from rules.pair("nodeport-external-to-node", _NODES, [f"tcp:{ports}", f"udp:{ports}"], "nodePortAccess")


def _open_to_nodes(cluster: Cluster) -> Iterator[str]:
    yield from ("tcp:443", "tcp:10250", "tcp:3988")  # API server, kubelet, kops-controller
    if cluster.dns == "Gossip":
        yield from ("udp:3993", "tcp:3993", "udp:4000", "tcp:4000")
    if cluster.has("networking.calico"):
        yield from ("ipip", "tcp:179")
    if cluster.has("networking.cilium"):
        yield "udp:8472"
    if cluster.uses_cilium_etcd:
        yield "tcp:4003"
    if uses_alias_ranges(cluster):  # metrics of the controller manager, scheduler, kube-proxy and etcd
        yield from ("tcp:10257", "tcp:10259", "tcp:10249", "tcp:2382")


def _allowed(traffic: str) -> Json:
    protocol, _colon, ports = traffic.partition(":")
    return {"IPProtocol": protocol, "ports": [ports] if ports else []}


class _Rules:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.api_servers = ["control-plane", *(["apiserver"] if cluster.groups_in_role("APIServer") else [])]
        self.masters = [*self.api_servers, "master"]

    def rule(
        self,
        stem: str,
        targets: Iterable[str],
        traffic: Iterable[str],
        roles: Iterable[str] = (),
        ranges: Iterable[str] = (),
        disabled: bool = False,
    ) -> Resource:
        cluster = self.cluster
        fields = {
            "network": Place.of(cluster).network,
            "sourceTags": [role_tag(cluster, role) for role in roles],
            "sourceRanges": list(dict.fromkeys(ranges)),
            "targetTags": [role_tag(cluster, role) for role in targets],
            "allowed": list(map(_allowed, traffic)),
            "disabled": disabled,
        }
        return Resource("firewall", suffixed(cluster, stem), fields, after=(network_key(cluster),))

    def pair(self, stem: str, targets: Sequence[str], traffic: Sequence[str], field: str) -> Iterator[Resource]:
        """For the ranges in a field of the spec. A rule has one address family, and without sources it admits all."""
        given = self.cluster.get(field, [])
        for suffix, anywhere in (("", "0.0.0.0/0"), ("-ipv6", "::/0")):
            ranges = [cidr for cidr in ([given] if isinstance(given, str) else given) if (":" in cidr) == bool(suffix)]
            allowed = ["58" if suffix and item == "icmp" else item for item in traffic]
            yield self.rule(stem + suffix, targets, allowed, ranges=ranges or [anywhere], disabled=not ranges)

    def inside(self) -> Iterator[Resource]:
        cluster = self.cluster
        everything = [
            "tcp",
            "udp",
            "icmp",
            "esp",
            "ah",
            "sctp",
            *(["ipip"] if cluster.has("networking.calico") else []),
        ]
        yield self.rule("node-to-node", _NODES, everything, _NODES)
        yield self.rule("master-to-master", self.masters, everything, self.masters)
        yield self.rule("master-to-node", _NODES, everything, self.masters)
        yield self.rule("node-to-master", self.masters, _open_to_nodes(cluster), _NODES)
        # A tag does not cover traffic from a pod's own IPv4 address.
        if (uses_alias_ranges(cluster) or cluster.has("networking.kubenet")) and not cluster.is_ipv6_only:
            yield from self.pair("pod-cidrs-to-node", _NODES, everything, "podCIDR")

    def ssh(self) -> Iterator[Resource]:
        has_bastion = bool(self.cluster.groups_in_role("Bastion"))
        if has_bastion:
            yield from self.pair("ssh-external-to-bastion", ["bastion"], _SSH, "sshAccess")
        for name, targets in (("master", self.masters), ("node", _NODES)):
            if has_bastion:
                for family in ("", "-ipv6"):
                    yield self.rule(f"bastion-to-{name}-ssh{family}", targets, _SSH, ["bastion"])
            else:
                yield from self.pair(f"ssh-external-to-{name}", targets, _SSH, "sshAccess")

    def api(self) -> Iterator[Resource]:
        cluster, access = self.cluster, "kubernetesApiAccess"
        if uses_alias_ranges(cluster):
            yield self.rule("pod-cidrs-to-https-api", self.api_servers, _HTTPS, ranges=[cluster.spec["podCIDR"]])
        if not cluster.has("api.loadBalancer"):
            yield from self.pair("kubernetes-master-https", self.masters, _HTTPS, access)
            return
        yield self.rule("lb-health-checks", self.api_servers, ["tcp"], ranges=_HEALTH_CHECKERS)
        for service, port in balanced_ports(cluster).items():
            stem, targets = ("https-api", self.api_servers) if service == "api" else (service, ["control-plane"])
            yield from self.pair(stem, targets, [f"tcp:{port}"], access)
