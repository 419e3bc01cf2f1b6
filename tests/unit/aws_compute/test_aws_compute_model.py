import json
import random
import string

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.compute import compute_resources
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.facts import (
    Facts,
    Image,
    InstanceType,
    image_problems,
)
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.policy import canonical, parse_statements
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model import aws_names
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Resource
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import Key, references, resolve
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.formats import policy_statements
from support.manifests import IMAGE, NAME, cluster, group

FACTS = Facts(
    {IMAGE: Image("ami-1", "/dev/sda1", "amd64")},
    {
        "t3.medium": InstanceType(("amd64",)),
        "m5d.4xlarge": InstanceType(("amd64",), local_disks=2),
        "t4g.medium": InstanceType(("arm64",)),
    },
)
READ_OBJECTS = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}
NODES = f"nodes.{NAME}"


def spec_of(documents, keys=()):
    first, *groups = documents
    return Cluster(first["metadata"], first["spec"], tuple(Group(g["metadata"], g["spec"]) for g in groups), keys)


def model(groups=None, script="", connectivity=(), keys=(), **spec):
    built = spec_of(cluster(groups=groups, configBase=f"s3://bucket/{NAME}", **spec), keys)
    context = Context(built, None, region="us-east-1", account="111122223333", facts=FACTS)
    scripts = dict.fromkeys(built.groups_by_name, script)
    return {resource.key: resource for resource in compute_resources(context, scripts, connectivity)}


def fields(resources, kind, name):
    wanted = resources[kind, name].fields
    return resolve(wanted, {ref.key: {} for ref in references(wanted)})


def actions_of(resources, role):
    statements = fields(resources, "iam-role", role)["policies"][role]["Statement"]
    return {action for item in statements for action in ([item["Action"]] if ":" in item["Action"] else item["Action"])}


def test_a_policy_means_the_same_in_any_order():
    for seed in range(50):
        shuffled = random.Random(seed).sample
        statements = [
            {"Action": shuffled(["a:A", "b:B", "c:C"], 3), "Resource": [str(n)]} for n in shuffled(range(4), 4)
        ]
        assert canonical(statements) == [{"Action": ["a:A", "b:B", "c:C"], "Resource": str(n)} for n in range(4)]


def test_statements_match_keys_in_any_case_and_lose_their_sid():
    text = '[{"sid": "x", "effect": "Deny", "NOTACTION": "s3:*", "Resource": "*"}]'
    assert parse_statements(text) == [{"Effect": "Deny", "NotAction": "s3:*", "Resource": "*"}]


def test_a_misspelt_key_of_a_statement_is_refused():
    assert "cannot have Actions" in policy_statements('[{"Effect": "Allow", "Actions": "s3:*"}]')


def test_policies_past_the_size_limit_are_refused():
    many = [READ_OBJECTS | {"Resource": f"arn:aws:s3:::bucket-{n}"} for n in range(200)]
    with pytest.raises(Refused, match=r"additionalPolicies\.node.*10240"):
        fields(model(additionalPolicies={"node": json.dumps(many)}), "iam-role", NODES)


def test_user_data_past_the_size_limit_is_refused():
    with pytest.raises(Refused, match=r"InstanceGroup\[nodes\].*16385 bytes"):
        fields(model(script="#" * 16385), "launch-template", NODES)


def test_names_fit_their_limits_and_stay_distinct():
    chance = random.Random(7)
    names = {"".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 60))) for _number in range(300)}
    clusters = [Cluster({"name": f"{'long.' * 14}{name}"}, {}) for name in names]
    for build, limit in (
        (lambda one: aws_names.instance_role_name(one, "Node"), 64),
        (lambda one: aws_names.service_account_role_name(one, "web", "team-*"), 64),
        (lambda one: aws_names.load_balancer_name(one, "api"), 32),
        (lambda one: aws_names.event_rule_prefix(one) + "InstanceScheduledChange", 64),
        (aws_names.queue_name, 80),
    ):
        built = set(map(build, clusters))
        assert len(built) == len(clusters)
        assert max(map(len, built)) <= limit


def test_workers_cannot_read_the_state_store():
    assert actions_of(model(), NODES) == {"ec2:DescribeInstanceTypes"}


def test_service_account_roles_take_the_controllers_permissions_off_the_control_plane():
    resources = model(
        iam={"useServiceAccountExternalPermissions": True}, kubeAPIServer={"serviceAccountIssuer": "https://issuer/x"}
    )
    assert "ec2:CreateVolume" in actions_of(model(), f"masters.{NAME}")
    assert "ec2:CreateVolume" not in actions_of(resources, f"masters.{NAME}")
    assert "ec2:CreateVolume" in actions_of(resources, f"ebs-csi-controller-sa.kube-system.sa.{NAME}")


def test_an_encryption_config_lets_the_api_server_call_kms_itself():
    def unconditional(**spec):
        statements = fields(model(**spec), "iam-role", f"masters.{NAME}")["policies"][f"masters.{NAME}"]["Statement"]
        return any("kms:Decrypt" in item["Action"] and "Condition" not in item for item in statements)

    assert unconditional(encryptionConfig=True)
    assert not unconditional()


def test_a_group_with_its_own_profile_gets_no_role():
    resources = model([group("nodes", iam={"profile": "arn:aws:iam::111122223333:instance-profile/path/own"})])
    assert resources["instance-profile", "own"].shared
    assert ("iam-role", NODES) not in resources


def test_instances_wait_for_what_they_boot_with():
    route = Resource("route", "default")
    resources = model(connectivity=[route, Resource("listener", "api")])
    control_plane = f"control-a.masters.{NAME}"
    volumes = {Key("volume", f"a.etcd-{etcd}.{NAME}") for etcd in ("main", "events")}
    assert set(resources["autoscaling-group", control_plane].after) == {route.key, *volumes}
    assert resources["launch-template", control_plane].after == (Key("instance-profile", f"masters.{NAME}"),)
    assert resources["instance-profile", f"masters.{NAME}"].after == (Key("iam-role", f"masters.{NAME}"),)


def test_block_devices():
    volumes = [
        {"device": "/dev/xvdf", "size": 10, "type": "gp2", "iops": 500, "encrypted": False, "key": "unused"},
        {"device": "/dev/xvdg", "size": 20, "type": "io2", "key": "own"},
    ]
    workers = group("nodes", machineType="m5d.4xlarge", rootVolumeIops=10, volumes=volumes)
    devices = fields(model([workers]), "launch-template", NODES)["data"]["BlockDeviceMappings"]
    root, first_disk, second_disk, plain, encrypted = devices
    assert (root["DeviceName"], root["Ebs"]["VolumeSize"], root["Ebs"]["Iops"]) == ("/dev/sda1", 128, 3000)
    assert (first_disk["DeviceName"], second_disk["VirtualName"]) == ("/dev/sdc", "ephemeral1")
    assert plain["Ebs"] == {"VolumeSize": 10, "VolumeType": "gp2", "Encrypted": False, "DeleteOnTermination": True}
    assert (encrypted["Ebs"]["Iops"], encrypted["Ebs"]["KmsKeyId"]) == (100, "own")


def test_a_mixed_policy_takes_the_spot_price_off_the_template():
    alone = model([group("nodes", maxPrice="0.1")])
    mixed = model([group("nodes", maxPrice="0.1", mixedInstancesPolicy={"instances": ["t3.medium"]})])
    assert fields(alone, "launch-template", NODES)["data"]["InstanceMarketOptions"]["SpotOptions"]["MaxPrice"] == "0.1"
    assert "InstanceMarketOptions" not in fields(mixed, "launch-template", NODES)["data"]
    assert fields(mixed, "autoscaling-group", NODES)["mixedInstances"]["distribution"] == {"SpotMaxPrice": "0.1"}


def test_workers_inherit_the_warm_pool_unless_they_opt_out():
    groups = [group("nodes", warmPool={"maxSize": 4}), group("cold", warmPool={"maxSize": 0})]
    resources = model(groups, warmPool={"minSize": 1, "enableLifecycleHook": True})
    warm = fields(resources, "autoscaling-group", NODES)
    assert warm["warmPool"] == {"MinSize": 1, "MaxGroupPreparedCapacity": 4}
    assert warm["hooks"]["kops-warmpool"]["HeartbeatTimeout"] == 600
    assert "autoscaling:CompleteLifecycleAction" in actions_of(resources, NODES)
    for name in (f"cold.{NAME}", f"control-a.masters.{NAME}"):
        assert fields(resources, "autoscaling-group", name)["warmPool"] is None


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"image": "ubuntu/none"}, "has no image"),
        ({"machineType": "t4g.medium"}, "t4g.medium cannot run"),
        ({"mixedInstancesPolicy": {"instances": ["t3.medium", "t4g.medium"]}}, "t4g.medium cannot run"),
    ],
)
def test_images_that_the_cloud_contradicts(spec, cause):
    document = group("nodes", **spec)
    (problem,) = image_problems(Group(document["metadata"], document["spec"]), FACTS, "us-east-1")
    assert problem.path == "InstanceGroup[nodes].spec.image"
    assert cause in problem.message


@pytest.mark.parametrize(
    ("member", "field"),
    [
        ({"volumeType": "io1", "volumeIops": 1001}, "volumeIops"),
        ({"volumeThroughput": 751}, "volumeThroughput"),
        ({"kmsKeyId": "key"}, "kmsKeyId"),
    ],
)
def test_etcd_volumes_that_aws_would_refuse(member, field):
    members = [{"name": "a", "instanceGroup": "control-a", **member}]
    with pytest.raises(Refused, match=rf"etcdMembers\[0\]\.{field}"):
        model(etcdClusters=[{"name": "main", "etcdMembers": members}])
