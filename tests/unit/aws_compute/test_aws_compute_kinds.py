"""What real AWS does and the emulator does not."""

from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.account import Account
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources import mixed_instances
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.autoscaling_groups import AutoScalingGroups
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.instance_profiles import InstanceProfiles
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.instances import Instances
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.launch_templates import LaunchTemplates
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.termination_queue import EventRules, Queues
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.volumes import Volumes
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Resource
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import Api
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from botocore.exceptions import ClientError

OURS = {"KubernetesCluster": "a.k8s.local", "kubernetes.io/cluster/a.k8s.local": "owned"}
KEY_ARN = "arn:aws:kms:us-east-1:111122223333:key/1234"
GROUP = {
    "minSize": 1,
    "maxSize": 1,
    "instanceProtection": False,
    "capacityRebalance": False,
    "maxInstanceLifetime": 0,
    "subnets": {"subnet-1"},
    "launchTemplate": {"LaunchTemplateId": "lt-1", "Version": "$Latest"},
    "mixedInstances": None,
    "targetGroups": set(),
    "loadBalancers": set(),
    "suspendedProcesses": set(),
    "metrics": {"GroupMinSize"},
    "hooks": {},
    "warmPool": None,
    "tags": OURS,
}


def error(code, message=""):
    return ClientError({"Error": {"Code": code, "Message": message}}, "call")


class Client:
    """Gives each operation's replies in turn, and then empty ones."""

    def __init__(self, replies):
        self.replies, self.calls = replies, []

    def can_paginate(self, operation):
        return False

    def sent(self, operation):
        return [params for name, params in self.calls if name == operation]

    def __getattr__(self, operation):
        def call(**params):
            self.calls.append((operation, params))
            reply = self.replies[operation].pop(0) if self.replies.get(operation) else {}
            if isinstance(reply, Exception):
                raise reply
            return reply

        return call


def scripted(kind, **replies):
    client = Client(replies)
    session = SimpleNamespace(api=lambda service, region: Api(service, client))
    return kind(
        Account(session, "us-east-1", Cluster({"name": "a.k8s.local"}, {}, (Group({"name": "nodes"}, {}),)))
    ), client


def changes(kind, wanted, found):
    differences = scripted(kind)[0].compare(Resource(kind.name, "x", wanted), Found("x", found))
    return [difference.field for difference in differences]


@pytest.mark.parametrize("key", [KEY_ARN, "1234", "alias/etcd"])
def test_a_volumes_key_is_the_same_however_it_is_named(key):
    volume = {"size": 20, "encrypted": True}
    assert changes(Volumes, volume | {"kmsKey": key}, volume | {"kmsKey": KEY_ARN}) == []
    assert changes(Volumes, volume | {"kmsKey": "234"}, volume | {"kmsKey": KEY_ARN}) == ["kmsKey"]


def test_encryption_by_default_is_no_change_but_missing_encryption_is():
    plain, encrypted = {"size": 20, "encrypted": False}, {"size": 20, "encrypted": True}
    assert changes(Volumes, plain, encrypted | {"kmsKey": KEY_ARN}) == []
    assert changes(Volumes, encrypted, plain) == ["encrypted"]


def test_a_volume_cannot_shrink():
    with pytest.raises(Refused, match="cannot shrink from 30 to 20"):
        changes(Volumes, {"size": 20}, {"size": 30})


def test_template_data_is_compared_by_meaning():
    def data(groups, devices, price, **more):
        mappings = [{"DeviceName": name, "VirtualName": name} for name in devices]
        market = {"SpotOptions": {"MaxPrice": price}}
        interfaces = [{"Groups": groups}]
        return {"data": dict(NetworkInterfaces=interfaces, BlockDeviceMappings=mappings, Market=market, **more)}

    wanted = data(["sg-1", "sg-2"], "ab", "0.1", DisableApiTermination=False)
    assert changes(LaunchTemplates, wanted, data(["sg-2", "sg-1"], "ba", "0.100000")) == []
    assert changes(LaunchTemplates, wanted, data(["sg-1", "sg-2"], "ab", "0.1", KeyName="x")) == ["data.KeyName"]


def test_defaults_that_aws_fills_into_a_mixed_policy_are_no_change():
    def group(**distribution):
        return {"mixedInstances": {"overrides": [{"InstanceType": "m5.large"}], "distribution": distribution}}

    filled = group(
        OnDemandAllocationStrategy="prioritized",
        OnDemandBaseCapacity=0,
        OnDemandPercentageAboveBaseCapacity=100,
        SpotAllocationStrategy="lowest-price",
        SpotInstancePools=2,
    )
    assert changes(AutoScalingGroups, group(), filled) == []


def test_a_setting_that_leaves_a_mixed_policy_is_set_back():
    before = {"overrides": [], "distribution": {"SpotMaxPrice": "0.1", "OnDemandBaseCapacity": 2}}
    after = {"overrides": [], "distribution": {"SpotAllocationStrategy": "capacity-optimized"}}
    assert mixed_instances.launch_parameters({}, after, before)["MixedInstancesPolicy"]["InstancesDistribution"] == {
        "SpotAllocationStrategy": "capacity-optimized",
        "SpotMaxPrice": "",
        "OnDemandBaseCapacity": 0,
    }


def test_another_clusters_resource_of_the_same_name_is_not_taken_over():
    with pytest.raises(Refused, match=r"the cluster a-k8s\.local already has one"):
        changes(Queues, {"tags": OURS}, {"tags": {"KubernetesCluster": "a-k8s.local"}})


def test_a_group_waits_for_a_new_instance_profile():
    lagging = error("ValidationError", "Value (x) is invalid. Invalid IAM Instance Profile name")
    kind, client = scripted(AutoScalingGroups, create_auto_scaling_group=[lagging])
    kind.create(Resource(kind.name, "x", GROUP))
    assert len(client.sent("create_auto_scaling_group")) == 2


def test_a_groups_permanent_error_is_not_retried():
    kind, client = scripted(AutoScalingGroups, create_auto_scaling_group=[error("ValidationError", "Max is too low")])
    with pytest.raises(CloudError, match="Max is too low"):
        kind.create(Resource(kind.name, "x", GROUP))
    assert len(client.calls) == 1


def test_a_group_waits_for_its_namesake_to_be_deleted():
    ending = {"AutoScalingGroups": [{"AutoScalingGroupName": "x", "Status": "Delete in progress"}]}
    kind, client = scripted(
        AutoScalingGroups, create_auto_scaling_group=[error("AlreadyExists")], describe_auto_scaling_groups=[ending]
    )
    kind.create(Resource(kind.name, "x", GROUP))
    assert len(client.sent("create_auto_scaling_group")) == 2


def test_target_groups_are_attached_ten_at_a_time():
    kind, client = scripted(AutoScalingGroups)
    many = GROUP | {"targetGroups": {f"arn-{n}" for n in range(12)}}
    kind.update(Resource(kind.name, "x", many), Found("x", GROUP, {"id": "x"}), {"targetGroups"})
    assert [len(call["TargetGroupARNs"]) for call in client.sent("attach_load_balancer_target_groups")] == [10, 2]


def test_a_profile_is_finished_after_lost_replies():
    kind, _client = scripted(
        InstanceProfiles,
        create_instance_profile=[error("EntityAlreadyExists")],
        add_role_to_instance_profile=[error("NoSuchEntity"), error("LimitExceeded")],
        get_instance_profile=[{"InstanceProfile": {"Arn": "arn", "Roles": [{"RoleName": "x"}]}}],
    )
    assert kind.create(Resource(kind.name, "x", {"role": "x", "tags": OURS})) == {"id": "x"}


def test_a_queue_waits_until_its_name_is_free_again():
    replies = [error("AWS.SimpleQueueService.QueueDeletedRecently"), {"QueueUrl": "url"}]
    kind, _client = scripted(Queues, create_queue=replies)
    assert kind.create(Resource(kind.name, "x", {"policy": {}, "retention": 300, "tags": OURS})) == {"id": "url"}


def test_a_denied_read_never_means_absent():
    kind, _client = scripted(Queues, get_queue_url=[error("AccessDenied")])
    with pytest.raises(CloudError, match="AccessDenied"):
        kind.observe(None)


def test_a_target_that_fails_inside_a_successful_reply_is_an_error():
    failed = {"FailedEntries": [{"TargetId": "1", "ErrorCode": "InternalException", "ErrorMessage": "oops"}]}
    kind, _client = scripted(EventRules, put_rule=[{"RuleArn": "arn"}], put_targets=[failed])
    with pytest.raises(CloudError, match="oops"):
        kind.create(Resource(kind.name, "x", {"pattern": {}, "state": "ENABLED", "targets": ["q"], "tags": OURS}))


def test_an_instance_started_after_the_plan_is_ended_too():
    tags = [{"Key": key, "Value": value} for key, value in OURS.items()]
    late = {"Reservations": [{"Instances": [{"InstanceId": "i-2", "State": {"Name": "pending"}, "Tags": tags}]}]}
    kind, client = scripted(Instances, describe_instances=[late])
    kind.await_deleted([Found("i-1")])
    assert client.sent("terminate_instances") == [{"InstanceIds": ["i-2"]}]


@pytest.mark.parametrize(("group", "stays"), [("nodes", True), ("removed", False)])
def test_an_unwanted_profile_stays_while_a_remaining_groups_instances_hold_it(group, stays):
    profile = {"InstanceProfile": {"Arn": "arn", "Roles": []}}
    instance = {"IamInstanceProfile": {"Arn": "arn"}, "Tags": [{"Key": "kops.k8s.io/instancegroup", "Value": group}]}
    kind, _client = scripted(
        InstanceProfiles,
        get_instance_profile=[profile, *[error("NoSuchEntity")] * 3],
        describe_instances=[{"Reservations": [{"Instances": [instance]}]}],
    )
    (found,) = kind.observe(SimpleNamespace(wanted=lambda kind: ()))
    assert bool(found.keep) == stays
