"""The VPC and its subnets. What the cluster only borrows goes by its ID."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from ..._plan.resource import Lifecycle, Resource
from ..._plan.values import Derived, Key, Ref
from ..._spec.cluster import Cluster
from ..tags import Tags, cluster_tags, shared_tags

PUBLIC_TYPES = ("Public", "Utility")
PUBLIC_BALANCERS_TAG = "kubernetes.io/role/elb"
INTERNAL_BALANCERS_TAG = "kubernetes.io/role/internal-elb"
KARPENTER_GROUP_TAG = "kops.k8s.io/instance-group/"


def vpc_id(cluster: Cluster) -> Ref:
    return Ref("vpc", cluster.get("networkID") or cluster.name)


def subnet_ref(cluster: Cluster, subnet: Json) -> Ref:
    return Ref("subnet", subnet.get("id") or f"{subnet['name']}.{cluster.name}")


def subnet_id(context: Context, subnet_name: str) -> Ref:
    cluster = context.cluster
    return subnet_ref(cluster, next(subnet for subnet in cluster.subnets if subnet["name"] == subnet_name))


def network_resources(context: Context) -> Iterator[Resource]:
    cluster = context.cluster
    yield from _shared_vpc(context) if cluster.shares_network else _own_vpc(context)
    borrowed: dict[str, Tags] = {}
    for subnet in cluster.subnets:
        if not subnet.get("id"):
            yield _own_subnet(cluster, subnet)
            continue
        yield Resource("subnet", subnet["id"], {"vpc": vpc_id(cluster)}, shared=True)
        # One subnet may be listed twice, as a private and as a utility subnet.
        borrowed[subnet["id"]] = _purpose_tags(cluster, subnet) | borrowed.get(subnet["id"], {})
    for name, tags in borrowed.items():
        if tags:
            yield tags_on_shared(cluster, Ref("subnet", name), tags)


def tags_on_shared(cluster: Cluster, holder: Ref, tags: Tags | None = None) -> Resource:
    return Resource("shared-tags", holder.name, {"tags": shared_tags(cluster) | (tags or {})}, {"holder": holder})


def _shared_vpc(context: Context) -> Iterator[Resource]:
    fields: Json = {} if context.flags.enabled("VPCSkipEnableDNSSupport") else {"dns_support": True}
    if cidr := context.cluster.get("networkCIDR"):
        fields["cidr"] = cidr
    yield Resource("vpc", vpc_id(context.cluster).name, fields, shared=True, lifecycle=Lifecycle.CHECK)


def _own_vpc(context: Context) -> Iterator[Resource]:
    cluster = context.cluster
    tags = cluster_tags(cluster, cluster.name)
    domain = "ec2.internal" if context.region == "us-east-1" else f"{context.region}.compute.internal"
    options = {"domain-name": [domain], "domain-name-servers": ["AmazonProvidedDNS"]}
    dhcp = Resource("dhcp-options", cluster.name, {"options": options, "tags": tags})
    yield dhcp
    yield Resource(
        "vpc",
        cluster.name,
        {
            "cidr": cluster.get("networkCIDR"),
            "ipv6": True,
            "dns_support": True,
            "dns_hostnames": True,
            "dhcp_options": dhcp.ref(),
            "tags": tags,
        },
    )
    for cidr in cluster.get("additionalNetworkCIDRs", ()):
        yield Resource("vpc-cidr", cidr, {"vpc": vpc_id(cluster)})


def _own_subnet(cluster: Cluster, subnet: Json) -> Resource:
    name = subnet_ref(cluster, subnet).name
    ipv4, ipv6 = subnet.get("cidr") or None, subnet.get("ipv6CIDR") or None
    attributes: Json = {"AssignIpv6AddressOnCreation": bool(ipv6)}
    if cluster.has("cloudControllerManager"):
        attributes["PrivateDnsHostnameTypeOnLaunch"] = "resource-name"
        attributes["EnableResourceNameDnsARecordOnLaunch" if ipv4 else "EnableDns64"] = True
        if ipv6:
            attributes["EnableResourceNameDnsAAAARecordOnLaunch"] = True
    fields = {
        "vpc": vpc_id(cluster),
        "zone": subnet["zone"],
        "cidr": ipv4,
        "ipv6_cidr": ipv6 and _ipv6_range(cluster, ipv6),
        "attributes": attributes,
        # Even with DisableSubnetTags, because a subnet without the cluster's tags would never be found again.
        "tags": cluster_tags(cluster, name) | _purpose_tags(cluster, subnet),
    }
    ranges = tuple(Key("vpc-cidr", cidr) for cidr in cluster.get("additionalNetworkCIDRs", ()))
    return Resource("subnet", name, fields, after=ranges)


def _ipv6_range(cluster: Cluster, text: str) -> str | Derived:
    if text.startswith("/"):
        return Derived(part_of_range, Ref("vpc", vpc_id(cluster).name, "ipv6_cidr"), text)
    return str(ipaddress.ip_network(text, strict=False))


def part_of_range(whole: str, part: str) -> str:
    """`/64#1f` is the range of that length and hexadecimal number within `whole`."""
    try:
        network = ipaddress.IPv6Network(whole)
    except ValueError:
        return f"{part} of {whole}"  # while planning, the VPC may have no range yet
    length, number = part[1:].split("#")
    return f"{network.network_address + (int(number, 16) << (128 - int(length)))}/{length}"


def _purpose_tags(cluster: Cluster, subnet: Json) -> Tags:
    """They tell the cluster's controllers where to put load balancers and nodes."""
    if cluster.get("DisableSubnetTags"):
        return {}
    tags = {"SubnetType": subnet["type"]}
    if subnet["type"] in PUBLIC_TYPES:
        tags[PUBLIC_BALANCERS_TAG] = "1"
    if _takes_internal_balancers(cluster, subnet):
        tags[INTERNAL_BALANCERS_TAG] = "1"
    for group in cluster.groups:
        if group.is_karpenter and subnet["name"] in group.get("subnets", ()):
            tags[KARPENTER_GROUP_TAG + group.name] = "true"
    return tags


def _takes_internal_balancers(cluster: Cluster, subnet: Json) -> bool:
    if subnet["type"] in PUBLIC_TYPES:
        return not cluster.is_ipv6_only and all(other["type"] in PUBLIC_TYPES for other in cluster.subnets)
    return subnet["type"] == "DualStack" or not any(
        other["type"] == "DualStack" and other["zone"] == subnet["zone"] for other in cluster.subnets
    )
