"""Corrections where moto differs from AWS in ways that a kOps controller notices."""

from __future__ import annotations

from typing import Any

from moto.core.responses import ActionResult
from moto.core.types import Base64EncodedString
from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.instances import Instance
from moto.ec2.models.launch_templates import LaunchTemplate, LaunchTemplateBackend, LaunchTemplateVersion
from moto.ec2.models.nat_gateways import NatGatewayBackend
from moto.ec2.models.security_groups import SecurityGroupRule
from moto.ec2.models.subnets import Subnet, SubnetBackend
from moto.ec2.models.vpcs import VPCBackend
from moto.ec2.responses.dhcp_options import DHCPOptions
from moto.ec2.responses.egress_only_internet_gateways import EgressOnlyInternetGateway
from moto.ec2.responses.general import General
from moto.ec2.responses.key_pairs import KeyPairs
from moto.ec2.responses.launch_templates import LaunchTemplates
from moto.ec2.responses.subnets import Subnets as SubnetResponse
from moto.ec2.utils import generic_filter
from moto.elb.models import ELBBackend, LoadBalancer
from moto.elbv2.exceptions import InvalidConfigurationRequest
from moto.elbv2.models import ELBv2Backend, FakeLoadBalancer, FakeTargetGroup
from moto.iam.exceptions import NotFoundException
from moto.iam.models import IAMBackend

from .. import consoles
from .patching import around


@around(General)
def get_console_output(self: Any, original: Any) -> Any:
    output = Base64EncodedString.from_raw_string(consoles.output(self._get_param("InstanceId")))
    return ActionResult(original().result | {"Output": output})


@around(ELBv2Backend)
def create_target_group(self: Any, original: Any, name: str, **kwargs: Any) -> Any:
    """kOps relies on AWS accepting two hyphens in a row. Repeating the call makes no second one."""
    for existing in self.target_groups.values():
        if existing.name == name:
            return existing
    group = original(name.replace("--", "-0"), **kwargs)
    group.name = name
    return group


@around(SubnetResponse)
def modify_subnet_attribute(self: Any, original: Any) -> Any:
    subnet = self.ec2_backend.get_subnet(self._get_param("SubnetId"))
    for parameter, option in (
        ("PrivateDnsHostnameTypeOnLaunch", "HostnameType"),
        ("EnableResourceNameDnsAAAARecordOnLaunch.Value", "EnableResourceNameDnsAAAARecord"),
    ):
        if self._get_param(parameter) is not None:
            subnet.private_dns_name_options_on_launch[option] = self._get_param(parameter)
    if self._get_param("EnableDns64.Value") is not None:
        subnet.enable_dns64 = self._get_param("EnableDns64.Value")
    return original()


@around(SubnetBackend)
def delete_subnet(self: Any, original: Any, subnet_id: str) -> Any:
    """Deleting a subnet ends its route table association."""
    for table in self.route_tables.values():
        table._associations = {key: target for key, target in table._associations.items() if target != subnet_id}
    return original(subnet_id)


LoadBalancer.canonical_hosted_zone_name_id = "Z35SXDOTRQ7X7K"


@around(SecurityGroupRule, "__init__")
def create_rule(
    self: Any,
    original: Any,
    backend: Any,
    ip_protocol: str,
    group_id: str,
    from_port: Any,
    to_port: Any,
    *args: Any,
    **kwargs: Any,
) -> None:
    """Protocols such as IP-in-IP have no ports."""
    if str(ip_protocol) not in ("tcp", "udp", "icmp", "icmpv6", "1", "6", "17", "58"):
        from_port = to_port = -1
    original(backend, ip_protocol, group_id, from_port, to_port, *args, **kwargs)


@around(VPCBackend)
def delete_vpc(self: Any, original: Any, vpc_id: str) -> Any:
    """DHCP options outlive their VPC."""
    options = self.get_vpc(vpc_id).dhcp_options
    deleted = original(vpc_id)
    if options:
        self.dhcp_options_sets[options.id] = options
    return deleted


@around(KeyPairs)
def delete_key_pair(self: Any, original: Any) -> Any:
    for pair in list(self.ec2_backend.key_pairs.values()):
        if pair.id == self._get_param("KeyPairId"):
            self.ec2_backend.delete_key_pair(pair.key_name)
    return original()


@around(EgressOnlyInternetGateway)
def describe_egress_only_internet_gateways(self: Any, original: Any) -> Any:
    gateways = self.ec2_backend.describe_egress_only_internet_gateways(
        self._get_param("EgressOnlyInternetGatewayIds", [])
    )
    for name, values in self._filters_from_querystring().items():
        if name == "attachment.vpc-id":
            gateways = [gateway for gateway in gateways if gateway.vpc_id in values]
        else:
            gateways = generic_filter({name: values}, gateways)
    return ActionResult({"EgressOnlyInternetGateways": gateways})


Subnet.ipv6_cidr_block_association_set = property(
    lambda self: [
        {key[0].upper() + key[1:]: value for key, value in association.items()}
        for association in self.ipv6_cidr_block_associations.values()
    ]
)


@around(ELBv2Backend)
def create_load_balancer(self: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    """A network load balancer remembers its fixed addresses, and has an interface in each subnet."""
    for existing in self.load_balancers.values():
        if existing.name == kwargs["name"]:  # repeating the call makes no second one
            return existing
    balancer = original(*args, **kwargs | {"scheme": kwargs.get("scheme") or "internet-facing"})
    if kwargs.get("loadbalancer_type") == "network":
        self.tagging_service.delete_all_tags_for_resource(balancer.arn)
        del self.load_balancers[balancer.arn]
        balancer.arn = balancer.arn.replace(":loadbalancer/app/", ":loadbalancer/net/")
        self.load_balancers[balancer.arn] = balancer
        self.tagging_service.tag_resource(balancer.arn, kwargs.get("tags"))
    _place(self.ec2_backend, balancer, kwargs.get("subnet_mappings") or [])
    return balancer


def _place(ec2: Any, balancer: Any, mappings: list[dict[str, Any]]) -> None:
    balancer.mappings = {mapping["SubnetId"]: mapping for mapping in mappings}
    former = {interface.subnet.id: interface for interface in getattr(balancer, "interfaces", [])}
    balancer.interfaces = [
        former.pop(subnet.id, None)
        or ec2.create_network_interface(
            subnet,
            balancer.mappings.get(subnet.id, {}).get("PrivateIPv4Address") or subnet.get_available_subnet_ip(balancer),
            description="ELB " + balancer.arn.partition(":loadbalancer/")[2],
        )
        for subnet in balancer.subnets
    ]
    for interface in balancer.interfaces:
        interface.interface_type = "network_load_balancer"
    for interface in former.values():
        ec2.delete_network_interface(interface.id)


@around(ELBv2Backend)
def set_subnets(self: Any, original: Any, arn: str, subnets: list[str], mappings: list[dict[str, Any]]) -> Any:
    """A network load balancer needs only one zone, and cannot move within one. Its interfaces follow its subnets."""
    if ":loadbalancer/net/" not in arn or arn not in self.load_balancers:
        return original(arn, subnets, mappings)
    balancer = self.load_balancers[arn]
    present = {s.availability_zone: balancer.mappings.get(s.id, {"SubnetId": s.id}) for s in balancer.subnets}
    mappings = mappings or [{"SubnetId": name} for name in subnets]
    wanted = [self.ec2_backend.get_subnet(mapping["SubnetId"]) for mapping in mappings]
    for subnet, mapping in zip(wanted, mappings, strict=True):
        if present.get(subnet.availability_zone, mapping) != mapping:
            message = f"The subnet or address in the enabled zone {subnet.availability_zone} cannot be changed"
            raise InvalidConfigurationRequest(message)
    balancer.subnets = wanted
    _place(self.ec2_backend, balancer, mappings)
    return balancer.availability_zones


@around(ELBv2Backend)
def delete_load_balancer(self: Any, original: Any, arn: str) -> None:
    for interface in getattr(self.load_balancers.get(arn), "interfaces", []):
        self.ec2_backend.delete_network_interface(interface.id)
    original(arn)


@around(NetworkInterface)
def get_filter_value(self: Any, original: Any, name: str, *args: Any) -> Any:
    return self.interface_type if name == "interface-type" else original(name, *args)


FakeLoadBalancer.availability_zones = property(
    lambda self: [
        {
            "SubnetId": subnet.id,
            "ZoneName": subnet.availability_zone,
            "LoadBalancerAddresses": [address] if address else [],
        }
        for subnet in self.subnets
        for address in [{k: v for k, v in getattr(self, "mappings", {}).get(subnet.id, {}).items() if k != "SubnetId"}]
    ]
)


# A template is listed with its current tags, not those that it was created with.
LaunchTemplate.tags = property(LaunchTemplate.get_tags, lambda self, tags: None)
LaunchTemplateVersion.user_data = property(
    lambda self: Base64EncodedString(data) if isinstance(data := self.data.get("UserData"), str) else data
)


def _paged(response: Any, original: Any, listing: str) -> Any:
    """AWS gives up to 200 items and a token for the rest, where moto stops at 15 in silence."""
    size, start = response._get_int_param("MaxResults", 200), int(response._get_param("NextToken") or 0)
    read = response._get_int_param
    response._get_int_param = lambda name, *default: 10**6 if name == "MaxResults" else read(name, *default)
    items = original().result[listing]
    return ActionResult(
        {listing: items[start : start + size], "NextToken": str(start + size) if items[start + size :] else None}
    )


@around(LaunchTemplates)
def describe_launch_templates(self: Any, original: Any) -> Any:
    return _paged(self, original, "LaunchTemplates")


@around(LaunchTemplates)
def describe_launch_template_versions(self: Any, original: Any) -> Any:
    return _paged(self, original, "LaunchTemplateVersions")


@around(NatGatewayBackend)
def describe_nat_gateways(self: Any, original: Any, filters: Any, *args: Any, **kwargs: Any) -> Any:
    by_tag = {name: values for name, values in (filters or {}).items() if name.startswith("tag")}
    return generic_filter(by_tag, original(filters, *args, **kwargs))


@around(NatGatewayBackend)
def delete_nat_gateway(self: Any, original: Any, nat_gateway_id: str) -> Any:
    """Its address comes free and its interface goes."""
    gateway = original(nat_gateway_id)
    for address in self.addresses:
        if address.eni is gateway._eni:
            self.disassociate_address(association_id=address.association_id)
    self.enis.pop(gateway._eni.id, None)
    return gateway


@around(DHCPOptions)
def create_dhcp_options(self: Any, original: Any) -> Any:
    """Tags can be given at creation."""
    reply = original()
    reply.result["DhcpOptions"].add_tags(self._parse_tag_specification().get("dhcp-options", {}))
    return reply


@around(LaunchTemplateBackend)
def create_launch_template(self: Any, original: Any, name: str, description: str, data: Any, tags: Any) -> Any:
    """A template's own tags are no part of its data."""
    data["TagSpecifications"] = [s for s in data.get("TagSpecifications", []) if s["ResourceType"] != "launch-template"]
    return original(name, description, data, tags)


@around(ELBv2Backend)
def create_listener(self: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    """Only a listener that ends TLS has a security policy. Repeating the call makes no second one."""
    balancer = self.load_balancers.get(kwargs["load_balancer_arn"])
    for existing in balancer.listeners.values() if balancer else ():
        if (str(existing.port), existing.protocol) == (str(kwargs["port"]), kwargs["protocol"]):
            return existing
    listener = original(*args, **kwargs)
    if listener.protocol not in ("TLS", "HTTPS"):
        listener.ssl_policy = None
    return listener


@around(FakeTargetGroup)
def deregister(self: Any, original: Any, targets: list[dict[str, Any]]) -> None:
    """Deregistering a target that is not registered succeeds."""
    original([target for target in targets if target["Id"] in self.targets])


@around(Instance)
def terminate(self: Any, original: Any) -> Any:
    """Doing it again is no error."""
    return self._state if self.state == "terminated" else original()


@around(IAMBackend)
def remove_role_from_instance_profile(self: Any, original: Any, profile_name: str, role_name: str) -> None:
    """Doing it again is an error that names the role."""
    if self.get_role(role_name) not in self.get_instance_profile(profile_name).roles:
        raise NotFoundException(f"The role with name {role_name} cannot be found.")
    original(profile_name, role_name)


@around(ELBBackend)
def deregister_instances(self: Any, original: Any, name: str, ids: Any, from_autoscaling: bool = False) -> Any:
    """It does not matter who registered them."""
    original(name, ids, not from_autoscaling)
    return original(name, ids, from_autoscaling)
