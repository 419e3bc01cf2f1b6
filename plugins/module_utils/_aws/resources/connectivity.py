"""The kinds that carry a cluster's traffic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._common.concurrency import Memo
from ..._plan.resource import Kind
from ..._spec.cluster import Cluster
from ..account import Account, AwsKind
from .classic_load_balancers import ClassicLoadBalancers
from .dns_records import DnsRecords
from .dns_zones import DnsZoneAssociations, DnsZones
from .gateways import EgressOnlyGateways, ElasticIps, InternetGateways, NatGateways
from .load_balancers import Listeners, LoadBalancers, TargetGroups
from .marks import NatGatewayTags, SharedTags
from .occupants import NetworkInterfaces
from .routes import Routes, RouteTableAssociations, RouteTables
from .security_group_rules import SecurityGroupRules
from .security_groups import SecurityGroups
from .subnets import Subnets
from .vpcs import DhcpOptions, VpcRanges, Vpcs

_KINDS: tuple[type[AwsKind], ...] = (
    Vpcs,
    DhcpOptions,
    VpcRanges,
    Subnets,
    InternetGateways,
    EgressOnlyGateways,
    ElasticIps,
    NatGateways,
    RouteTables,
    Routes,
    RouteTableAssociations,
    SharedTags,
    NatGatewayTags,
    SecurityGroups,
    SecurityGroupRules,
    NetworkInterfaces,
    LoadBalancers,
    Listeners,
    TargetGroups,
    ClassicLoadBalancers,
    DnsZones,
    DnsZoneAssociations,
    DnsRecords,
)


def connectivity_kinds(account: Account) -> list[Kind]:
    # Read once, so that applying the plan goes by the same specs although it has replaced them in the store.
    earlier: Memo[None, Sequence[Cluster]] = Memo(lambda _key: account.earlier())
    remembering = replace(account, earlier=lambda: earlier(None))
    return [kind(remembering) for kind in _KINDS]
