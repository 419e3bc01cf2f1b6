"""The sandbox's AWS, release hosts and faults, as a client sees them."""

import time
from concurrent.futures import ThreadPoolExecutor

import botocore.session
import pytest
import requests
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

GROUP = {"AutoScalingGroupName": "group"}
SESSION = botocore.session.Session()
pytestmark = pytest.mark.usefixtures("sandbox")


def client(service, key="sandbox"):
    once = Config(retries={"total_max_attempts": 1})
    return SESSION.create_client(service, "us-east-1", aws_access_key_id=key, aws_secret_access_key=key, config=once)


def error_code(call, **parameters):
    try:
        call(**parameters)
    except ClientError as error:
        return error.response["Error"]["Code"]
    return None


def stored_keys():
    return [item["Key"] for item in client("s3").list_objects_v2(Bucket="kops-state").get("Contents", [])]


def make_group(**more):
    client("ec2").create_launch_template(LaunchTemplateName="template", LaunchTemplateData={"ImageId": "ami-1"})
    template = {"LaunchTemplateName": "template", "Version": "$Latest"}
    client("autoscaling").create_auto_scaling_group(
        **GROUP, MinSize=2, MaxSize=3, LaunchTemplate=template, AvailabilityZones=["us-east-1a"], **more
    )
    client("ec2").create_launch_template_version(LaunchTemplateName="template", LaunchTemplateData={"ImageId": "ami-2"})


def versions(instances=None):
    if instances is None:
        instances = client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"][0]["Instances"]
    return {instance["InstanceId"]: instance["LaunchTemplate"]["Version"] for instance in instances}


def test_an_instance_keeps_its_template_version_and_is_replaced_when_it_goes():
    make_group()
    (first, second), scaling = versions(), client("autoscaling")
    assert versions() == {first: "1", second: "1"}
    scaling.detach_instances(**GROUP, InstanceIds=[first], ShouldDecrementDesiredCapacity=False)
    assert sorted(versions().values()) == ["1", "2"]
    detached = client("ec2").describe_instances(InstanceIds=[first])["Reservations"][0]["Instances"][0]
    assert detached["State"]["Name"] == "running"
    client("ec2").terminate_instances(InstanceIds=[first, second])
    assert sorted(versions().values()) == ["2", "2"]
    assert error_code(scaling.set_desired_capacity, **GROUP, DesiredCapacity=4) == "ValidationError"
    assert error_code(scaling.delete_auto_scaling_group, **GROUP) == "ResourceInUse"


def test_a_group_keeps_its_settings():
    make_group(MaxInstanceLifetime=86400)
    scaling = client("autoscaling")
    scaling.update_auto_scaling_group(**GROUP, CapacityRebalance=True)
    scaling.enable_metrics_collection(**GROUP, Granularity="1Minute", Metrics=["GroupMinSize", "GroupMaxSize"])
    scaling.disable_metrics_collection(**GROUP, Metrics=["GroupMinSize"])
    (group,) = scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
    assert (group["MaxInstanceLifetime"], group["CapacityRebalance"]) == (86400, True)
    assert [entry["Metric"] for entry in group["EnabledMetrics"]] == ["GroupMaxSize"]


def test_a_warm_instance_enters_service_first_and_the_pool_refills():
    make_group()
    scaling = client("autoscaling")
    scaling.put_warm_pool(**GROUP, MinSize=1)
    (warm,) = versions(scaling.describe_warm_pool(**GROUP)["Instances"])
    scaling.set_desired_capacity(**GROUP, DesiredCapacity=3)
    assert warm in versions()
    (refill,) = scaling.describe_warm_pool(**GROUP)["Instances"]
    assert refill["InstanceId"] != warm
    assert refill["LifecycleState"] == "Warmed:Stopped"


def test_a_deregistered_instance_stays_out_of_its_target_group():
    balancing, vpc = client("elbv2"), client("ec2").describe_vpcs()["Vpcs"][0]["VpcId"]
    made = balancing.create_target_group(Name="api", Protocol="TCP", Port=443, VpcId=vpc)
    targets = {"TargetGroupArn": made["TargetGroups"][0]["TargetGroupArn"]}
    make_group(TargetGroupARNs=list(targets.values()))
    first, second = versions()
    balancing.deregister_targets(**targets, Targets=[{"Id": first}])
    client("ec2").terminate_instances(InstanceIds=[second])
    health = balancing.describe_target_health(**targets)["TargetHealthDescriptions"]
    assert {entry["Target"]["Id"] for entry in health} == set(versions()) - {first}


def test_any_image_is_found_and_stays_the_same():
    query = {"Owners": ["136693071363"], "Filters": [{"Name": "name", "Values": ["debian-13-arm64-*"]}]}
    (image,) = client("ec2").describe_images(**query)["Images"]
    assert image["Architecture"] == "arm64"
    control("reset")
    assert [again["ImageId"] for again in client("ec2").describe_images(**query)["Images"]] == [image["ImageId"]]
    published = client("ssm").get_parameter(Name="/aws/service/canonical/ubuntu/amd64/ami-id")["Parameter"]["Value"]
    assert client("ec2").describe_images(ImageIds=[published])["Images"][0]["Architecture"] == "x86_64"


def test_release_hosts_and_registries_answer_and_nothing_is_forwarded():
    assert len(requests.get("https://releases.test/v1/kubelet.sha256").text.strip()) == 64
    digests = {
        requests.head(f"https://registry.test/v2/a/manifests/{tag}").headers["docker-content-digest"] for tag in "112"
    }
    assert len(digests) == 2
    for url in ("https://other.test/", "http://other.test/calls"):
        assert "does not reach the internet" in requests.get(url).text


def test_the_log_tells_reads_from_writes():
    client("s3").put_object(Bucket="kops-state", Key="a", Body=b"")
    client("ec2").describe_vpcs()
    calls = [(call["service"], call["operation"], call["write"]) for call in control("calls", clear=True)]
    assert calls == [("s3", "PUT", True), ("ec2", "DescribeVpcs", False)]
    assert control("calls") == []


def test_a_seed_repeats_its_faults():
    def outcomes(seed, read=client("iam").list_roles):  # noqa: B008
        control("faults", seed=seed, throttle=0.3, server_error=0.3)
        return [error_code(read) for _number in range(30)]

    assert outcomes(1) == outcomes(1) != outcomes(2)
    assert set(outcomes(1)) == {None, "Throttling", "InternalFailure"}


def test_only_the_chosen_calls_are_denied():
    control("faults", deny=True, only="^(ec2|sqs) ")
    assert error_code(client("ec2").describe_vpcs) == "UnauthorizedOperation"
    assert error_code(client("sqs").list_queues) == "AccessDenied"
    assert stored_keys() == []


def test_a_lost_reply_hides_a_write_that_a_client_token_makes_safe_to_repeat():
    ec2, volume = client("ec2"), {"AvailabilityZone": "us-east-1a", "Size": 1, "ClientToken": "token"}
    control("faults", lost_reply=1)
    with pytest.raises(BotoCoreError):
        ec2.create_volume(**volume)
    (made,) = ec2.describe_volumes()["Volumes"]
    control("faults")
    assert ec2.create_volume(**volume)["VolumeId"] == made["VolumeId"]


def test_reads_lag_behind_writes():
    ec2, iam = client("ec2"), client("iam")
    control("faults", lag=600)
    assert iam.list_roles()["Roles"] == []
    iam.create_role(RoleName="role", AssumeRolePolicyDocument="{}")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    assert iam.list_roles()["Roles"] == []
    assert vpc not in [item["VpcId"] for item in ec2.describe_vpcs()["Vpcs"]]
    assert error_code(ec2.create_subnet, VpcId=vpc, CidrBlock="10.0.0.0/24") == "InvalidVpcID.NotFound"
    control("faults", lag=0.01)
    time.sleep(0.01)
    assert len(iam.list_roles()["Roles"]) == len(ec2.describe_vpcs(VpcIds=[vpc])["Vpcs"]) == 1


@pytest.mark.parametrize(
    ("service", "create", "listing", "key"),
    [
        (
            "ec2",
            lambda api, name: api.create_launch_template(
                LaunchTemplateName=name, LaunchTemplateData={"ImageId": "ami-1"}
            ),
            "describe_launch_templates",
            "LaunchTemplates",
        ),
        ("iam", lambda api, name: api.create_role(RoleName=name, AssumeRolePolicyDocument="{}"), "list_roles", "Roles"),
        ("sqs", lambda api, name: api.create_queue(QueueName=name), "list_queues", "QueueUrls"),
        (
            "elbv2",
            lambda api, name: api.create_target_group(Name=name, TargetType="lambda"),
            "describe_target_groups",
            "TargetGroups",
        ),
        (
            "route53",
            lambda api, name: api.create_hosted_zone(Name=f"{name}.test", CallerReference=name),
            "list_hosted_zones",
            "HostedZones",
        ),
        ("s3", lambda api, name: api.put_object(Bucket="kops-state", Key=name), "list_objects_v2", "Contents"),
    ],
)
def test_pages_hold_one_item(service, create, listing, key):
    api = client(service)
    for name in ("one", "two", "three"):
        create(api, name)
    control("faults", one_item_pages=True)
    pages = api.get_paginator(listing).paginate(**({"Bucket": "kops-state"} if service == "s3" else {}))
    items = [page[key] for page in pages]
    assert [len(page) for page in items] == [1, 1, 1]
    assert len(set(map(repr, items))) == 3


def test_credentials_expire_and_new_ones_work():
    control("faults", expire_at_call=2)
    assert [error_code(client("iam").list_roles) for _number in range(3)] == [None, "ExpiredToken", "ExpiredToken"]
    renewed = client("sts").assume_role(RoleArn="arn:aws:iam::123456789012:role/role", RoleSessionName="test")
    assert error_code(client("iam", renewed["Credentials"]["AccessKeyId"]).list_roles) is None


@pytest.mark.parametrize(
    ("before_effect", "drop", "held", "left"),
    [(False, True, "ab", "ab"), (True, True, "a", "a"), (True, False, "a", "abc")],
)
def test_the_nth_write_is_held(before_effect, drop, held, left):
    s3 = client("s3")
    control("faults", hold_at_write=2, hold_before_effect=before_effect)
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(lambda: [s3.put_object(Bucket="kops-state", Key=key) for key in "abc"])
        assert control("wait_for_hold")
        seen = stored_keys()
        control("release", drop=drop)
    assert isinstance(writer.exception(), BotoCoreError) == drop
    assert (seen, stored_keys()) == (list(held), list(left))


@pytest.mark.parametrize(
    ("command", "arguments"),
    [("nonsense", {}), ("faults", {"throttle": 30}), ("faults", {"only": "("}), ("faults", {"typo": 1})],
)
def test_bad_commands_are_refused(command, arguments):
    with pytest.raises(KopsError, match="The sandbox refused"):
        control(command, **arguments)


def test_a_folder_is_listed_as_moto_lists_it(sandbox):
    s3, folder = sandbox.aws("s3"), {"Bucket": "kops-state", "Prefix": "a b/"}
    s3.put_bucket_versioning(Bucket="kops-state", VersioningConfiguration={"Status": "Enabled"})
    for key in ("a b/z", "a b/größe+<&>", "a b/gone", "a b/z", "a bc"):
        s3.put_object(Bucket="kops-state", Key=key, Body=key.encode())
    s3.delete_object(Bucket="kops-state", Key="a b/gone")
    short, long = (s3.list_objects_v2(**folder, **more) | {"ResponseMetadata": 0} for more in ({}, {"MaxKeys": 1000}))
    assert [item["Key"] for item in short["Contents"]] == ["a b/größe+<&>", "a b/z"]
    assert short == long
