"""What real AWS does and the emulator does not."""

from itertools import pairwise
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.account import Account
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources import occupants
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.dns_records import DnsRecords
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.gateways import ElasticIps, NatGateways
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.load_balancers import TargetGroups
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.subnets import Subnets
from ansible_collections.kopsible.kops.plugins.module_utils._common import concurrency
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._model.cloud import Teardown
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Resource
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import Api
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster
from botocore.exceptions import ClientError

NAME = "a.example.com"
OWNED = [{"Key": f"kubernetes.io/cluster/{NAME}", "Value": "owned"}]
SUBNET = Found("a", outputs={"id": "subnet-1"})
BALANCERS_INTERFACE = {"NetworkInterfaceId": "eni-1", "Description": "ELB net/api/1", "Status": "in-use"}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    for module in (concurrency, occupants):
        monkeypatch.setattr(module, "pause", lambda seconds: None)


def failure(code, status=400):
    return ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}, "")


class Client:
    """Each operation gives its answers in turn, and then repeats the last."""

    def __init__(self, **answers):
        self.answers, self.calls = answers, []

    def can_paginate(self, operation):
        return False

    def __getattr__(self, operation):
        def call(**params):
            self.calls.append(operation)
            queue = self.answers[operation]
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
            answer = answer(**params) if callable(answer) else answer
            if isinstance(answer, Exception):
                raise answer
            return answer

        return call

    def kind(self, kind, teardown=None):
        session = SimpleNamespace(api=lambda service, region: Api(service, self))
        return kind(Account(session, "us-east-1", Cluster({"name": NAME}, {}), teardown))


def test_a_lost_reply_makes_no_second_address():
    client = Client(
        allocate_address=[failure("InternalError", 500)],
        describe_addresses=[{"Addresses": []}, {"Addresses": [{"AllocationId": "eipalloc-1"}]}],
    )
    assert client.kind(ElasticIps).create(Resource("elastic-ip", "a", {"tags": {"Name": "a"}})) == {"id": "eipalloc-1"}
    assert client.calls.count("allocate_address") == 1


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
    assert client.calls.count("delete_subnet") == 41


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
