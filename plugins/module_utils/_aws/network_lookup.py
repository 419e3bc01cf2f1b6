"""AWS's answers about networks and DNS zones that already exist."""

from __future__ import annotations

from .._common.concurrency import Memo, background
from .._common.data import Json, dig
from .._common.errors import Problem, Refused
from .._model.dns import is_within, plain
from .._sessions.aws import Api, AwsSession
from .._spec.cluster import Cluster
from .._spec.lookup import ExistingNetwork, ExistingSubnet, Lookup
from .tags import filter_by


def zone_id(zone: Json) -> str:
    return str(zone["Id"]).removeprefix("/hostedzone/")


def fitting_zones(zones: list[Json], cluster: Cluster) -> list[Json]:
    """Those that `dnsZone` names or, without it, the closest ones above the cluster's name."""
    given = cluster.get("dnsZone", "")
    if given and "." not in given:
        return [zone for zone in zones if zone_id(zone) == given.removeprefix("/hostedzone/")]
    zones = [zone for zone in zones if dig(zone, "Config.PrivateZone", False) == (cluster.dns == "Private")]
    above = [zone["Name"] for zone in zones if is_within(cluster.name, zone["Name"])]
    domain = f"{plain(given)}." if given else max(above, key=len, default=None)
    return [zone for zone in zones if zone["Name"] == domain]


def hosted_zones(route53: Api) -> list[Json]:
    return route53.items("list_hosted_zones", "HostedZones")


class NetworkLookup(Lookup):
    def __init__(self, session: AwsSession, region: str) -> None:
        self._session = session
        self._region = region
        self._networks = Memo(self._read_network)
        self._subnets: Memo[str, list[Json]] = Memo(lambda subnet_id: self._describe("subnets", "subnet-id", subnet_id))
        self._zones: Memo[None, list[Json]] = Memo(lambda _key: hosted_zones(session.api("route53", region)))

    def prefetch_network(self, cluster: Cluster) -> None:
        if cluster.publishes_dns_records and not cluster.get("dnsZone"):
            self._zones.start(None)
        if cluster.shares_network and not all([cluster.get("networkCIDR"), *(s.get("cidr") for s in cluster.subnets)]):
            self._networks.start(cluster.get("networkID"))

    def network(self, network_id: str) -> ExistingNetwork | None:
        return self._networks(network_id)

    def network_of_subnet(self, subnet_id: str) -> ExistingNetwork | None:
        subnets = self._subnets(subnet_id)
        return self.network(subnets[0]["VpcId"]) if subnets else None

    def dns_zone(self, cluster: Cluster) -> str | None:
        ids = [zone_id(zone) for zone in fitting_zones(self._zones(None), cluster)]
        if len(ids) > 1:
            message = f"several hosted zones fit {cluster.name} ({', '.join(ids)}); give the ID of one"
            raise Refused([Problem("spec.dnsZone", message)])
        return ids[0] if ids else None

    def _describe(self, things: str, name: str, value: str) -> list[Json]:
        ec2 = self._session.api("ec2", self._region)
        return ec2.items(f"describe_{things}", things.title(), Filters=[filter_by(name, value)])

    def _read_network(self, network_id: str) -> ExistingNetwork | None:
        listing = background(lambda: self._describe("subnets", "vpc-id", network_id))
        vpcs = self._describe("vpcs", "vpc-id", network_id)
        subnets = [
            ExistingSubnet(subnet["SubnetId"], subnet["AvailabilityZone"], subnet.get("CidrBlock", ""))
            for subnet in listing.result()
        ]
        return ExistingNetwork(network_id, vpcs[0]["CidrBlock"], subnets) if vpcs else None
