"""Lag and lost replies at every call at once, without chance or clocks, on a cluster that has most kinds."""

import re
from contextlib import nullcontext

import pytest
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster
from botocore.client import BaseClient
from botocore.endpoint import Endpoint
from botocore.exceptions import ClientError, ConnectionClosedError
from support.manifests import NAME, REGION, cluster, group
from support.runs import run_here
from support.snapshots import AwsSnapshots

STORE, RICH = "s3://kops-state", "a.inside.test"
READS = ("Describe", "Get", "List")
UNKNOWN = {
    "dopt": "InvalidDhcpOptionID.NotFound",
    "eipalloc": "InvalidAllocationID.NotFound",
    "igw": "InvalidInternetGatewayID.NotFound",
    "lt": "InvalidLaunchTemplateId.NotFound",
    "nat": "InvalidNatGatewayID.NotFound",
    "rtb": "InvalidRouteTableID.NotFound",
    "sg": "InvalidGroup.NotFound",
    "subnet": "InvalidSubnetID.NotFound",
    "vol": "InvalidVolume.NotFound",
    "vpc": "InvalidVpcID.NotFound",
}
EC2_ID = re.compile(rf"'({'|'.join(UNKNOWN)})-[0-9a-f]+'")


def run(name=NAME, **options):
    """In this process, so that the faults below reach it."""
    result = run_here(kops_cluster, name=name, state_store=STORE, **options)
    assert not result.get("failed"), result["msg"]
    return result


def rich(changed):
    zone = f"{REGION}a"
    ipv6 = {"ipv6CIDR": "/64#1"} if changed else {}
    subnets = [
        {"name": "a", "type": "Private", "zone": zone, "cidr": "10.10.32.0/19"},
        {"name": "b", "type": "Public" if changed else "Private", "zone": zone, "cidr": "10.20.0.0/19"},
        {"name": "u", "type": "Utility", "zone": zone, "cidr": "10.10.4.0/22"} | ipv6,
    ]
    member = {"name": "a", "instanceGroup": "control-a", "volumeSize": 20 + changed}
    workers = {"mixedInstancesPolicy": {"instances": ["t3.large"]}} if changed else {"warmPool": {}}
    bastions = [] if changed else [group("bastions", "Bastion", subnets=["u"])]
    return cluster(
        RICH,
        groups=[group("nodes", **workers), *bastions],
        subnets=subnets,
        additionalNetworkCIDRs=["10.20.0.0/16"],
        etcdClusters=[{"name": etcd, "etcdMembers": [member]} for etcd in ("main", "events")],
        topology={"dns": {"type": "Private"}},
        dnsZone="inside.test",
        cloudLabels={f"label-{changed}-{number}": "x" for number in range(27)},
    )


def deny_each_id_once(patch):
    """EC2's servers learn of a resource one by one, so any call may be the first to meet it."""
    send, met = BaseClient._make_api_call, set()

    def call(client, operation, params):
        removes = operation.startswith(("Delete", "Detach", "Disassociate", "Release", "Revoke"))
        if client.meta.service_model.service_name == "ec2" and not removes:
            named = {key: value for key, value in params.items() if not key.startswith("Filter")}
            for match in EC2_ID.finditer(str(named)):
                if (operation, match[0]) not in met:
                    met.add((operation, match[0]))
                    raise ClientError({"Error": {"Code": UNKNOWN[match[1]]}}, operation)
        return send(client, operation, params)

    patch.setattr(BaseClient, "_make_api_call", call)
    return met


def lose_each_first_reply(patch):
    receive = Endpoint._get_response

    def response(endpoint, request, operation, context):
        answer = receive(endpoint, request, operation, context)
        if context["retries"]["attempt"] > 1 or operation.name.startswith(READS):
            return answer
        return None, ConnectionClosedError(endpoint_url=request.url)

    patch.setattr(Endpoint, "_get_response", response)
    patch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


@pytest.mark.thorough
def test_no_call_is_caught_out_by_a_new_id_or_a_lost_reply(sandbox, monkeypatch):
    snapshots = AwsSnapshots(STORE)
    empty = snapshots.take(snapshots.files())

    def disturbed(**options):
        with monkeypatch.context() as patch:
            denied = deny_each_id_once(patch)
            lose_each_first_reply(patch)
            assert run(RICH, **options)["changed"]
        return denied

    for changed in (False, True):
        options = {"definition": rich(changed), "purge_instance_groups": True, "allow_risks": ["subnet-type-changed"]}
        assert disturbed(**options)
        assert run(RICH, **options)["plan"]["changes"] == []
    vpcs = sandbox.aws("ec2").describe_vpcs()["Vpcs"]
    assert [len(vpc["Ipv6CidrBlockAssociationSet"]) for vpc in vpcs if not vpc["IsDefault"]] == [1]
    disturbed(state="absent")
    assert snapshots.take(snapshots.files()) == empty
    assert sandbox.aws("route53").list_hosted_zones()["HostedZones"] == []


@pytest.fixture
def unlisted_templates(monkeypatch):
    """As straight after the run that made them."""
    send = BaseClient._make_api_call

    def call(client, operation, params):
        hidden = operation == "DescribeLaunchTemplates" and "Filters" in params
        return {"LaunchTemplates": []} if hidden else send(client, operation, params)

    monkeypatch.setattr(BaseClient, "_make_api_call", call)


def test_a_template_that_no_list_shows_yet_is_found_through_its_group(sandbox, unlisted_templates):
    run(definition=cluster())
    assert run(definition=cluster())["plan"]["changes"] == []
    run(state="absent")
    assert sandbox.aws("ec2").describe_launch_templates()["LaunchTemplates"] == []


def test_a_balancer_gets_another_scheme_once_the_old_one_is_deleted(sandbox):
    def manifest(scheme):
        subnets = [
            {"name": name, "type": kind, "zone": f"{REGION}a"} for name, kind in (("a", "Private"), ("u", "Utility"))
        ]
        topology = {"dns": {"type": "None"}, "bastion": {"loadBalancer": {"type": scheme}}}
        return cluster(groups=[group("bastions", "Bastion")], subnets=subnets, topology=topology)

    def bastions():
        listed = sandbox.aws("elbv2").describe_load_balancers()["LoadBalancers"]
        return [item for item in listed if item["LoadBalancerName"].startswith("bastion")]

    run(definition=manifest("Public"))
    refused = run_here(kops_cluster, state_store=STORE, definition=manifest("Internal"))
    assert "scheme cannot change" in refused["msg"]
    sandbox.aws("elbv2").delete_load_balancer(LoadBalancerArn=bastions()[0]["LoadBalancerArn"])
    run(definition=manifest("Internal"))
    assert [item["Scheme"] for item in bastions()] == ["internal"]


@pytest.mark.parametrize(("count", "error"), [(200, None), (201, "maximum number of filter values")])
def test_the_sandbox_takes_only_as_many_filter_values_as_aws(sandbox, count, error):
    with pytest.raises(ClientError, match=error) if error else nullcontext():
        sandbox.aws("ec2").describe_vpcs(Filters=[{"Name": "vpc-id", "Values": [f"vpc-{n}" for n in range(count)]}])
