"""EC2's eventual consistency: for a while, a new resource is in no list, and a call that names it fails."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Callable
from dataclasses import replace
from xml.etree import ElementTree

from ..messages import Request, Response
from . import wire

# For each call that makes a resource: where its reply has the ID, and the error for an unknown one.
_CREATIONS = {
    "AllocateAddress": ("allocationId", "InvalidAllocationID.NotFound"),
    "CreateDhcpOptions": ("dhcpOptionsId", "InvalidDhcpOptionID.NotFound"),
    "CreateInternetGateway": ("internetGatewayId", "InvalidInternetGatewayID.NotFound"),
    "CreateLaunchTemplate": ("launchTemplateId", "InvalidLaunchTemplateId.NotFound"),
    "CreateNatGateway": ("natGatewayId", "InvalidNatGatewayID.NotFound"),
    "CreateRouteTable": ("routeTableId", "InvalidRouteTableID.NotFound"),
    "CreateSecurityGroup": ("groupId", "InvalidGroup.NotFound"),
    "CreateSubnet": ("subnetId", "InvalidSubnetID.NotFound"),
    "CreateVolume": ("volumeId", "InvalidVolume.NotFound"),
    "CreateVpc": ("vpcId", "InvalidVpcID.NotFound"),
}
_LONG_AGO = (float("-inf"), "")
_PROFILE_ERRORS = (
    "You must use a valid fully-formed launch template. Invalid IAM Instance Profile name",
    "You must use a valid fully-formed launch template. The IAM Instance Profile has no associated IAM Roles",
)


def _without(response: Response, ids: set[str]) -> Response:
    root = ElementTree.fromstring(response.body)
    for listing in root:
        listing[:] = [item for item in listing if not any(member.text in ids for member in item)]
    return replace(response, body=wire.xml_bytes(root))


class NewResources:
    def __init__(self) -> None:
        self._made: dict[str, tuple[float, str]] = {}
        self._profile_made = float("-inf")
        self._attached: dict[str, float] = {}
        self._profile_errors = itertools.cycle(_PROFILE_ERRORS)

    def hidden_for(self, seconds: float, ask: Callable[[Request], Response], request: Request) -> Response:
        call, now = wire.describe(request), time.monotonic()
        if call.operation == "AddRoleToInstanceProfile":
            self._profile_made = now
        if call.operation == "CreateAutoScalingGroup" and now - self._profile_made < seconds:
            return wire.error(request, 400, "ValidationError", next(self._profile_errors))
        form = wire.form(request)
        hidden = {name: code for name, (made, code) in self._made.items() if now - made < seconds}
        # Other services learn of a VPC later than EC2 does.
        if (
            call.operation == "CreateTargetGroup"
            and now - self._made.get(form.get("VpcId", ""), _LONG_AGO)[0] < 2 * seconds
        ):
            return wire.error(request, 400, "ValidationError", f"The VPC ID '{form['VpcId']}' is not found")
        if call.service != "ec2":
            return ask(request)
        for parameter, value in form.items():
            if value in hidden and not parameter.startswith("Filter"):
                return wire.error(request, 400, hidden[value], f"The ID '{value}' does not exist")
        if call.operation == "AttachInternetGateway":
            self._attached[form["InternetGatewayId"]] = now
        if (gateway := form.get("GatewayId", "")) in self._attached and now - self._attached[gateway] < 2 * seconds:
            message = f"route table {form['RouteTableId']} and network gateway {gateway} belong to different networks"
            return wire.error(request, 400, "InvalidParameterValue", message)
        response = ask(request)
        if response.status != 200:
            return response
        if call.operation in _CREATIONS:
            element, code = _CREATIONS[call.operation]
            self._made.setdefault(re.findall(f"<{element}>([^<]+)", response.body.decode())[0], (now, code))
        return _without(response, set(hidden)) if hidden and not call.write else response
