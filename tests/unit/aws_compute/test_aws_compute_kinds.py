"""What real AWS does and the emulator does not."""

from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.fleet import AwsFleet
from ansible_collections.kopsible.kops.plugins.module_utils._aws.outdated import Templates
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources import mixed_instances
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.autoscaling_groups import AutoScalingGroups
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.instance_profiles import InstanceProfiles
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.instances import Instances
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.launch_templates import LaunchTemplates
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.termination_queue import EventRules, Queues
from ansible_collections.kopsible.kops.plugins.module_utils._aws.resources.volumes import Volumes
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError, KopsError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model.cloud import Teardown
from ansible_collections.kopsible.kops.plugins.module_utils._model.fleet import Instance
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Resource
from support.aws_replies import NAME, Client, failure, no_waiting  # noqa: F401  # pylint: disable=unused-import

OURS = {"KubernetesCluster": NAME, f"kubernetes.io/cluster/{NAME}": "owned"}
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

pytestmark = pytest.mark.usefixtures("no_waiting")


def scripted(kind, **replies):
    client = Client(**replies)
    return client.kind(kind), client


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
    with pytest.raises(Refused, match=r"the cluster a-example\.com already has one"):
        changes(Queues, {"tags": OURS}, {"tags": {"KubernetesCluster": "a-example.com"}})


@pytest.mark.parametrize(
    "lagging",
    [failure("ValidationError", "Invalid IAM Instance Profile name"), failure("ServiceLinkedRoleFailure")],
)
def test_a_group_waits_for_what_is_new_in_iam(lagging):
    kind, client = scripted(AutoScalingGroups, create_auto_scaling_group=[lagging, {}])
    kind.create(Resource(kind.name, "x", GROUP))
    assert len(client.sent("create_auto_scaling_group")) == 2


def test_a_groups_permanent_error_is_not_retried():
    kind, client = scripted(AutoScalingGroups, create_auto_scaling_group=[failure("ValidationError", "Max is too low")])
    with pytest.raises(CloudError, match="Max is too low"):
        kind.create(Resource(kind.name, "x", GROUP))
    assert len(client.calls) == 1


def test_a_group_waits_for_its_namesake_to_be_deleted():
    ending = {"AutoScalingGroups": [{"AutoScalingGroupName": "x", "Status": "Delete in progress"}]}
    kind, client = scripted(
        AutoScalingGroups,
        create_auto_scaling_group=[failure("AlreadyExists"), {}],
        describe_auto_scaling_groups=[ending],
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
        create_instance_profile=[failure("EntityAlreadyExists")],
        add_role_to_instance_profile=[failure("NoSuchEntity"), failure("LimitExceeded")],
        get_instance_profile=[
            {"InstanceProfile": {"Arn": "arn", "Roles": roles}} for roles in ([], [{"RoleName": "x"}])
        ],
    )
    assert kind.create(Resource(kind.name, "x", {"role": "x", "tags": OURS})) == {"id": "x"}


def test_a_queue_waits_until_its_name_is_free_again():
    replies = [failure("AWS.SimpleQueueService.QueueDeletedRecently"), {"QueueUrl": "url"}]
    kind, _client = scripted(Queues, create_queue=replies)
    assert kind.create(Resource(kind.name, "x", {"policy": {}, "retention": 300, "tags": OURS})) == {"id": "url"}


def test_a_denied_read_never_means_absent():
    kind, _client = scripted(Queues, get_queue_url=[failure("AccessDenied")])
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
    kind, client = scripted(Instances, describe_instances=[late, {}])
    kind.await_deleted([Found("i-1")])
    assert client.sent("terminate_instances") == [{"InstanceIds": ["i-2"]}]


@pytest.mark.parametrize(("group", "stays"), [("nodes", True), ("removed", False)])
def test_an_unwanted_profile_stays_while_a_remaining_groups_instances_hold_it(group, stays):
    profile = {"InstanceProfile": {"Arn": "arn", "Roles": []}}
    instance = {"IamInstanceProfile": {"Arn": "arn"}, "Tags": [{"Key": "kops.k8s.io/instancegroup", "Value": group}]}
    kind, _client = scripted(
        InstanceProfiles,
        get_instance_profile=[profile, failure("NoSuchEntity")],
        describe_instances=[{"Reservations": [{"Instances": [instance]}]}],
    )
    (found,) = kind.observe(SimpleNamespace(wanted=lambda kind: ()))
    assert bool(found.keep) == stays


def test_tags_go_before_others_come_so_that_fifty_are_never_exceeded():
    kind, client = scripted(AutoScalingGroups)
    before, after = ({"tags": {f"{side}{n}": "" for n in range(30)}} for side in "ab")
    kind.retag(Resource(kind.name, "x", after), Found("x", before, {"id": "x"}))
    assert [(name, len(params["Tags"])) for name, params in client.calls] == [
        ("delete_tags", 25),
        ("delete_tags", 5),
        ("create_or_update_tags", 25),
        ("create_or_update_tags", 5),
    ]


def test_a_mixed_policy_waits_for_the_warm_pool_to_be_gone():
    pooled = {"AutoScalingGroups": [{"WarmPoolConfiguration": {"Status": "PendingDelete"}}]}
    kind, client = scripted(AutoScalingGroups, describe_auto_scaling_groups=[pooled, {}])
    mixed = GROUP | {"mixedInstances": {"overrides": [], "distribution": {}}}
    kind.update(Resource(kind.name, "x", mixed), Found("x", GROUP), {"warmPool", "mixedInstances"})
    assert [name for name, _params in client.calls] == [
        "delete_warm_pool",
        *["describe_auto_scaling_groups"] * 2,
        "update_auto_scaling_group",
    ]


def test_a_delete_finds_a_group_that_its_tag_does_not_lead_to_yet():
    def describe(**query):
        tags = [{"Key": key, "Value": value} for key, value in OURS.items()]
        names = query.get("AutoScalingGroupNames", ())
        return {"AutoScalingGroups": [{"AutoScalingGroupName": name, "Tags": tags} for name in names]}

    kind = Client(describe_auto_scaling_groups=[describe]).kind(AutoScalingGroups, Teardown())
    assert [(found.name, found.owned) for found in kind.observe(None)] == [(f"nodes.{NAME}", True)]


@pytest.mark.parametrize("reply", [{"VolumeModification": {}}, failure("IncorrectModificationState")])
def test_a_volumes_change_is_awaited(reply):
    sizes = [{"Volumes": [{"Size": size}]} for size in (20, 20, 30)]
    kind, client = scripted(Volumes, modify_volume=[reply], describe_volumes=sizes)
    kind.update(Resource(kind.name, "x", {"size": 30}), Found("x", {}, {"id": "vol-1"}), {"size"})
    assert len(client.sent("modify_volume")) == 1
    assert len(client.sent("describe_volumes")) >= 3


def test_a_deleted_queue_is_awaited():
    kind, client = scripted(Queues, get_queue_url=[{"QueueUrl": "url"}, failure("QueueDoesNotExist")])
    kind.await_deleted([Found("x")])
    assert len(client.calls) == 2


def test_a_deleted_rule_that_is_still_listed_is_absent():
    gone = [failure("ResourceNotFoundException")]
    rules = [{"Rules": [{"Name": f"{NAME}-SpotInterruption", "Arn": "arn"}]}]
    kind, _client = scripted(EventRules, list_rules=rules, list_targets_by_rule=gone, list_tags_for_resource=gone)
    assert list(kind.observe(None)) == []


def test_a_rule_is_deleted_although_eventbridge_is_busy_and_behind():
    busy = {"FailedEntries": [{"TargetId": "1", "ErrorCode": "ConcurrentModificationException", "ErrorMessage": ""}]}
    kind, client = scripted(EventRules, remove_targets=[busy, {}], delete_rule=[failure("ValidationException"), {}])
    kind.delete(Found("x", {}, {"target_ids": ["1"]}))
    assert [name for name, _params in client.calls] == ["remove_targets"] * 2 + ["delete_rule"] * 2


def reasons(client, used, listed):
    template = {"LaunchTemplateId": "lt-1", "Version": "$Latest"}
    member = {"LaunchTemplate": template | {"Version": used}}
    instance = Instance("i-1", "nodes", "", "running")
    return client.kind(Templates).judged(instance, {"LaunchTemplate": template}, member, listed, None).outdated


def test_an_instance_from_a_version_that_is_too_new_to_show_is_up_to_date():
    assert reasons(Client(), "3", {"lt-1": {"LatestVersionNumber": 2}}) == ()
    assert reasons(Client(), "1", {"lt-1": {"LatestVersionNumber": 2}})


def test_a_template_that_never_shows_is_named_with_the_remedy():
    client = Client(describe_launch_templates=[failure("InvalidLaunchTemplateId.NotFound")])
    with pytest.raises(KopsError, match="lt-1 of a group is gone; apply"):
        reasons(client, "1", {})


def test_a_group_shrinks_although_its_size_shows_late():
    def listed(size):
        member = {"InstanceId": "i-1", "LifecycleState": "InService"}
        return {"AutoScalingGroups": [{"MinSize": 2, "DesiredCapacity": size, "Instances": [member]}]}

    fleet, client = scripted(
        AwsFleet,
        describe_auto_scaling_groups=[listed(3), listed(2)],
        terminate_instance_in_auto_scaling_group=[failure("ValidationError", "desiredSize equals minSize"), {}],
    )
    fleet._scaling_groups = {"nodes": {"AutoScalingGroupName": "x"}}
    fleet.terminate(Instance(id="i-1", group="nodes", provider_id="", state="running"), replace=False)
    assert client.sent("update_auto_scaling_group") == [{"AutoScalingGroupName": "x", "MinSize": 1}]
    assert len(client.sent("terminate_instance_in_auto_scaling_group")) == 2
