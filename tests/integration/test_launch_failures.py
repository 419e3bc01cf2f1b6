"""Health and rolls say why an instance did not launch, and wait only for what may pass."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._roll import launches
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_rolling_update, kops_status_info
from support.day_two import scaling_groups
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.runs import run_here
from support.slow import EACH_CLOUD

# What each cloud says of a quota, a key and a lack of capacity.
WORDS = {
    "aws": ("vCPU limit", "InvalidKMSKey", "sufficient capacity"),
    "gce": ("QUOTA_EXCEEDED", "Cloud KMS", "ZONE_RESOURCE_POOL_EXHAUSTED"),
    "openstack": ("exceeds allowed quota", "Key manager", "No valid host"),
}
IN_VAIN = "Waiting will not help"


@pytest.fixture(autouse=True)
def no_confirmation_time(monkeypatch):
    monkeypatch.setattr(launches, "_CONFIRMATION_TIME", 0)


def run(module, cloud, **options):
    return run_here(module, name=NAME, state_store=CLOUDS[cloud].store, **options)


def apply(cloud, **changes):
    return run(kops_cluster, cloud, definition=CLOUDS[cloud].manifest(**changes))


def stage(sandbox, cause, group="nodes"):
    sandbox.control("fail_launches", cluster=NAME, group=group, cause=cause)


def messages(result, group="nodes"):
    return " ".join(failure["message"] for failure in result["failures"] if failure["group"] == group)


@pytest.mark.parametrize("cloud", EACH_CLOUD)
@pytest.mark.thorough
def test_health_quotes_the_cloud_and_waits_only_for_what_may_pass(sandbox, cloud):
    for cause, words in zip(("quota", "key", "capacity"), WORDS[cloud], strict=True):
        stage(sandbox, cause)
        if cause == "quota" or cloud == "openstack":  # Nova does not try again by itself
            applied = apply(cloud)
            assert words in applied["msg"] if cloud == "openstack" else not applied.get("failed")
        may_pass = cause == "capacity" and cloud != "openstack"
        waited = run(kops_status_info, cloud, wait=True, wait_timeout=0.01 if may_pass else 240)
        assert words in messages(waited) and words in waited["msg"]
        assert (IN_VAIN in waited["msg"]) != may_pass

    stage(sandbox, None)
    assert not apply(cloud).get("failed")
    sandbox.control("calls", clear=True)
    assert "launch" not in messages(run(kops_status_info, cloud))
    assert "DescribeScalingActivities" not in {call["operation"] for call in sandbox.control("calls")}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_roll_stops_at_a_quota_and_goes_on_once_it_is_raised(sandbox, cloud):
    apply(cloud, groups={"nodes": 2})
    stage(sandbox, "quota")
    options = {"cloud_only": True, "roles": ["Node"], "health_timeout": 240}
    stopped = run(kops_rolling_update, cloud, force=True, **options)
    assert WORDS[cloud][0] in stopped["msg"] and "health_timeout" not in stopped["msg"]
    assert len(stopped["replaced"]) == len(stopped["remaining"]) == 1

    stage(sandbox, None)
    finished = run(kops_rolling_update, cloud, force=True, **options)
    assert not finished.get("failed") and finished["remaining"] == []


@pytest.mark.thorough
def test_a_control_plane_that_cannot_launch_and_a_suspended_group(sandbox):
    stage(sandbox, "key", "control-a")
    apply("aws")
    stopped = run(kops_rolling_update, "aws", health_timeout=240)
    assert "InvalidKMSKey" in stopped["msg"] and IN_VAIN in stopped["msg"]

    sandbox.control("faults", deny=True, only="DescribeScalingActivities")
    assert messages(run(kops_status_info, "aws"), "control-a") == "group control-a has 0 of 1 instances"
    sandbox.control("faults")
    stage(sandbox, None, "control-a")

    group = scaling_groups(sandbox)["nodes"]
    name = group["AutoScalingGroupName"]
    sandbox.aws("autoscaling").suspend_processes(AutoScalingGroupName=name, ScalingProcesses=["Launch"])
    sandbox.writes()
    refused = run(kops_rolling_update, "aws", cloud_only=True, force=True)
    assert "Launch suspended" in refused["msg"] and sandbox.writes() == []

    sandbox.aws("ec2").terminate_instances(InstanceIds=[group["Instances"][0]["InstanceId"]])
    waited = run(kops_status_info, "aws", wait=True, wait_timeout=240)
    assert "Launch suspended" in messages(waited) and IN_VAIN in waited["msg"]
