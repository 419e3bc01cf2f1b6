"""Rules for address ranges, subnets and pod networking."""

from __future__ import annotations

from ..cluster import Cluster
from .formats import Network, aws_zone, network, outside, overlap
from .section import Section, rule

_REGIONAL_SUBNETS = ("azure", "digitalocean", "gce", "linode")
_SUBNETS_OPTIONAL = ("digitalocean", "hetzner", "linode")
_IPV4_ONLY = "kubenet kopeio flannel kuberouter amazonvpc gce cilium.enableEncryption calico.wireguardEnabled"


@rule
def check_network(spec: Section, cluster: Cluster) -> None:
    _cloud_network(spec, cluster)
    _internal_ranges(spec, cluster)
    _pod_networking(spec, cluster)
    spec.unique("subnets", "name")
    for subnet in spec.each("subnets"):
        _subnet(subnet, cluster)
        _subnet_range(subnet, cluster)
        _routes(subnet, cluster)


def _networks(cluster: Cluster) -> list[Network]:
    given = [cluster.get("networkCIDR"), *cluster.get("additionalNetworkCIDRs", ())]
    return [parsed for text in given if (parsed := network(text))]


@rule
def _cloud_network(spec: Section, cluster: Cluster) -> None:
    if cluster.cloud not in _SUBNETS_OPTIONAL:
        spec.require("subnets")
    if cluster.cloud in ("aws", "azure") and not cluster.shares_network:
        spec.require("networkCIDR")
    if cluster.cloud == "gce":
        spec.forbid("networkCIDR", "does not exist on GCE, where only subnets have ranges")
    if cluster.cloud != "aws":
        spec.forbid("additionalNetworkCIDRs", "works only on AWS")


@rule
def _internal_ranges(spec: Section, cluster: Cluster) -> None:
    internal = network(spec.get("nonMasqueradeCIDR"))
    spec.fault(cluster.is_ipv6_only and str(internal) != "::/0", "nonMasqueradeCIDR", 'must be "::/0" for IPv6')
    if not spec.has("networking.amazonvpc") and spec.get("networking.cilium.ipam") != "eni":
        for other in _networks(cluster):
            message = f"{internal} overlaps the network's range {other}; move one of them"
            spec.fault(overlap(internal, other), "nonMasqueradeCIDR", message)
    for path in ("podCIDR", "kubeControllerManager.clusterCIDR"):
        spec.fault(outside(network(spec.get(path)), internal), path, f"must lie within nonMasqueradeCIDR {internal}")


@rule
def _subnet(subnet: Section, cluster: Cluster) -> None:
    first, kind = cluster.subnets[0], subnet.get("type")
    subnet.fault(subnet.has("id") != ("id" in first), "id", "must be set on all subnets or on none")
    if cluster.cloud in _REGIONAL_SUBNETS:
        subnet.require("region")
        region = first.get("region")
        subnet.needs("region", region in (None, subnet.get("region")), f"to be {region}: a cluster has one region")
    if cluster.cloud == "aws":
        subnet.require("zone")
        if subnet.has("zone") and (fault := aws_zone(subnet.get("zone"))):
            subnet.report("zone", fault)
    else:
        subnet.forbid("ipv6CIDR", "works only on AWS")
    if cluster.cloud == "gce":
        subnet.forbid("zone", "does not apply on GCE, where a subnet spans its region")
    if cluster.cloud == "openstack" and not cluster.has("cloudConfig.openstack.router.externalNetwork"):
        subnet.fault(kind == "Public", "type", "Public needs spec.cloudConfig.openstack.router.externalNetwork")
    subnet.fault(kind == "DualStack" and not cluster.is_ipv6_only, "type", "DualStack needs an IPv6 cluster")
    translated = kind in ("Private", "DualStack") or (kind == "Public" and subnet.has("ipv6CIDR"))
    subnet.needs("egress", translated or subnet.get("egress") == "External", "a private subnet, or a public IPv6 one")


@rule
def _subnet_range(subnet: Section, cluster: Cluster) -> None:
    own, networks = network(subnet.get("cidr")), _networks(cluster)
    if networks and all(outside(own, other) for other in networks):
        subnet.report("cidr", f"{own} must lie within the network: {', '.join(map(str, networks))}")
    clashes = [("cidr", "serviceClusterIPRange"), ("ipv6CIDR", "serviceClusterIPRange")]
    if not cluster.has("networking.amazonvpc"):
        clashes.append(("cidr", "podCIDR"))
    for path, other_path in clashes:
        if overlap(network(subnet.get(path)), network(cluster.get(other_path))):
            subnet.report(path, f"overlaps {other_path} {cluster.get(other_path)}; move one of them")


@rule
def _routes(subnet: Section, cluster: Cluster) -> None:
    ours = subnet.get("type") == "Private" and not subnet.has("id")
    subnet.needs("additionalRoutes", ours, "a subnet of type Private that the cluster owns")
    subnet.unique("additionalRoutes", "cidr")
    for route in subnet.each("additionalRoutes"):
        destination, networks = network(route.get("cidr")), _networks(cluster)
        route.fault(destination in networks, "cidr", "is the network's own range, which has a route; remove it")
        if destination and route.get("target", "").startswith("pcx-"):
            local = any(destination[0] in other for other in networks)
            route.fault(local, "target", "a peering cannot take addresses inside the network; change the cidr")


@rule
def _pod_networking(spec: Section, cluster: Cluster) -> None:
    networking = spec.at("networking")
    networking.fault(len(networking.data) > 1, "", f"has {' and '.join(sorted(networking.data))}; keep one")
    networking.needs("amazonvpc", cluster.cloud == "aws", "cloudProvider: aws")
    networking.needs("gce", cluster.cloud == "gce", "cloudProvider: gce")
    for path in _IPV4_ONLY.split():
        networking.needs(path, not cluster.is_ipv6_only, "an IPv4 cluster")
    # Completion decides when there is no kubeProxy section, and the rule runs again after it.
    proxy_runs = spec.has("kubeProxy") and spec.get("kubeProxy.enabled", True)
    for path in ("kuberouter", "cilium.enableNodePort", "calico.bpfEnabled"):
        networking.needs(path, not proxy_runs, "spec.kubeProxy.enabled: false, because it replaces kube-proxy")
    _cilium(networking.at("cilium"), cluster)
    _calico(networking.at("calico"), cluster)


@rule
def _cilium(cilium: Section, cluster: Cluster) -> None:
    if cilium.get("identityAllocationMode") == "kvstore":
        cilium.needs("identityAllocationMode", cilium.get("etcdManaged"), "etcdManaged: true for kvstore")
    if cilium.get("ipam") == "eni":
        cilium.needs("ipam", cluster.cloud == "aws" and not cluster.is_ipv6_only, "an IPv4 cluster on AWS for eni")
    cilium.needs("bpfLBSockHostNSOnly", cilium.get("bpfLBSock"), "bpfLBSock: true")
    cilium.needs("encryptionType", cilium.get("enableEncryption"), "enableEncryption: true")
    cilium.needs("enableL7Proxy", not cilium.get("IPTablesRulesNoinstall"), "IPTablesRulesNoinstall: false")
    has_etcd = any(etcd.get("name") == "cilium" for etcd in cluster.etcd_clusters)
    cilium.needs("etcdManaged", has_etcd, "an entry named cilium in spec.etcdClusters")


@rule
def _calico(calico: Section, cluster: Cluster) -> None:
    encapsulation = calico.get("encapsulationMode")
    if cluster.is_ipv6_only:
        calico.needs("awsSrcDstCheck", calico.get("awsSrcDstCheck") == "DoNothing", "to be DoNothing with IPv6")
    fits = (encapsulation == "none") == cluster.is_ipv6_only
    calico.needs("encapsulationMode", fits, "to be none with IPv6, and ipip or vxlan with IPv4")
    for mode in ("ipip", "vxlan"):
        if calico.get(f"{mode}Mode") != "Never":
            calico.needs(f"{mode}Mode", encapsulation in (None, mode), f"encapsulationMode: {mode}, or to be Never")
