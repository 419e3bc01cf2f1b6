"""Habits of AWS that terraform-provider-aws knows of, and that the emulator does not have."""

import json

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.autoscaling_groups import AutoScalingGroups
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.classic_load_balancers import (
    ClassicLoadBalancers,
)
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.dns_records import DnsRecords
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.gateways import InternetGateways, NatGateways
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.iam_roles import Roles
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.instance_profiles import InstanceProfiles
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.load_balancers import Listeners
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.routes import Routes, RouteTableAssociations
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.security_groups import SecurityGroups
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.subnets import Subnets
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.termination_queue import EventRules, Queues
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.vpcs import Vpcs
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._model.cloud import Teardown
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Resource
from support.aws_replies import Client, failure, no_waiting  # noqa: F401  # pylint: disable=unused-import

pytestmark = pytest.mark.usefixtures("no_waiting")

ROLE = {"trustPolicy": {}, "permissionsBoundary": None, "tags": {}, "policies": {}, "attachedPolicies": []}
LISTENER = {"protocol": "TLS", "target_group": "arn", "certificate": "new", "tls_policy": None}
ROUTE = {"route_table": "rtb-1", "destination": "0.0.0.0/0"}
NO_PRINCIPAL = failure("MalformedPolicyDocument", 'Invalid principal in policy: "Federated"')
ZONE_TAKEN = failure("InvalidConfigurationRequest", "ELB cannot be attached to multiple subnets in the same AZ.")


def creating(fields, **settings):
    return lambda kind: kind.create(Resource(kind.name, "x A", fields, settings))


def changing(before, after, **outputs):
    changed = [name for name in after if before.get(name) != after[name]]
    found = Found("x", before, {"id": "x", **outputs})
    return lambda kind: kind.update(Resource(kind.name, "x", after), found, changed)


def deleting(**outputs):
    return lambda kind: kind.delete(Found("x", {}, outputs))


# The kind, the call, its error, how often that comes, and what is asked of the kind. Forty take three minutes.
PASSING = [
    (Roles, "create_role", NO_PRINCIPAL, 2, creating(ROLE)),
    (Roles, "update_assume_role_policy", NO_PRINCIPAL, 2, changing(ROLE, ROLE | {"trustPolicy": {"Version": "1"}})),
    (Roles, "delete_role", failure("DeleteConflict"), 25, deleting()),
    (
        InstanceProfiles,
        "add_role_to_instance_profile",
        failure("InvalidParameterValue", "Invalid IAM Instance Profile name"),
        2,
        creating({"role": "r", "tags": {}}),
    ),
    (Listeners, "create_listener", failure("CertificateNotFound"), 2, creating(LISTENER, load_balancer="a", port=443)),
    (
        ClassicLoadBalancers,
        "create_load_balancer_listeners",
        failure("DuplicateListener"),
        2,
        changing({"listener": {"SSLCertificateId": "old"}}, {"listener": {"SSLCertificateId": None}}),
    ),
    (
        ClassicLoadBalancers,
        "attach_load_balancer_to_subnets",
        ZONE_TAKEN,
        2,
        changing({"subnets": {"a", "b"}}, {"subnets": {"a", "c"}}),
    ),
    (Routes, "create_route", failure("InvalidTransitGatewayID.NotFound"), 2, creating({"target": "tgw-1"}, **ROUTE)),
    (Routes, "delete_route", failure("InvalidParameterException"), 2, deleting(**ROUTE)),
    (SecurityGroups, "delete_security_group", failure("InvalidGroup.InUse"), 2, deleting(id="sg-1")),
    (
        DnsRecords,
        "change_resource_record_sets",
        failure("NoSuchHostedZone"),
        2,
        creating({"alias": "elb"}, zone="Z1", alias_zone="Z2"),
    ),
    (EventRules, "delete_rule", failure("ValidationException"), 40, deleting(target_ids=[])),
    (AutoScalingGroups, "delete_auto_scaling_group", failure("ScalingActivityInProgress"), 60, deleting()),
]


@pytest.mark.parametrize(("kind", "operation", "error", "times", "act"), PASSING, ids=[row[1] for row in PASSING])
def test_a_passing_error_is_waited_out_but_not_for_ever(kind, operation, error, times, act):
    client = Client(**{operation: [*[error] * times, {}]})
    act(client.kind(kind))
    assert len(client.sent(operation)) == times + 1
    with pytest.raises(KopsError, match=error.response["Error"]["Code"]):
        act(Client(**{operation: [error]}).kind(kind))


def test_a_policy_that_is_really_malformed_fails_at_once():
    client = Client(create_role=[failure("MalformedPolicyDocument", "Syntax errors in policy.")])
    with pytest.raises(KopsError, match="Syntax"):
        creating(ROLE)(client.kind(Roles))
    assert len(client.calls) == 1


def test_an_association_that_has_ended_is_made_anew():
    client = Client(
        replace_route_table_association=[failure("InvalidAssociationID.NotFound")],
        associate_route_table=[{"AssociationId": "new"}],
    )
    wanted = Resource("route-table-association", "a", {"route_table": "rtb-2"}, {"subnet": "subnet-1"})
    client.kind(RouteTableAssociations).update(wanted, Found("a", {}, {"id": "old"}), ["route_table"])
    assert client.sent("associate_route_table") == [{"RouteTableId": "rtb-2", "SubnetId": "subnet-1"}]


@pytest.mark.parametrize("marks", [[False], [None], [False, True]])
def test_a_nat_gateways_address_is_its_primary_or_only_one(marks):
    addresses = [{"AllocationId": str(mark)} | ({} if mark is None else {"IsPrimary": mark}) for mark in marks]
    gateway = {"NatGatewayId": "nat-1", "State": "available", "NatGatewayAddresses": addresses}
    (found,) = Client(describe_nat_gateways=[{"NatGateways": [gateway]}]).kind(NatGateways).observe(None)
    assert found.fields["elastic_ip"] == str(marks[-1])


def test_dns64_is_switched_off_before_its_range_goes():
    names = ("AssignIpv6AddressOnCreation", "EnableDns64", "EnableResourceNameDnsAAAARecordOnLaunch")
    off = dict.fromkeys(names, False)
    before = {"ipv6_cidr": "2001:db8::/64", "attributes": off | {"EnableDns64": True}}
    client = Client(describe_subnets=[{"Subnets": [{}]}])
    changing(before, {"ipv6_cidr": None, "attributes": off}, ipv6_associations=["a"])(client.kind(Subnets))
    writes = [name for name, _params in client.calls if name != "describe_subnets"]
    assert writes == ["modify_subnet_attribute", "disassociate_subnet_cidr_block"]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_queue_is_awaited_until_it_shows_its_settings(is_new):
    wanted = {"policy": {"Statement": []}, "retention": 300, "tags": {}}
    shown = [{"Policy": json.dumps(wanted["policy"], indent=1), "MessageRetentionPeriod": n} for n in ("60", "300")]
    reads = [failure("QueueDoesNotExist"), *({"Attributes": each} for each in shown)]
    client = Client(create_queue=[{"QueueUrl": "url"}], get_queue_attributes=reads)
    (creating(wanted) if is_new else changing(wanted | {"retention": 60}, wanted))(client.kind(Queues))
    assert len(client.sent("get_queue_attributes")) == 3


def test_a_group_is_awaited_until_it_has_left_a_target_group():
    group = {"hooks": {}, "mixedInstances": None, "loadBalancers": set(), "suspendedProcesses": set()}
    reads = [{"AutoScalingGroups": [{"TargetGroupARNs": arns}]} for arns in (["a", "b"], ["a", "b"], ["a"])]
    client = Client(describe_auto_scaling_groups=reads)
    changing(group | {"targetGroups": {"a", "b"}}, group | {"targetGroups": {"a"}})(client.kind(AutoScalingGroups))
    assert len(client.sent("describe_auto_scaling_groups")) == 3


MANAGED = [{"Key": "GuardDutyManaged", "Value": "true"}]
ENDPOINT = {
    "VpcEndpointId": "vpce-1",
    "ServiceName": "com.amazonaws.us-east-1.guardduty-data",
    "State": "available",
    "SubnetIds": ["subnet-1", "subnet-2"],
    "Tags": MANAGED,
}
INTERFACE = {
    "NetworkInterfaceId": "eni-1",
    "InterfaceType": "vpc_endpoint",
    "Description": "VPC Endpoint Interface vpce-1",
    "Status": "in-use",
    "SubnetId": "subnet-1",
    "VpcId": "vpc-1",
}
GROUP = {"GroupId": "sg-1", "GroupName": "GuardDutyManagedSecurityGroup-vpc-1", "Tags": MANAGED}


def monitored(*endpoints, **replies):
    """Each read shows the next state of the endpoint."""
    return Client(
        describe_network_interfaces=[{"NetworkInterfaces": [INTERFACE]}],
        describe_vpc_endpoints=[{"VpcEndpoints": [each]} for each in endpoints],
        describe_security_groups=[{"SecurityGroups": [GROUP]}],
        **replies,
    )


def writes(client):
    return [name for name, _params in client.calls if not name.startswith("describe")]


def test_guard_dutys_endpoint_leaves_only_the_subnet_that_is_deleted():
    left = ENDPOINT | {"SubnetIds": ["subnet-2"]}
    client = monitored(ENDPOINT, left, delete_subnet=[failure("DependencyViolation"), {}])
    deleting(id="subnet-1")(client.kind(Subnets))
    assert client.sent("modify_vpc_endpoint") == [{"VpcEndpointId": "vpce-1", "RemoveSubnetIds": ["subnet-1"]}]
    assert len(client.sent("delete_subnet")) == 2


@pytest.mark.parametrize("other", [{"Tags": []}, {"ServiceName": "com.amazonaws.us-east-1.s3"}])
@pytest.mark.parametrize(("kind", "identity"), [(Subnets, "subnet-1"), (Vpcs, "vpc-1")])
def test_anybody_elses_endpoint_stays_and_is_named(kind, identity, other):
    client = monitored(ENDPOINT | other)
    with pytest.raises(KopsError, match="vpce-1"):
        deleting(id=identity)(client.kind(kind, Teardown()))
    assert writes(client) == []


def test_guard_duty_does_not_hold_up_the_internet_gateway():
    client = monitored(ENDPOINT)
    client.kind(InternetGateways, Teardown()).delete(Found("x", {"vpc": "vpc-1"}, {"id": "igw-1"}))
    assert writes(client) == ["detach_internet_gateway", "delete_internet_gateway"]


def test_guard_dutys_endpoint_and_group_go_with_the_vpc():
    client = monitored(ENDPOINT, ENDPOINT | {"State": "deleting"}, ENDPOINT | {"State": "deleted"})
    deleting(id="vpc-1")(client.kind(Vpcs, Teardown()))
    assert writes(client) == ["delete_vpc_endpoints", "delete_security_group", "delete_vpc"]
    assert len(client.sent("describe_vpc_endpoints")) == 3
