"""GuardDuty's runtime monitoring puts an endpoint and a security group into each VPC that runs instances.

Nobody asked for them, and they hold up the deletion of the subnets and the VPC. The marks that they are known by
are those that terraform-provider-aws uses (vpc_subnet.go).
"""

from __future__ import annotations

from collections.abc import Iterable

from ..._common.concurrency import wait_until
from ..._common.data import Json
from ..._sessions.aws import Api
from ..tags import filter_by, tags_of
from .tagged import GONE

_NO_ENDPOINT = ("InvalidVpcEndpointId.NotFound",)
_BUSY = ("OperationInProgress",)
_CHANGES_WITHIN = 10 * 60


def is_managed(item: Json) -> bool:
    """Of an endpoint or a security group."""
    is_endpoint = item.get("ServiceName", "").partition(".guardduty-data")[1]
    is_group = item.get("GroupName", "").startswith("GuardDutyManagedSecurityGroup-")
    return bool(is_endpoint or is_group) and tags_of(item).get("GuardDutyManaged") == "true"


def _endpoints(ec2: Api, vpc: str) -> list[Json]:
    listed = ec2.items("describe_vpc_endpoints", "VpcEndpoints", Filters=[filter_by("vpc-id", vpc)])
    return [item for item in listed if is_managed(item) and item["State"].lower() != "deleted"]


def endpoint_of(ec2: Api, interface: Json) -> Json | None:
    """The description names it even after the endpoint has stopped listing the interface."""
    if interface.get("InterfaceType") != "vpc_endpoint":
        return None
    words = interface.get("Description", "").split()
    return next((item for item in _endpoints(ec2, interface["VpcId"]) if item["VpcEndpointId"] in words), None)


def leave_subnet(ec2: Api, endpoint: Json, subnet: str) -> None:
    """The endpoint goes on serving its other subnets."""
    if subnet in endpoint.get("SubnetIds", ()):
        ec2.optional(
            "modify_vpc_endpoint",
            _NO_ENDPOINT,
            retry_on=_BUSY,
            patience=_CHANGES_WITHIN,
            VpcEndpointId=endpoint["VpcEndpointId"],
            RemoveSubnetIds=[subnet],
        )


def leave_vpc(ec2: Api, vpc: str, managed: Iterable[Json]) -> None:
    """The endpoint goes first, as it uses the group."""
    for item in sorted(managed, key=lambda item: "GroupId" in item):
        if "GroupId" in item:
            in_use = ["DependencyViolation"]
            ec2.optional("delete_security_group", GONE, retry_on=in_use, GroupId=item["GroupId"])
        else:
            ec2.optional("delete_vpc_endpoints", _NO_ENDPOINT, retry_on=_BUSY, VpcEndpointIds=[item["VpcEndpointId"]])
            wait_until(lambda: not _endpoints(ec2, vpc), "GuardDuty's endpoint to be deleted", _CHANGES_WITHIN)
