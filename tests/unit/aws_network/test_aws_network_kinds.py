"""What real AWS does and the emulator does not."""

from contextlib import nullcontext
from itertools import pairwise
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.dns_records import DnsRecords
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.gateways import (
    ElasticIps,
    InternetGateways,
    NatGateways,
)
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.load_balancers import (
    LoadBalancers,
    TargetGroups,
)
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.routes import RouteTableAssociations
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.security_groups import SecurityGroups
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.subnets import Subnets
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.vpcs import Vpcs
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model.cloud import Teardown
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Resource
from support.aws_replies import NAME, Client, failure, no_waiting  # noqa: F401  # pylint: disable=unused-import

OWNED = [{"Key": f"kubernetes.io/cluster/{NAME}", "Value": "owned"}]
SUBNET = Found("a", outputs={"id": "subnet-1"})
BALANCERS_INTERFACE = {"NetworkInterfaceId": "eni-1", "Description": "ELB net/api/1", "Status": "in-use"}

pytestmark = pytest.mark.usefixtures("no_waiting")


def test_a_lost_reply_makes_no_second_address():
    client = Client(
        allocate_address=[failure("InternalError", status=500)],
        describe_addresses=[{"Addresses": []}, {"Addresses": [{"AllocationId": "eipalloc-1"}]}],
    )
    assert client.kind(ElasticIps).create(Resource("elastic-ip", "a", {"tags": {"Name": "a"}})) == {"id": "eipalloc-1"}
    assert len(client.sent("allocate_address")) == 1


@pytest.mark.parametrize("end", ["available", "failed"])
def test_a_nat_gateway_is_awaited(end):
    states = [[], [{"State": "pending"}], [{"State": end, "FailureMessage": "no free address"}]]
    client = Client(
        create_nat_gateway=[failure("InvalidSubnetID.NotFound"), {"NatGateway": {"NatGatewayId": "nat-1"}}],
        describe_nat_gateways=[{"NatGateways": state} for state in states],
    )
    gateway = Resource("nat-gateway", "a", {"subnet": "subnet-1", "elastic_ip": "eipalloc-1", "tags": {}})
    if end == "failed":
        with pytest.raises(KopsError, match="no free address"):
            client.kind(NatGateways).create(gateway)
    else:
        assert client.kind(NatGateways).create(gateway) == {"id": "nat-1"}


def test_a_subnet_waits_for_a_deleted_balancers_interface():
    client = Client(
        describe_network_interfaces=[{"NetworkInterfaces": [BALANCERS_INTERFACE]}],
        describe_load_balancers=[failure("LoadBalancerNotFound")],
        delete_subnet=[*[failure("DependencyViolation")] * 40, {}],
    )
    client.kind(Subnets).delete(SUBNET)
    assert len(client.sent("delete_subnet")) == 41


def test_a_subnet_does_not_wait_for_a_balancer_that_stays():
    client = Client(
        describe_network_interfaces=[{"NetworkInterfaces": [BALANCERS_INTERFACE]}],
        describe_load_balancers=[{"LoadBalancers": [{}]}],
    )
    with pytest.raises(KopsError, match=r"eni-1 \(ELB net/api/1\)"):
        client.kind(Subnets).delete(SUBNET)


def test_a_refusal_that_nothing_explains_ends_the_wait():
    client = Client(describe_network_interfaces=[{}], delete_subnet=[failure("DependencyViolation")])
    with pytest.raises(KopsError, match="DependencyViolation"):
        client.kind(Subnets).delete(SUBNET)


def test_tags_are_read_in_twenties_although_a_target_group_vanishes():
    def describe_tags(**params):
        arns = params["ResourceArns"]
        if len(arns) > 20 or "7" in arns:
            return failure("ValidationError" if len(arns) > 20 else "TargetGroupNotFound")
        return {"TagDescriptions": [{"ResourceArn": arn, "Tags": OWNED} for arn in arns]}

    groups = [{"TargetGroupArn": str(number), "TargetGroupName": f"k8s-{number}"} for number in range(45)]
    client = Client(describe_target_groups=[{"TargetGroups": groups}], describe_tags=[describe_tags])
    assert len(client.kind(TargetGroups, Teardown()).observe(None)) == 44


def test_records_are_read_page_by_page_but_only_within_the_clusters_name():
    hosts = [f"api.{NAME}.", f"api.internal.{NAME}.", "b.example.com.", "c.example.com."]
    pages = [
        {"ResourceRecordSets": [{"Name": host, "Type": "A"}], "IsTruncated": True, "NextRecordName": following}
        for host, following in pairwise(hosts)
    ]
    client = Client(list_resource_record_sets=pages)
    zone = Found("zone", {"domain": "example.com"}, {"id": "Z1"})
    scope = SimpleNamespace(wanted=lambda kind: [], found=lambda kind: [zone] if kind == "dns-zone" else [])
    assert [found.name for found in client.kind(DnsRecords).observe(scope)] == [
        f"api.{NAME} A",
        f"api.internal.{NAME} A",
    ]
    assert len(client.calls) == 2


def test_a_nat_gateway_that_came_before_the_news_of_its_internet_gateway_is_made_again():
    early = {"State": "failed", "FailureCode": "Gateway.NotAttached"}
    client = Client(
        create_nat_gateway=[{"NatGateway": {"NatGatewayId": name}} for name in ("nat-1", "nat-2")],
        describe_nat_gateways=[{"NatGateways": [item]} for item in (early, {"State": "available"})],
    )
    gateway = Resource("nat-gateway", "a", {"subnet": "subnet-1", "elastic_ip": "eipalloc-1", "tags": {}})
    assert client.kind(NatGateways).create(gateway) == {"id": "nat-2"}


def test_a_lost_reply_gives_a_vpc_no_second_ipv6_range():
    ranges = [{"Ipv6CidrBlock": "2600::/56", "Ipv6CidrBlockState": {"State": "associated"}}]
    client = Client(
        create_vpc=[{"Vpc": {"VpcId": "vpc-1"}}],
        associate_vpc_cidr_block=[failure("InternalError", status=500)],
        describe_vpcs=[{}, {"Vpcs": [{"Ipv6CidrBlockAssociationSet": ranges}]}],
    )
    made = client.kind(Vpcs).create(Resource("vpc", "a", {"cidr": "10.0.0.0/16", "dhcp_options": "dopt-1"}))
    assert made == {"id": "vpc-1", "ipv6_cidr": "2600::/56"}
    assert len(client.sent("associate_vpc_cidr_block")) == 1


@pytest.mark.parametrize("attached", ["igw-1", "igw-other"])
def test_a_repeated_attachment_counts_once_it_shows(attached):
    client = Client(
        attach_internet_gateway=[failure("Resource.AlreadyAssociated")],
        describe_internet_gateways=[{}, {"InternetGateways": [{"InternetGatewayId": attached}]}],
    )
    with nullcontext() if attached == "igw-1" else pytest.raises(KopsError, match="AlreadyAssociated"):
        client.kind(InternetGateways).update(
            Resource("internet-gateway", "a", {"vpc": "vpc-1"}), Found("a", {}, {"id": "igw-1"}), ["vpc"]
        )


def test_a_subnet_is_moved_from_a_table_that_shows_late():
    other = {"RouteTableId": "rtb-2", "Associations": [{"SubnetId": "subnet-1", "RouteTableAssociationId": "link"}]}
    client = Client(
        associate_route_table=[failure("Resource.AlreadyAssociated")],
        describe_route_tables=[{}, {"RouteTables": [other]}],
    )
    client.kind(RouteTableAssociations).create(Resource("x", "a", {"route_table": "rtb-1"}, {"subnet": "subnet-1"}))
    assert client.sent("replace_route_table_association") == [{"AssociationId": "link", "RouteTableId": "rtb-1"}]


def test_a_deleted_balancer_that_still_shows_does_not_stop_a_delete():
    client = Client(
        describe_network_interfaces=[{"NetworkInterfaces": [BALANCERS_INTERFACE]}],
        describe_load_balancers=[*[{"LoadBalancers": [{}]}] * 8, failure("LoadBalancerNotFound")],
    )
    client.kind(Subnets).delete(SUBNET)
    assert client.sent("delete_subnet") == [{"SubnetId": "subnet-1"}]


def test_a_group_lets_go_of_others_although_a_rule_went_since_the_plan():
    def group(*ports):
        rules = [{"IpProtocol": "tcp", "FromPort": port, "UserIdGroupPairs": [{"GroupId": "sg-2"}]} for port in ports]
        return {"GroupId": "sg-1", "IpPermissions": rules}

    client = Client(
        revoke_security_group_ingress=[failure("InvalidPermission.NotFound"), {}],
        describe_security_groups=[{"SecurityGroups": [group(22)]}, {}],
    )
    client.kind(SecurityGroups, Teardown()).delete(Found("a", {}, {"id": "sg-1", "item": group(22, 80)}))
    assert client.sent("revoke_security_group_ingress")[-1] == group(22)


def test_a_balancer_without_security_groups_is_refused():
    wanted = Resource("load-balancer", "api", {"security_groups": {"sg-1"}})
    with pytest.raises(Refused, match="without security groups"):
        Client().kind(LoadBalancers).compare(wanted, Found("api", {"security_groups": frozenset()}))


@pytest.mark.parametrize("alias", ["api.elb.amazonaws.com", None])
def test_only_a_placeholder_yields_to_a_cname(alias):
    clash = "a conflicting RRSet of type CNAME with the same DNS name already exists"
    client = Client(change_resource_record_sets=[failure("InvalidChangeBatch", clash)])
    settings = {"zone": "Z1", "alias_zone": "Z2", "ttl": 10, "value": "203.0.113.123"}
    with pytest.raises(KopsError, match="CNAME") if alias else nullcontext():
        client.kind(DnsRecords).create(Resource("dns-record", f"api.{NAME} A", {"alias": alias}, settings))
