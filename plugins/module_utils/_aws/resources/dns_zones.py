"""The Route53 zone that holds the cluster's names, and a private zone's tie to the VPC."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Iterator

from ..._common.data import Json
from ..._common.log import log
from ..._model.dns import plain
from ..._plan.resource import Found, Resource, Scope
from ..account import Account, AwsKind
from ..lag import write_once
from ..model.dns import zone_name
from ..network_lookup import fitting_zones, hosted_zones, zone_id

_NO_VPC_YET = ("InvalidVPCId",)


def _link(account: Account, vpc: str) -> Json:
    return {"VPCId": vpc, "VPCRegion": account.region}


class DnsZones(AwsKind):
    """Only a zone that was made for the cluster goes with it, and only if nobody has put records there."""

    name, service = "dns-zone", "route53"
    uses = ("vpc",)
    if_missing = "create the hosted zone, or correct spec.dnsZone"

    @property
    def _maker(self) -> str:
        """How a zone's caller reference begins if it was made here. A cluster's name could be too long for one."""
        return f"kopsible-{hashlib.sha256(self.account.cluster.name.encode()).hexdigest()[:32]}-"

    def observe(self, scope: Scope) -> Iterator[Found]:
        cluster = self.account.cluster
        if cluster.publishes_dns_records:
            for zone in fitting_zones(hosted_zones(self.api), cluster):
                owned = zone.get("CallerReference", "").startswith(self._maker)
                yield Found(zone_name(cluster), {"domain": plain(zone["Name"])}, {"id": zone_id(zone)}, owned=owned)

    def create(self, resource: Resource) -> Json:
        reference = self._maker + uuid.uuid4().hex
        request: Json = {
            "Name": resource.fields["domain"],
            "CallerReference": reference,
            "HostedZoneConfig": {"PrivateZone": True},
            "VPC": _link(self.account, resource.settings["vpc"]),
        }
        zone = write_once(
            lambda: self.api.call("create_hosted_zone", _NO_VPC_YET, **request)["HostedZone"],
            lambda: next((zone for zone in hosted_zones(self.api) if zone.get("CallerReference") == reference), None),
            ["HostedZoneAlreadyExists"],
        )
        return {"id": zone_id(zone)}

    def delete(self, found: Found) -> None:
        zone = found.outputs["id"]
        if self.api.optional("delete_hosted_zone", ["HostedZoneNotEmpty", "NoSuchHostedZone"], Id=zone) is None:
            log.warning("The hosted zone %s was not deleted, as it holds other records or is gone already.", zone)


class DnsZoneAssociations(AwsKind):
    """A shared VPC stays tied to the zone, as others in it may rely on that."""

    name, service = "dns-zone-association", "route53"
    uses = ("vpc", "dns-zone")

    def _links(self, zone: str) -> list[Json]:
        return list(self.api.call("get_hosted_zone", Id=zone).get("VPCs", ()))

    def observe(self, scope: Scope) -> Iterator[Found]:
        for zone in scope.found("dns-zone") if self.account.cluster.dns == "Private" else ():
            links = self._links(zone.outputs["id"])
            for vpc in scope.found("vpc"):
                if _link(self.account, vpc.outputs["id"]) in links:
                    owned = vpc.owned and len(links) > 1  # a private zone must keep its last VPC
                    yield Found(self.account.cluster.name, {"vpc": vpc.outputs["id"]}, zone.outputs, owned=owned)

    def create(self, resource: Resource) -> Json:
        zone, link = resource.settings["zone"], _link(self.account, resource.fields["vpc"])
        if link not in self._links(zone):
            write_once(
                lambda: self.api.call("associate_vpc_with_hosted_zone", _NO_VPC_YET, HostedZoneId=zone, VPC=link),
                lambda: link in self._links(zone),
                ["ConflictingDomainExists"],
            )
        return {}

    def delete(self, found: Found) -> None:
        self.api.optional(
            "disassociate_vpc_from_hosted_zone",
            ["VPCAssociationNotFound", "NoSuchHostedZone", "LastVPCAssociation"],
            HostedZoneId=found.outputs["id"],
            VPC=_link(self.account, found.fields["vpc"]),
        )
