"""The VPC with its DHCP options and further address ranges."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from ipaddress import IPv4Network
from typing import Any

from ..._common.concurrency import parallel, wait_until
from ..._common.data import Json, dig
from ..._common.errors import refuse
from ..._plan.handover import Handover
from ..._plan.resource import Found, Resource, Scope
from ..._sessions.aws import Api
from ..._spec.handover import newly_names_network, other_network
from ..account import AwsKind
from ..handover import handover_of
from ..lag import write_once
from ..tags import filter_by, is_owned, tags_of
from . import guard_duty
from .occupants import delete_when_vacant
from .tagged import GONE, NOT_YET, Ec2Kind

_ATTRIBUTES = {"dns_support": "EnableDnsSupport", "dns_hostnames": "EnableDnsHostnames"}
ASSOCIATES_WITHIN = 300


def ipv6_ranges(holder: Json, states: Collection[str] = ("associating", "associated")) -> list[Json]:
    """Of a VPC or subnet. Amazon's own come first."""
    ranges = holder.get("Ipv6CidrBlockAssociationSet", ())
    current = [entry for entry in ranges if dig(entry, "Ipv6CidrBlockState.State") in states]
    return sorted(current, key=lambda entry: entry.get("Ipv6Pool") != "Amazon")


def _ipv4_ranges(vpc: Json, states: Collection[str] = ("associating", "associated")) -> dict[str, str]:
    """The ID of each range's association."""
    ranges = vpc.get("CidrBlockAssociationSet", ())
    return {
        entry["CidrBlock"]: entry["AssociationId"] for entry in ranges if entry["CidrBlockState"]["State"] in states
    }


def _read(ec2: Api, vpc: str) -> Json:
    """Empty until it shows."""
    return next(iter(ec2.items("describe_vpcs", "Vpcs", Filters=[filter_by("vpc-id", vpc)])), {})


def _associate(ec2: Api, vpc: str, has_range: Callable[[Json], object], **wanted: Any) -> None:
    write_once(
        lambda: ec2.call("associate_vpc_cidr_block", NOT_YET, VpcId=vpc, **wanted),
        lambda: has_range(_read(ec2, vpc)),
        ("CidrConflict", "CidrLimitExceeded", "InvalidVpc.Range"),
    )


class DhcpOptions(Ec2Kind):
    name, tag_type = "dhcp-options", "dhcp-options"
    describe, listing = "describe_dhcp_options", "DhcpOptions"
    immutable = ("options",)

    def observe(self, scope: Scope) -> Iterator[Found]:
        for item in [] if self.cluster.shares_network else self.tagged():
            tags = tags_of(item)
            if is_owned(tags, self.cluster.name):
                options = {o["Key"]: [value["Value"] for value in o["Values"]] for o in item["DhcpConfigurations"]}
                yield Found(self.cluster.name, {"options": options, "tags": tags}, {"id": item["DhcpOptionsId"]})

    def create(self, resource: Resource) -> Json:
        options = [{"Key": key, "Values": values} for key, values in resource.fields["options"].items()]
        made = self.create_once("create_dhcp_options", "DhcpOptions", resource, DhcpConfigurations=options)
        if not tags_of(made):
            self.add_tags(made["DhcpOptionsId"], resource.fields["tags"])  # emulators drop tags given at creation
        return {"id": made["DhcpOptionsId"]}

    def delete(self, found: Found) -> None:
        self.api.optional(
            "delete_dhcp_options", GONE, retry_on=["DependencyViolation"], DhcpOptionsId=found.outputs["id"]
        )


class Vpcs(Ec2Kind):
    name, tag_type = "vpc", "vpc"
    kops_names = ("VPCAmazonIPv6CIDRBlock", "VPCDHCPOptionsAssociation")
    describe, listing = "describe_vpcs", "Vpcs"
    uses = ("dhcp-options",)
    immutable = ("cidr",)

    def observe(self, scope: Scope) -> Iterable[Found]:
        if not (shared := self.cluster.get("networkID")):
            return [self._found(self.cluster.name, vpc, list(_ATTRIBUTES)) for vpc in self._made()]
        found = [self._found(shared, vpc, ["dns_support"]) for vpc in self.listed_by("vpc-id", [shared])]
        if not self.account.teardown and newly_names_network(self.cluster, self.account.earlier()):
            refuse(other_network(vpc["VpcId"], shared) for vpc in self._made() if vpc["VpcId"] != shared)
        return found

    def _made(self) -> list[Json]:
        return [vpc for vpc in self.tagged() if is_owned(tags_of(vpc), self.cluster.name)]

    def handover(self, scope: Scope) -> Handover:
        return handover_of(self.account, scope)

    def _found(self, name: str, vpc: Json, attributes: list[str]) -> Found:
        def read(field: str) -> tuple[str, bool]:
            attribute = _ATTRIBUTES[field]
            asked = attribute.replace("Enable", "enable")
            reply = self.api.call("describe_vpc_attribute", retry_on=NOT_YET, VpcId=vpc["VpcId"], Attribute=asked)
            return field, reply[attribute]["Value"]

        ranges = ipv6_ranges(vpc, ["associated"])
        fields = {
            "cidr": vpc["CidrBlock"],
            "ipv6": bool(ranges),
            "dhcp_options": vpc.get("DhcpOptionsId"),
            "tags": tags_of(vpc),
            **dict(parallel(read, [] if self.account.teardown else attributes)),
        }
        outputs = {"id": vpc["VpcId"], "ipv4_ranges": _ipv4_ranges(vpc), "ipv6_pending": bool(ipv6_ranges(vpc))}
        if ranges:
            outputs["ipv6_cidr"] = ranges[0]["Ipv6CidrBlock"]
        return Found(name, fields, outputs, owned=not self.cluster.shares_network)

    def create(self, resource: Resource) -> Json:
        vpc = self.create_once("create_vpc", "Vpc", resource, CidrBlock=resource.fields["cidr"])["VpcId"]
        new = Found(resource.name, {}, {"id": vpc, "ipv6_pending": False})
        ipv6, *_rest = parallel(
            lambda field: self.configure(resource, new, [field]), ["ipv6", "dns_hostnames", "dhcp_options"]
        )
        return {"id": vpc} | ipv6

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        vpc = found.outputs["id"]
        for field, attribute in _ATTRIBUTES.items():  # in this order, as host names need DNS
            if field in changed:
                setting: Json = {attribute: {"Value": True}}
                self.api.call("modify_vpc_attribute", retry_on=NOT_YET, VpcId=vpc, **setting)
        if "dhcp_options" in changed:
            options = resource.fields["dhcp_options"]
            self.api.call("associate_dhcp_options", retry_on=NOT_YET, VpcId=vpc, DhcpOptionsId=options)
        if "ipv6" not in changed:
            return {}
        if not found.outputs["ipv6_pending"]:
            _associate(self.api, vpc, ipv6_ranges, AmazonProvidedIpv6CidrBlock=True)
        assigned = wait_until(
            lambda: ipv6_ranges(_read(self.api, vpc), ["associated"]), f"the IPv6 range of {vpc}", ASSOCIATES_WITHIN
        )
        return {"ipv6_cidr": assigned[0]["Ipv6CidrBlock"]}

    def delete(self, found: Found) -> None:
        vpc = found.outputs["id"]
        delete_when_vacant(self.account, "delete_vpc", None, lambda: self._tenants(vpc), VpcId=vpc)

    def _tenants(self, vpc: str) -> list[str]:
        """What others have put into the VPC, or tied to it. If all of that is GuardDuty's, it is deleted here."""
        inside = filter_by("vpc-id", vpc)
        peering = ("vpc_peering_connections", "VpcPeeringConnection")
        searches = [
            ("subnets", "Subnet", [inside]),
            ("route_tables", "RouteTable", [inside]),
            ("security_groups", "SecurityGroup", [inside]),
            ("vpc_endpoints", "VpcEndpoint", [inside]),
            (*peering, [filter_by("requester-vpc-info.vpc-id", vpc)]),
            (*peering, [filter_by("accepter-vpc-info.vpc-id", vpc)]),
        ]

        def search(entry: tuple[str, str, list[Json]]) -> dict[str, Json]:
            things, noun, filters = entry
            items = self.api.items(f"describe_{things}", f"{noun}s", Filters=filters)
            label = things.replace("_", " ").removesuffix("s")
            return {
                f"{label} {item.get('GroupId') or item[noun + 'Id']}": item
                for item in items
                if _is_tenant(item, vpc) and not self.owns(tags_of(item))
            }

        tenants = {name: item for found in parallel(search, searches) for name, item in found.items()}
        staying = sorted(name for name, item in tenants.items() if not guard_duty.is_managed(item))
        if not staying:
            guard_duty.leave_vpc(self.api, vpc, tenants.values())
        return staying


def _is_tenant(item: Json, vpc: str) -> bool:
    if "Status" in item:
        ends = dig(item, "RequesterVpcInfo.VpcId"), dig(item, "AccepterVpcInfo.VpcId")
        return vpc in ends and item["Status"]["Code"] not in ("deleted", "deleting", "rejected", "failed", "expired")
    goes_with_vpc = item.get("GroupName") == "default" or any(link.get("Main") for link in item.get("Associations", ()))
    return not goes_with_vpc and item.get("State", "").lower() not in ("deleted", "deleting")


class VpcRanges(AwsKind):
    name = "vpc-cidr"
    kops_names = ("VPCCIDRBlock",)

    def observe(self, scope: Scope) -> Iterator[Found]:
        for vpc in [] if self.account.teardown else scope.found("vpc"):
            for cidr, association in vpc.outputs["ipv4_ranges"].items():
                if vpc.owned and cidr != vpc.fields["cidr"]:
                    keep = self._reason_to_stay(scope, cidr)
                    yield Found(cidr, {"vpc": vpc.outputs["id"]}, {"id": association}, keep=keep)

    def _reason_to_stay(self, scope: Scope, cidr: str) -> str | None:
        if cidr in self.account.cluster.get("additionalNetworkCIDRs", ()):
            return None
        leaving = {subnet.outputs["id"] for subnet in scope.found("subnet") if subnet.owned and not subnet.keep}
        inside = filter_by("vpc-id", scope.found("vpc")[0].outputs["id"])
        for subnet in self.api.items("describe_subnets", "Subnets", Filters=[inside]):
            own = subnet.get("CidrBlock")
            if own and subnet["SubnetId"] not in leaving and IPv4Network(own).overlaps(IPv4Network(cidr)):
                return f"subnet {subnet['SubnetId']} lies in it"
        return None

    def create(self, resource: Resource) -> Json:
        vpc, cidr = resource.fields["vpc"], resource.name
        _associate(self.api, vpc, lambda item: cidr in _ipv4_ranges(item), CidrBlock=cidr)
        wait_until(
            lambda: cidr in _ipv4_ranges(_read(self.api, vpc), ["associated"]),
            f"{cidr} to join {vpc}",
            ASSOCIATES_WITHIN,
        )
        return {}

    def delete(self, found: Found) -> None:
        absent, in_use = ["InvalidVpcCidrBlockAssociationID.NotFound"], ["InvalidCidrBlock.InUse"]
        self.api.optional("disassociate_vpc_cidr_block", absent, retry_on=in_use, AssociationId=found.outputs["id"])
