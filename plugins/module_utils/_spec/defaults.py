"""The defaults that are stored with a spec, because they must never change by themselves."""

from __future__ import annotations

from dataclasses import replace

from .._common.data import Json, dig, merged, without_none
from .._common.errors import Problem, Refused
from .channel import Channel
from .cluster import Cluster
from .lookup import Lookup
from .machines import keeping_machine
from .subnets import existing_network, subnet_ranges
from .validation.formats import network

_NETWORK_RANGES = {"aws": "172.20.0.0/16", "azure": "10.0.0.0/16"}


def with_defaults(cluster: Cluster, stored: Cluster | None, lookup: Lookup, channel: Channel) -> Cluster:
    """What goes into `config` and `instancegroup/*`. What the spec leaves out is taken from `stored` if it is there."""
    before = stored.spec if stored else {}
    cluster = _with_fields(cluster, _network_ranges(cluster, before, lookup))
    cluster = _with_fields(cluster, subnet_ranges(cluster, stored, lookup))
    cluster = _with_fields(cluster, _floating_network(cluster, before, lookup))
    defaults = {
        "configBase": before.get("configBase"),
        "kubernetesVersion": cluster.get("kubernetesVersion")
        or before.get("kubernetesVersion")
        or _version(cluster, channel),
        "nonMasqueradeCIDR": before.get("nonMasqueradeCIDR", "100.64.0.0/10"),
        "masterPublicName": f"api.{cluster.name}" if cluster.dns == "Public" else None,
    }
    cluster = replace(cluster, spec={**without_none(defaults), **cluster.spec})
    if cluster.etcd_clusters:
        retention = {"manager": {"backupRetentionDays": 90}}
        cluster = _with_fields(cluster, {"etcdClusters": [merged(retention, etcd) for etcd in cluster.etcd_clusters]})
    if cluster.has("egressProxy"):
        cluster = _with_fields(cluster, {"egressProxy": {"excludes": _proxy_excludes(cluster)}})
    former = {group.name: group.spec for group in stored.groups} if stored else {}
    groups = (keeping_machine(group, former.get(group.name, {}), lookup) for group in cluster.groups)
    return replace(cluster, groups=tuple(groups))


def _with_fields(cluster: Cluster, fields: Json) -> Cluster:
    return replace(cluster, spec=merged(cluster.spec, fields))


def _version(cluster: Cluster, channel: Channel) -> str:
    if version := channel.for_cluster(cluster).kubernetes_version(cluster.kops_version):
        return version
    message = f"The channel {channel.location} recommends no version. Set one, such as 1.35.5."
    raise Refused([Problem("spec.kubernetesVersion", message)])


def _network_ranges(cluster: Cluster, before: Json, lookup: Lookup) -> Json:
    if cluster.has("networkCIDR") or cluster.cloud not in _NETWORK_RANGES:
        return {}
    cidr = before.get("networkCIDR")
    if cidr is None and cluster.shares_network:
        cidr = existing_network(cluster.spec["networkID"], lookup).cidr
    fields = {"networkCIDR": cidr or _NETWORK_RANGES[cluster.cloud]}
    if cluster.has("networking.amazonvpc") and not cluster.is_ipv6_only:
        # Pods get their addresses from the VPC.
        fields["nonMasqueradeCIDR"] = before.get("nonMasqueradeCIDR", fields["networkCIDR"])
    return fields


def _floating_network(cluster: Cluster, before: Json, lookup: Lookup) -> Json:
    """OpenStack's cloud controller takes only an ID."""
    balancer, former = (dig(spec, "cloudConfig.openstack.loadbalancer", {}) for spec in (cluster.spec, before))
    name = balancer.get("floatingNetwork")
    if not name or "floatingNetworkID" in balancer or not cluster.has("cloudConfig.openstack.router"):
        return {}
    known = former.get("floatingNetwork") == name and former.get("floatingNetworkID")
    found = without_none({"floatingNetworkID": known or lookup.external_network_id(name)})
    return {"cloudConfig": {"openstack": {"loadbalancer": found}}}


def _proxy_excludes(cluster: Cluster) -> str:
    """The user's list, and what nodes must reach directly."""
    given, internal = cluster.get("egressProxy.excludes", ""), cluster.spec["nonMasqueradeCIDR"]
    parsed = network(internal)
    direct = [
        "127.0.0.1",
        "localhost",
        cluster.get("clusterDNSDomain"),
        cluster.get("masterPublicName"),
        cluster.name,
        parsed and str(parsed.network_address + 1),
        internal,
        "169.254.169.254" if cluster.cloud == "aws" else None,
        cluster.get("networkCIDR"),
        *cluster.get("additionalNetworkCIDRs", ()),
    ]
    # kOps looks for each as a substring, and the two tools have to agree on the result.
    return ",".join(filter(None, [given, *(entry for entry in direct if entry and entry not in given)]))
