"""EC2's eventual consistency: for a while, a new resource is in no list, and a call that names it fails."""

from __future__ import annotations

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


def _without(response: Response, ids: set[str]) -> Response:
    root = ElementTree.fromstring(response.body)
    for listing in root:
        listing[:] = [item for item in listing if not any(member.text in ids for member in item)]
    return replace(response, body=wire.xml_bytes(root))


class NewResources:
    def __init__(self) -> None:
        self._made: dict[str, tuple[float, str]] = {}
        self._profile_made = float("-inf")

    def hidden_for(self, seconds: float, ask: Callable[[Request], Response], request: Request) -> Response:
        call, now = wire.describe(request), time.monotonic()
        if call.operation == "AddRoleToInstanceProfile":
            self._profile_made = now
        if call.operation == "CreateAutoScalingGroup" and now - self._profile_made < seconds:
            message = "You must use a valid fully-formed launch template. Invalid IAM Instance Profile name"
            return wire.error(request, 400, "ValidationError", message)
        if call.service != "ec2":
            return ask(request)
        hidden = {name: code for name, (made, code) in self._made.items() if now - made < seconds}
        for parameter, value in wire.form(request).items():
            if value in hidden and not parameter.startswith("Filter"):
                return wire.error(request, 400, hidden[value], f"The ID '{value}' does not exist")
        response = ask(request)
        if response.status != 200:
            return response
        if call.operation in _CREATIONS:
            element, code = _CREATIONS[call.operation]
            self._made.setdefault(re.findall(f"<{element}>([^<]+)", response.body.decode())[0], (now, code))
        return _without(response, set(hidden)) if hidden and not call.write else response
