"""Subnets, the cluster's own and borrowed ones."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ..._common.concurrency import parallel, wait_until
from ..._common.data import Json, dig
from ..._common.errors import Problem, refuse
from ..._plan.resource import Found, Resource, Scope
from ..._spec.handover import newly_named_subnets, other_subnet
from ..lag import write_once
from ..model.network import INTERNAL_BALANCERS_TAG, KARPENTER_GROUP_TAG, PUBLIC_BALANCERS_TAG, subnet_ref
from ..model.routing import NAT_GATEWAY_TAG
from ..tags import filter_by, is_owned, tags_of
from .occupants import delete_when_vacant, reason_to_stay
from .tagged import NOT_YET, Ec2Kind
from .vpcs import ASSOCIATES_WITHIN, ipv6_ranges

_ASSIGN_IPV6 = "AssignIpv6AddressOnCreation"
# Each attribute as it is written, and where it is read.
_ATTRIBUTES = {
    _ASSIGN_IPV6: _ASSIGN_IPV6,
    "EnableDns64": "EnableDns64",
    "PrivateDnsHostnameTypeOnLaunch": "PrivateDnsNameOptionsOnLaunch.HostnameType",
    "EnableResourceNameDnsARecordOnLaunch": "PrivateDnsNameOptionsOnLaunch.EnableResourceNameDnsARecord",
    "EnableResourceNameDnsAAAARecordOnLaunch": "PrivateDnsNameOptionsOnLaunch.EnableResourceNameDnsAAAARecord",
}
_RANGE_GONE = ("InvalidSubnetCidrBlockAssociationID.NotFound",)


def _attributes(subnet: Json) -> Json:
    return {name: dig(subnet, path, False) for name, path in _ATTRIBUTES.items()}


class Subnets(Ec2Kind):
    name, tag_type = "subnet", "subnet"
    describe, listing = "describe_subnets", "Subnets"
    uses = ("vpc", "vpc-cidr", "route-table", "internet-gateway", "egress-only-gateway")
    immutable = ("vpc", "zone", "cidr")

    def observe(self, scope: Scope) -> Iterable[Found]:
        borrowed = {subnet["id"] for subnet in self.cluster.subnets if subnet.get("id")}
        found = parallel(
            lambda item: self._found(item, borrowed), self.tagged_or_named("SubnetId", "subnet-id", borrowed)
        )
        if not self.account.teardown:
            refuse(self._moves(found))
        rolling = {subnet.fields["zone"]: subnet.name for subnet in found if subnet.keep}
        return [self._with_neighbour(subnet, rolling) for subnet in found]

    def _moves(self, found: list[Found]) -> Iterator[Problem]:
        """An ID that is new in the spec must name the subnet that the cluster already runs in."""
        for entry in newly_named_subnets(self.cluster, self.account.earlier()):
            for subnet in found:
                if subnet.owned and subnet.name == f"{entry['name']}.{self.cluster.name}":
                    yield other_subnet(self.cluster, entry, subnet.outputs["id"])

    def _with_neighbour(self, subnet: Found, rolling: dict[str, str]) -> Found:
        """A subnet that waits for a roll still needs the one that holds its zone's NAT gateway."""
        neighbour = rolling.get(subnet.fields["zone"])
        dropped = subnet.owned and not subnet.keep and not self._name_in_spec(subnet.fields)
        if neighbour and dropped and NAT_GATEWAY_TAG in subnet.fields["tags"]:
            return replace(subnet, keep=f"it holds the NAT gateway of subnet {neighbour}, which stays")
        return subnet

    def _found(self, item: Json, borrowed: set[str]) -> Found:
        identity, tags, ranges = item["SubnetId"], tags_of(item), ipv6_ranges(item)
        fields = {
            "vpc": item["VpcId"],
            "zone": item["AvailabilityZone"],
            "cidr": item.get("CidrBlock") or None,
            "ipv6_cidr": ranges[0]["Ipv6CidrBlock"] if ranges else None,
            "attributes": _attributes(item),
            "tags": tags,
        }
        outputs = {"id": identity, "ipv6_associations": [entry["AssociationId"] for entry in ranges]}
        name = self._name_in_spec(fields) if is_owned(tags, self.cluster.name) else None
        if identity in borrowed or not (name or self.owns(tags)):
            return Found(identity, fields, outputs, owned=False)
        keep = None if name or self.account.teardown else reason_to_stay(self.account, filter_by("subnet-id", identity))
        return Found(name or tags.get("Name") or identity, fields, outputs, keep=keep)

    def _name_in_spec(self, fields: Json) -> str | None:
        """Its range counts first, so that a renamed subnet is still the same subnet."""
        own = {subnet_ref(self.cluster, s).name: s.get("cidr") for s in self.cluster.subnets if not s.get("id")}
        by_range = [name for name, cidr in own.items() if cidr and cidr == fields["cidr"]]
        return next(iter(by_range or own.keys() & {fields["tags"].get("Name")}), None)

    def is_own_tag(self, key: str) -> bool:
        of_purpose = key in (PUBLIC_BALANCERS_TAG, INTERNAL_BALANCERS_TAG) or key.startswith(KARPENTER_GROUP_TAG)
        return (of_purpose and not self.cluster.get("DisableSubnetTags")) or super().is_own_tag(key)

    def create(self, resource: Resource) -> Json:
        fields = resource.fields
        subnet = self.create_once(
            "create_subnet",
            "Subnet",
            resource,
            VpcId=fields["vpc"],
            AvailabilityZone=fields["zone"],
            CidrBlock=fields["cidr"],
            Ipv6CidrBlock=fields["ipv6_cidr"],
            Ipv6Native=None if fields["cidr"] else True,
        )
        if fields["ipv6_cidr"]:
            self._await_ranges(subnet["SubnetId"], [fields["ipv6_cidr"]])
        self._set_attributes(subnet["SubnetId"], _attributes(subnet), fields["attributes"])
        return {"id": subnet["SubnetId"]}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        subnet, attributes, ipv6 = found.outputs["id"], found.fields["attributes"], resource.fields["ipv6_cidr"]
        if "ipv6_cidr" in changed:
            # AWS keeps a range for as long as an attribute relies on it (terraform-provider-aws, vpc_subnet.go).
            unused = {_ASSIGN_IPV6: False, "EnableDns64": False, "EnableResourceNameDnsAAAARecordOnLaunch": False}
            self._set_attributes(subnet, attributes, unused)
            attributes = attributes | unused
            for association in found.outputs["ipv6_associations"]:
                self.api.optional("disassociate_subnet_cidr_block", _RANGE_GONE, AssociationId=association)
                self._await_ranges(subnet, [])
            if ipv6:
                write_once(
                    lambda: self.api.call("associate_subnet_cidr_block", NOT_YET, SubnetId=subnet, Ipv6CidrBlock=ipv6),
                    lambda: self._has_ranges(subnet, [ipv6]),
                    ("InvalidSubnet.Conflict", "CidrLimitExceeded"),
                )
                self._await_ranges(subnet, [ipv6])
        self._set_attributes(subnet, attributes, resource.fields["attributes"])

    def _has_ranges(self, subnet: str, wanted: list[str]) -> bool:
        return any(
            [entry["Ipv6CidrBlock"] for entry in ipv6_ranges(item, ["associated", "disassociating"])] == wanted
            for item in self.listed_by("subnet-id", [subnet])
        )

    def _await_ranges(self, subnet: str, wanted: list[str]) -> None:
        wait_until(lambda: self._has_ranges(subnet, wanted), f"the IPv6 range of {subnet}", ASSOCIATES_WITHIN)

    def _set_attributes(self, subnet: str, before: Json, after: Json) -> None:
        """AWS takes one at a time."""
        for name, value in after.items():
            if before[name] != value:
                setting: Json = {name: {"Value": value} if isinstance(value, bool) else value}
                self.api.call("modify_subnet_attribute", retry_on=NOT_YET, SubnetId=subnet, **setting)

    def delete(self, found: Found) -> None:
        subnet = found.outputs["id"]
        delete_when_vacant(self.account, "delete_subnet", filter_by("subnet-id", subnet), SubnetId=subnet)
