"""Internet, egress-only and NAT gateways, and the elastic IPs of the last."""

from __future__ import annotations

import itertools
import uuid
from collections.abc import Collection, Iterator, Sequence

from ..._common.concurrency import wait_until
from ..._common.data import Json
from ..._common.errors import CloudError
from ..._common.retries import persevere
from ..._plan.resource import Found, Resource, Scope
from ..._plan.settling import only_once
from ..._spec.cluster import Cluster
from ..lag import write_once
from ..tags import filter_by, is_owned, tags_of
from .occupants import delete_when_vacant
from .tagged import GONE, NOT_YET, Ec2Kind

_NAT_FAILS_WITHIN, _NAT_TAKES_UP_TO = 5 * 60, 15 * 60
# A NAT gateway is checked only after it was accepted, and fails if news of what it needs has not arrived by then.
_NAT_TOO_EARLY = NOT_YET | {"Gateway.NotAttached"}


def _named_as_egress(cluster: Cluster, prefix: str) -> set[str]:
    return {subnet["egress"] for subnet in cluster.subnets if subnet.get("egress", "").startswith(prefix)}


def _reason_to_stay(scope: Scope, gateway: str) -> str | None:
    for table in scope.found("route-table"):
        if table.keep and gateway in table.outputs["routes"].values():
            return f"route table {table.name} stays and leads to it"
    return None


class _VpcGateway(Ec2Kind):
    """A VPC has at most one. That of a shared VPC is used as it is."""

    if_missing = "attach one to the shared VPC, or give its subnets `egress: External`"
    id_key: str
    uses = ("vpc",)

    def of_shared_vpc(self) -> list[Json]:
        return self.listed(filter_by("attachment.vpc-id", self.cluster.get("networkID")))

    def observe(self, scope: Scope) -> Iterator[Found]:
        shared = self.cluster.get("networkID")
        for item in self.of_shared_vpc() if shared else self.tagged():
            links = [link["VpcId"] for link in item.get("Attachments", ()) if link["State"] != "detached"]
            fields, identity = {"vpc": next(iter(links), None), "tags": tags_of(item)}, item[self.id_key]
            if shared in links:
                yield Found(self.cluster.name, fields, {"id": identity}, owned=False)
            elif not shared and is_owned(tags_of(item), self.cluster.name):
                yield Found(self.cluster.name, fields, {"id": identity}, keep=_reason_to_stay(scope, identity))


class InternetGateways(_VpcGateway):
    name, tag_type = "internet-gateway", "internet-gateway"
    describe, listing, id_key = "describe_internet_gateways", "InternetGateways", "InternetGatewayId"

    def create(self, resource: Resource) -> Json:
        outputs = {"id": self.create_once("create_internet_gateway", "InternetGateway", resource)[self.id_key]}
        self.configure(resource, Found(resource.name, {}, outputs), ["vpc"])
        return outputs

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        if "vpc" not in changed:
            return
        gateway, vpc = found.outputs["id"], resource.fields["vpc"]
        write_once(
            lambda: self.api.call("attach_internet_gateway", NOT_YET, InternetGatewayId=gateway, VpcId=vpc),
            lambda: gateway in [item[self.id_key] for item in self.listed(filter_by("attachment.vpc-id", vpc))],
            ["Resource.AlreadyAssociated"],
        )

    def delete(self, found: Found) -> None:
        gateway = found.outputs["id"]
        if vpc := found.fields["vpc"]:
            # Only public addresses hold it up. The rest of the VPC may well stay in use.
            public = filter_by("vpc-id", vpc) if self.account.teardown else None
            delete_when_vacant(self.account, "detach_internet_gateway", public, InternetGatewayId=gateway, VpcId=vpc)
        self.api.optional("delete_internet_gateway", GONE, retry_on=["DependencyViolation"], InternetGatewayId=gateway)


class EgressOnlyGateways(_VpcGateway):
    name, tag_type = "egress-only-gateway", "egress-only-internet-gateway"
    kops_names = ("EgressOnlyInternetGateway",)
    describe, listing = "describe_egress_only_internet_gateways", "EgressOnlyInternetGateways"
    id_key = "EgressOnlyInternetGatewayId"
    immutable = ("vpc",)

    def of_shared_vpc(self) -> list[Json]:
        """AWS filters them by tags alone."""
        return self.api.items(self.describe, self.listing) if self.cluster.is_ipv6_only else []

    def create(self, resource: Resource) -> Json:
        reply = self.api.call(
            "create_egress_only_internet_gateway",
            retry_on=NOT_YET,
            VpcId=resource.fields["vpc"],
            ClientToken=uuid.uuid4().hex,
            TagSpecifications=self.tagging(resource),
        )
        return {"id": reply["EgressOnlyInternetGateway"][self.id_key]}

    def delete(self, found: Found) -> None:
        self.api.optional("delete_egress_only_internet_gateway", GONE, EgressOnlyInternetGatewayId=found.outputs["id"])


class ElasticIps(Ec2Kind):
    name, tag_type = "elastic-ip", "elastic-ip"
    describe, listing = "describe_addresses", "Addresses"

    def observe(self, scope: Scope) -> Iterator[Found]:
        ids = _named_as_egress(self.cluster, "eipalloc-")
        addresses = {subnet["publicIP"] for subnet in self.cluster.subnets if subnet.get("publicIP")}
        items = self.tagged_or_named("AllocationId", "allocation-id", ids) + self.listed_by("public-ip", addresses)
        for identity, item in {item["AllocationId"]: item for item in items}.items():
            fields, outputs = {"tags": tags_of(item)}, {"id": identity}
            if item["PublicIp"] in addresses:
                yield Found(item["PublicIp"], fields, outputs, owned=False)
            elif identity in ids or not self.owns(fields["tags"]):
                yield Found(identity, fields, outputs, owned=False)
            else:
                keep = self._reason_to_stay(scope, identity)
                yield Found(fields["tags"].get("Name") or identity, fields, outputs, keep=keep)

    def _reason_to_stay(self, scope: Scope, address: str) -> str | None:
        for gateway in scope.found("nat-gateway"):
            if gateway.fields["elastic_ip"] == address and (gateway.keep or not gateway.owned):
                return f"NAT gateway {gateway.name} stays and uses it"
        return None

    def create(self, resource: Resource) -> Json:
        return {"id": self.create_once("allocate_address", None, resource, Domain="vpc")["AllocationId"]}

    def delete(self, found: Found) -> None:
        # Just after its gateway is gone, AWS may still say that the address is in use, or not ours to release.
        held = ["InvalidIPAddress.InUse", "AuthFailure"]
        self.api.optional("release_address", GONE, retry_on=held, AllocationId=found.outputs["id"])


class NatGateways(Ec2Kind):
    name, tag_type = "nat-gateway", "natgateway"
    describe, listing = "describe_nat_gateways", "NatGateways"
    uses = ("subnet", "elastic-ip", "internet-gateway")
    immutable = ("subnet", "elastic_ip")

    def listed(self, *filters: Json) -> list[Json]:
        return self.api.items(self.describe, self.listing, Filter=list(filters))

    def observe(self, scope: Scope) -> Iterator[Found]:
        borrowed = _named_as_egress(self.cluster, "nat-")
        for item in self.tagged_or_named("NatGatewayId", "nat-gateway-id", borrowed):
            identity, tags = item["NatGatewayId"], tags_of(item)
            # A gateway's only address is not always marked as primary (terraform-provider-aws, vpc_nat_gateway.go).
            address: Json = max(item.get("NatGatewayAddresses") or [{}], key=lambda each: each.get("IsPrimary", False))
            fields = {"subnet": item.get("SubnetId"), "elastic_ip": address.get("AllocationId"), "tags": tags}
            outputs = {"id": identity, "interface": address.get("NetworkInterfaceId")}
            owned, usable = identity not in borrowed and self.owns(tags), item["State"] in ("pending", "available")
            if usable and not owned:
                yield Found(identity, fields, outputs, owned=False)
            elif usable:
                name = tags.get("Name") or identity
                yield Found(name, fields, outputs, keep=_reason_to_stay(scope, identity) or self._replacement(name))
            elif owned and item["State"] == "deleting":
                # It still holds its address and subnet, so it is deleted again in order to wait for it.
                yield Found(identity, fields, outputs)

    def _replacement(self, name: str) -> str | None:
        """As under kOps. Others may still route through it, and its address cannot be had again."""
        for subnet in () if self.account.teardown else self.cluster.subnets:
            in_zone = name == f"{subnet.get('zone')}.{self.cluster.name}"
            if in_zone and subnet.get("egress", "").startswith(("nat-", "tgw-", "i-")):
                return f"the spec hands its zone's way out over to {subnet['egress']}; delete it once nothing uses it"
        return None

    def create(self, resource: Resource) -> Json:
        attempts = itertools.count()

        def attempt() -> str:
            return self._await_available(resource, only_once(next(attempts), lambda: self._launch(resource)))

        return {"id": persevere(attempt, lambda error: error.code in _NAT_TOO_EARLY, _NAT_FAILS_WITHIN)}

    def _launch(self, resource: Resource) -> str:
        reply = self.api.call(
            "create_nat_gateway",
            retry_on=NOT_YET | {"InvalidElasticIpID.NotFound", "Resource.AlreadyAssociated"},
            SubnetId=resource.fields["subnet"],
            AllocationId=resource.fields["elastic_ip"],
            TagSpecifications=self.tagging(resource),
        )
        return str(reply["NatGateway"]["NatGatewayId"])

    def _await_available(self, resource: Resource, identity: str) -> str:
        def settled() -> list[Json]:
            return [item for item in self.listed_by("nat-gateway-id", [identity]) if item["State"] != "pending"]

        gateway = wait_until(settled, f"{resource.key} to be available", _NAT_TAKES_UP_TO)[0]
        if gateway["State"] != "available":
            reason = gateway.get("FailureMessage", "AWS gives no reason")
            raise CloudError(f"{identity} is {gateway['State']}: {reason}", gateway.get("FailureCode", ""))
        return identity

    def delete(self, found: Found) -> None:
        self.api.optional("delete_nat_gateway", GONE, NatGatewayId=found.outputs["id"])

    def await_deleted(self, gone: Sequence[Found]) -> None:
        ids = [found.outputs["id"] for found in gone]

        def deleted() -> bool:
            return all(item["State"] in ("deleted", "failed") for item in self.listed_by("nat-gateway-id", ids))

        wait_until(deleted, "NAT gateways to be deleted", _NAT_TAKES_UP_TO)
        self._free_addresses({f.fields["elastic_ip"]: f.outputs["interface"] for f in gone if f.fields["elastic_ip"]})

    def _free_addresses(self, interfaces: dict[str, str]) -> None:
        """A borrowed address must come back unattached, even where deleting its gateway does not see to that."""
        where = [filter_by("allocation-id", *interfaces)]
        for address in self.api.items("describe_addresses", "Addresses", Filters=where) if interfaces else ():
            attached = address.get("NetworkInterfaceId") == interfaces[address["AllocationId"]]
            if attached and address.get("AssociationId") and not self.owns(tags_of(address)):
                self.api.optional(
                    "disassociate_address", GONE | {"AuthFailure"}, AssociationId=address["AssociationId"]
                )
