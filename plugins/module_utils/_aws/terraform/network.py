"""The VPC, its subnets, gateways and routes, in Terraform's terms."""

from __future__ import annotations

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._plan.resource import Found, Resource
from ..._plan.values import Derived, Ref
from ..._terraform.hcl import Expression, Map, label
from ..._terraform.module import Module, Translation
from ..model.network import subnet_ref, vpc_id
from ..model.routing import ROLE_TAG, canonical, table_role

_IPV6_RANGE = "local.vpc_ipv6_cidr_block"
_TARGETS_BY_KIND = {
    "internet-gateway": "gateway_id",
    "egress-only-gateway": "egress_only_gateway_id",
    "nat-gateway": "nat_gateway_id",
}
_TARGETS_BY_PREFIX = {
    "igw": "gateway_id",
    "eigw": "egress_only_gateway_id",
    "nat": "nat_gateway_id",
    "tgw": "transit_gateway_id",
    "pcx": "vpc_peering_connection_id",
}


def tags(resource: Resource) -> Json:
    return {"tags": Map(resource.fields["tags"])}


def in_vpc(module: Module, resource: Resource) -> Json:
    return {"vpc_id": module.link(resource.fields["vpc"]), **tags(resource)}


def network_outputs(module: Module) -> None:
    cluster, vpc = module.cluster, vpc_id(module.cluster)
    holder = module.address(vpc.key)
    if not module.manages(vpc.key):
        holder = f"data.aws_vpc.{label(cluster.name)}"
        module.data_sources["aws_vpc", label(cluster.name)] = {"id": module.link(vpc)}
    module.output("vpc_id", module.link(vpc))
    module.output("vpc_cidr_block", Expression(f"{holder}.cidr_block"))
    module.output("vpc_ipv6_cidr_block", Expression(f"{holder}.ipv6_cidr_block"))
    length = rf'tonumber(regex(".*/(\\d+)", {_IPV6_RANGE})[0])'
    module.output("vpc_ipv6_cidr_length", Expression(f'{_IPV6_RANGE} == "" ? null : {length}'))
    for subnet in cluster.subnets:
        module.output(f"subnet_{subnet['name']}_id", module.link(subnet_ref(cluster, subnet)))
        if subnet.get("id"):
            module.output_items("subnet_ids", [subnet["id"]])


def _vpc(module: Module, vpc: Resource) -> Json:
    fields, found = vpc.fields, module.found(vpc)
    association = {"vpc_id": module.link(vpc.key), "dhcp_options_id": module.link(fields["dhcp_options"])}
    module.add(vpc, "aws_vpc_dhcp_options_association", vpc.name, association, found.outputs["id"] if found else None)
    return {
        "cidr_block": fields["cidr"],
        "assign_generated_ipv6_cidr_block": fields["ipv6"],
        "enable_dns_hostnames": fields["dns_hostnames"],
        "enable_dns_support": fields["dns_support"],
        **tags(vpc),
    }


def _dhcp_options(module: Module, resource: Resource) -> Json:
    options = resource.fields["options"]
    servers = options["domain-name-servers"]
    return {"domain_name": options["domain-name"][0], "domain_name_servers": servers, **tags(resource)}


def _vpc_range(module: Module, resource: Resource) -> Json:
    return {"vpc_id": module.link(resource.fields["vpc"]), "cidr_block": resource.name}


def _subnet(module: Module, subnet: Resource) -> Json:
    fields, attributes = subnet.fields, subnet.fields["attributes"]
    ipv6 = fields["ipv6_cidr"]
    if isinstance(ipv6, Derived):
        length, number = ipv6.inputs[1][1:].split("#")
        ipv6 = Expression(f"cidrsubnet({_IPV6_RANGE}, {length} - local.vpc_ipv6_cidr_length, {int(number, 16)})")
    is_ipv6_only = not fields["cidr"] or None
    return {
        "availability_zone": fields["zone"],
        "cidr_block": fields["cidr"],
        "ipv6_cidr_block": ipv6,
        "ipv6_native": is_ipv6_only,
        "enable_dns64": is_ipv6_only,
        "assign_ipv6_address_on_creation": attributes["AssignIpv6AddressOnCreation"] or None,
        "private_dns_hostname_type_on_launch": attributes.get("PrivateDnsHostnameTypeOnLaunch"),
        "enable_resource_name_dns_a_record_on_launch": attributes.get("EnableResourceNameDnsARecordOnLaunch"),
        "enable_resource_name_dns_aaaa_record_on_launch": attributes.get("EnableResourceNameDnsAAAARecordOnLaunch"),
        **in_vpc(module, subnet),
    }


def _nat_gateway(module: Module, gateway: Resource) -> Json:
    address, subnet = gateway.fields["elastic_ip"], gateway.fields["subnet"]
    return {"allocation_id": module.link(address), "subnet_id": module.link(subnet), **tags(gateway)}


def _route_table(module: Module, table: Resource) -> Json:
    module.output(f"route_table_{table.fields['tags'][ROLE_TAG]}_id", module.link(table.key))
    return in_vpc(module, table)


def _route(module: Module, route: Resource) -> Json:
    target, destination = route.fields["target"], route.settings["destination"]
    if isinstance(target, Ref):
        way = {_TARGETS_BY_KIND[target.kind]: module.link(target)}
    elif argument := _TARGETS_BY_PREFIX.get(target.partition("-")[0]):
        way = {argument: target}
    else:
        remedy = "use a gateway, or manage the subnet's routes yourself with egress: External"
        raise Refused([Problem("spec.subnets", f"Terraform cannot route to the instance {target}; {remedy}")])
    return {
        "route_table_id": module.link(route.settings["route_table"]),
        "destination_ipv6_cidr_block" if ":" in destination else "destination_cidr_block": destination,
        **way,
    }


def _route_name(module: Module, route: Resource) -> str:
    role = module.evidence.wanted[route.settings["route_table"].key].fields["tags"][ROLE_TAG]
    destination = route.settings["destination"]
    for subnet in module.cluster.subnets:
        for extra in subnet.get("additionalRoutes", ()) if role == f"private-{subnet['zone']}" else ():
            if canonical(extra["cidr"]) == destination:
                return f"route-{subnet['name']}.{extra['cidr']}"
    return f"route-{destination}" if role == "public" else f"route-{role}-{destination}"


def _association(module: Module, association: Resource) -> Json:
    subnet, table = association.settings["subnet"], association.fields["route_table"]
    return {"subnet_id": module.link(subnet), "route_table_id": module.link(table)}


def _association_name(module: Module, association: Resource) -> str:
    cluster = module.cluster
    subnet = next(each for each in cluster.subnets if subnet_ref(cluster, each).name == association.name)
    role = table_role(cluster, subnet)
    return association.name if role == "public" else f"{role.partition('-')[0]}-{association.name}"


def _association_identity(module: Module, association: Resource, found: Found) -> str:
    return f"{module.value(association.settings['subnet'])}/{found.fields['route_table']}"


NETWORK: dict[str, Translation | None] = {
    "vpc": Translation("aws_vpc", _vpc),
    "dhcp-options": Translation("aws_vpc_dhcp_options", _dhcp_options),
    "vpc-cidr": Translation(
        "aws_vpc_ipv4_cidr_block_association", _vpc_range, lambda module, resource: f"cidr-{resource.name}"
    ),
    "subnet": Translation("aws_subnet", _subnet),
    "internet-gateway": Translation("aws_internet_gateway", in_vpc),
    "egress-only-gateway": Translation("aws_egress_only_internet_gateway", in_vpc),
    "elastic-ip": Translation("aws_eip", lambda module, address: {"domain": "vpc", **tags(address)}),
    "nat-gateway": Translation("aws_nat_gateway", _nat_gateway),
    "route-table": Translation("aws_route_table", _route_table),
    "route": Translation(
        "aws_route",
        _route,
        _route_name,
        identity=lambda module, route, found: f"{found.outputs['route_table']}_{found.outputs['destination']}",
    ),
    "route-table-association": Translation(
        "aws_route_table_association", _association, _association_name, identity=_association_identity
    ),
    # Tags on other people's resources would fight with their owners' Terraform.
    "shared-tags": None,
    "nat-gateway-tag": None,
}
