"""A digest approves one plan of one cluster, with its upgrade and its roll, and nothing else."""

import json

import pytest
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_instance_group,
    kops_rolling_update,
    kops_secret,
)
from support import gce, manifests, openstack
from support.manifests import NAME
from support.runs import run_here
from support.slow import EACH_CLOUD

DOCKER = json.dumps({"auths": {"registry.example.com": {"auth": "Ym9iOnB3"}}})
CLOUDS = {
    "aws": (manifests, {}),
    "gce": (gce, {"state_store": gce.STORE}),
    "openstack": (openstack, {"state_store": openstack.STORE}),
}


class Tasks:
    def __init__(self, cloud):
        self.cloud, self.connection = CLOUDS[cloud]

    def apply(self, version="1.33.5", max_pods=50, **options):
        groups = [self.cloud.group("nodes", kubelet={"maxPods": max_pods}), self.cloud.group("other")]
        documents = self.cloud.cluster(kubernetesVersion=version, groups=groups)
        return run_here(kops_cluster, definition=documents, cloud_only=True, **self.connection, **options)

    def digest(self, *arguments, **options):
        return self.apply(*arguments, check_mode=True, **options)["plan_digest"]

    def roll(self, **options):
        pace = {"cloud_only": True, "control_plane_stable_time": 0}
        return run_here(kops_rolling_update, name=NAME, **pace, **self.connection, **options)

    def secret(self, **options):
        return run_here(kops_secret, cluster=NAME, name="dockerconfig", content=DOCKER, **self.connection, **options)


def is_wrong(result):
    return result.get("failed") and "no longer the approved one" in result["msg"] and not result["changed"]


def groups_in(result, part="replaced"):
    assert not result.get("failed"), result["msg"]
    return sorted(each["group"] for each in result[part])


@pytest.mark.parametrize("cloud", EACH_CLOUD)
def test_a_digest_covers_an_upgrade_and_can_finish_it_but_covers_no_later_secret(sandbox, cloud):
    tasks = Tasks(cloud)
    assert tasks.apply()["changed"]
    approved = {"plan_digest": tasks.digest("1.34.3")}
    assert is_wrong(tasks.roll(**approved))
    for _run in range(2):
        assert tasks.apply("1.34.3", **approved)["waiting_groups"] == ["nodes", "other"]
    assert len(groups_in(tasks.roll(roles=["ControlPlane"], **approved))) == 1
    assert is_wrong(tasks.apply("1.34.3", max_pods=60, **approved))
    last_stage = tasks.apply("1.34.3", **approved)
    assert not last_stage.get("failed"), last_stage["plan"]["changes"]
    assert groups_in(tasks.roll(max_nodes=1, **approved)) == ["nodes"]
    assert not tasks.apply("1.34.3", **approved).get("failed")
    assert groups_in(tasks.roll(**approved)) == ["other"]
    assert groups_in(tasks.roll(force=True, **approved)) == []

    idle = tasks.digest("1.34.3")
    assert tasks.secret()["changed"]
    sandbox.writes()
    for digest in (idle, approved["plan_digest"]):
        assert is_wrong(tasks.apply("1.34.3", plan_digest=digest)) and is_wrong(tasks.roll(plan_digest=digest))
    assert sandbox.writes() == []


def test_only_instances_that_the_plan_outdated_or_named_are_replaced(sandbox):
    tasks = Tasks("gce")
    tasks.apply(), tasks.secret(), tasks.apply(), tasks.roll(roles=["ControlPlane"])
    approved = {"plan_digest": tasks.digest(max_pods=60)}
    assert tasks.apply(max_pods=60, **approved)["changed"]
    rolled = tasks.roll(**approved)
    assert (groups_in(rolled), groups_in(rolled, "remaining")) == (["nodes"], ["other"])

    idle = {"plan_digest": tasks.digest(max_pods=60)}
    assert not tasks.apply(max_pods=60, **idle).get("failed") and groups_in(tasks.roll(**idle)) == []
    named = [each["id"] for each in rolled["remaining"] if each["group"] == "other"]
    assert groups_in(tasks.roll(approved_instances=named, **idle)) == ["other"]


def test_a_wrong_digest_fails_with_nothing_pending_and_an_applied_one_does_not(sandbox):
    tasks = Tasks("aws")
    tasks.apply()
    secret = tasks.secret(check_mode=True)["plan_digest"]
    assert [tasks.secret(plan_digest=secret).get("changed") for _run in range(2)] == [True, False]
    assert not tasks.secret(plan_digest=secret).get("failed")
    tasks.apply()
    other = manifests.cluster("other.k8s.local")
    run_here(kops_cluster, definition=other, apply=False)
    foreign = run_here(kops_cluster, definition=other, apply=False, check_mode=True)["plan_digest"]
    sandbox.writes()
    for digest in ("", "not-a-digest", foreign):
        assert all(is_wrong(task(plan_digest=digest)) for task in (tasks.apply, tasks.secret, tasks.roll))
        assert is_wrong(run_here(kops_instance_group, cluster=NAME, name="nodes", plan_digest=digest))
        assert is_wrong(run_here(kops_cluster, name="gone.k8s.local", state="absent", plan_digest=digest))
    assert sandbox.writes() == []


def test_a_rolls_own_digest_outlasts_autoscaling_and_an_interruption(sandbox):
    tasks = Tasks("aws")
    tasks.apply()
    approved = {"force": True, "roles": ["Node"]}
    digest = tasks.roll(check_mode=True, **approved)["plan_digest"]
    sandbox.aws("autoscaling").update_auto_scaling_group(
        AutoScalingGroupName=f"nodes.{NAME}", MaxSize=2, DesiredCapacity=2
    )
    assert is_wrong(tasks.roll(force=True, plan_digest=digest))
    runs = [tasks.roll(max_duration=seconds, plan_digest=digest, **approved) for seconds in (0, None, None)]
    assert [len(groups_in(run)) for run in runs] == [0, 3, 0]
