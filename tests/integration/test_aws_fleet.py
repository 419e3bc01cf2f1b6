"""What the roll asks of AWS, beyond what its playbook tests reach."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.fleet import AwsFleet
from ansible_collections.kopsible.kops.plugins.module_utils._store.outdated import OUTDATED, update_marks
from ansible_collections.kopsible.kops.plugins.modules.kops_rolling_update import OPERATION
from support.manifests import NAME, cluster, group
from support.playbooks import task
from support.rolls import access


def test_a_group_shrinks_and_surges_exactly_once_when_replies_are_lost(sandbox, play):
    mixed = group("nodes", size=4, mixedInstancesPolicy={"instances": ["t3.medium", "t3.large"]})
    play(
        task("kops_cluster", definition=cluster(groups=[mixed])), task("kops_cluster", definition=cluster(f"x.{NAME}"))
    )
    fleet = access().fleet
    first, second, third, _fourth = fleet.groups()["nodes"].instances
    sandbox.control("faults", seed=3, lost_reply=0.5, only="^(ec2|autoscaling) ")
    for _again in range(2):
        fleet.terminate(first, replace=False)
        fleet.detach([second, third])
    sandbox.control("faults")
    now = fleet.groups()["nodes"]
    assert (now.min_size, now.target_size, len(now.instances)) == (3, 3, 5)
    detached = [each for each in now.instances if each.detached]
    assert {each.id for each in detached} == {second.id, third.id}
    assert not any(each.outdated for each in now.instances)
    for _again in range(2):
        fleet.terminate(detached[0])
    assert len(fleet.groups()["nodes"].instances) == 4


@pytest.mark.parametrize("kind", ["Network", "Classic"])
def test_an_instance_leaves_its_load_balancer_and_comes_back(sandbox, play, kind):
    api = {"loadBalancer": {"class": kind, "type": "Public"}}
    play(task("kops_cluster", definition=cluster(api=api, topology={"dns": {"type": "Public"}})))

    def members():
        if kind == "Classic":
            (balancer,) = sandbox.aws("elb").describe_load_balancers()["LoadBalancerDescriptions"]
            return {each["InstanceId"] for each in balancer["Instances"]}
        elb = sandbox.aws("elbv2")
        arns = [each["TargetGroupArn"] for each in elb.describe_target_groups()["TargetGroups"]]
        replies = [elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"] for arn in arns]
        return {each["Target"]["Id"] for reply in replies for each in reply}

    opened = access()
    assert ".elb." in opened.api_url()
    (server,) = opened.fleet.groups()["control-a"].instances
    opened.fleet.leave_load_balancers(server)
    assert members() == set()
    opened.fleet.join_load_balancers(server)
    assert members() == {server.id}


def test_a_fleet_that_does_not_heal_gets_the_stored_spec_applied(sandbox, play, monkeypatch):
    play(task("kops_cluster", definition=cluster()))
    scaling, name = sandbox.aws("autoscaling"), f"nodes.{NAME}"
    monkeypatch.setattr(AwsFleet, "heals", False)
    terminate = AwsFleet.terminate
    monkeypatch.setattr(AwsFleet, "terminate", lambda self, instance, replace: terminate(self, instance, False))
    defaults = {option: rules.get("default") for option, rules in OPERATION.argument_spec.items()}
    options = {"mock": True, "name": NAME, "cloud_only": True, "force": True, "roles": ["Node"], "lock_timeout": 0}
    (replaced,) = OPERATION.execute(defaults | options, print)["replaced"]
    (described,) = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"]
    assert [each["InstanceId"] == replaced["id"] for each in described["Instances"]] == [False]


def test_an_instance_that_the_store_marks_is_replaced_and_its_mark_goes(sandbox, play):
    play(task("kops_cluster", definition=cluster()))
    opened = access()
    (instance,) = opened.fleet.groups()["nodes"].instances
    update_marks(opened.folder, [instance.id], {instance.id: ["a secret has changed"]})
    status, rolled = play(task("kops_status_info", name=NAME), task("kops_rolling_update", name=NAME, cloud_only=True))
    assert status["instance_groups"]["nodes"]["needs_update"] == 1
    assert [(each["id"], each["reasons"]) for each in rolled["replaced"]] == [(instance.id, ["a secret has changed"])]
    assert OUTDATED not in sandbox.files()
