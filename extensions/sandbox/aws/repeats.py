"""What AWS makes of a write that is sent twice, where moto differs."""

from __future__ import annotations

from typing import Any

from moto.autoscaling.exceptions import ValidationError
from moto.autoscaling.models import AutoScalingBackend
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.models.subnets import SubnetBackend
from moto.ec2.models.vpcs import VPC, VPCBackend
from moto.route53.exceptions import Route53ClientError
from moto.route53.models import Route53Backend

from .patching import around


@around(VPCBackend)
def associate_vpc_cidr_block(self: Any, original: Any, vpc_id: str, cidr: str | None, from_amazon: bool) -> Any:
    for entry in self.get_vpc(vpc_id).get_cidr_block_association_set():
        if (entry["cidr_block"], entry["cidr_block_state"]["state"]) == (cidr, "associated"):
            raise EC2ClientError("CidrConflict", f"The CIDR '{cidr}' conflicts with one that the VPC has")
    return original(vpc_id, cidr, from_amazon)


@around(VPC, "associate_vpc_cidr_block")
def associate_another_ipv6_range(self: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    """moto allows a VPC only one, so it is not shown those that the VPC has."""
    ranges = self._cidr_block_association_set
    hidden = {key: ranges.pop(key) for key in list(ranges) if ":" in ranges[key]["cidr_block"]}
    try:
        return original(*args, **kwargs)
    finally:
        self._cidr_block_association_set = hidden | ranges


@around(SubnetBackend)
def associate_subnet_cidr_block(self: Any, original: Any, subnet_id: str, *args: Any, **kwargs: Any) -> Any:
    ranges = self.get_subnet(subnet_id).ipv6_cidr_block_associations.values()
    if any(entry["ipv6CidrBlockState"]["State"] == "associated" for entry in ranges):
        raise EC2ClientError("InvalidSubnet.Conflict", f"The subnet {subnet_id} has an IPv6 range already")
    return original(subnet_id, *args, **kwargs)


@around(Route53Backend)
def create_hosted_zone(self: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    reference = kwargs.get("caller_reference")
    if reference and any(zone.caller_reference == reference for zone in self.zones.values()):
        raise Route53ClientError("HostedZoneAlreadyExists", f"A hosted zone has the caller reference {reference}")
    return original(*args, **kwargs)


@around(Route53Backend)
def associate_vpc_with_hosted_zone(self: Any, original: Any, zone_id: str, vpc_id: str, region: str) -> Any:
    if any(link["vpc_id"] == vpc_id for link in self.get_hosted_zone(zone_id).vpcs):
        raise Route53ClientError("ConflictingDomainExists", f"The VPC {vpc_id} is associated with the zone already")
    return original(zone_id, vpc_id, region)


@around(AutoScalingBackend)
def detach_load_balancer_target_groups(self: Any, original: Any, name: str, arns: list[str]) -> Any:
    if not set(arns) <= set(self.autoscaling_groups[name].target_group_arns):
        raise ValidationError("Trying to remove Target Groups that are not part of the group")
    return original(name, arns)
