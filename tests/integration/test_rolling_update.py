"""kops_status_info and kops_rolling_update, against a real Kubernetes API. tests/unit/roll has the finer cases."""

import os
import signal
from pathlib import Path

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import NODES
from ansible_collections.kopsible.kops.plugins.module_utils._roll import marks
from support.day_two import HEALTHY, roll
from support.manifests import NAME, cluster, group
from support.playbooks import checked, refused, task
from support.rolls import access, allow_evictions, deploy, marked_nodes, violations
from support.sandbox import eventually

STATUS = task("kops_status_info", name=NAME)


def present(groups, machine="t3.medium", control_planes=1):
    documents = cluster(groups=groups, control_planes=control_planes)
    return task(
        "kops_cluster",
        definition=[
            documents[0],
            *({**each, "spec": each["spec"] | {"machineType": machine}} for each in documents[1:]),
        ],
    )


def events(sandbox, kind):
    return [event for event in sandbox.control("events", cluster=NAME) if event["event"] == kind]


def assert_settled(status, client, count):
    assert status["healthy"] and not status["needs_update"] and len(status["instances"]) == count
    assert marked_nodes(client) == []


def test_bad_requests_and_absent_clusters(sandbox, play):
    absent, waited, unknown, _stored, only_stored, unapplied, options, address, misspelt = play(
        STATUS,
        refused(HEALTHY),
        refused(roll()),
        task("kops_cluster", definition=cluster(), apply=False),
        STATUS,
        refused(roll()),
        refused(roll(roles=["worker"], max_nodes=-1, parallel_groups=0)),
        refused(roll(api_server="http://127.0.0.1:1")),
        refused(roll(exclude_instance_groups=["node"])),
    )
    assert [(each["exists"], each["healthy"]) for each in (absent, only_stored)] == [(False, False), (True, False)]
    assert "is not in the state store" in waited["msg"] and "no cluster" in unknown["msg"]
    assert "only stored" in unapplied["msg"] and "use nodes" in misspelt["msg"]
    assert [error["path"] for error in options["errors"]] == ["roles", "max_nodes", "parallel_groups"]
    assert address["errors"][0]["path"] == "api_server"


@pytest.mark.thorough
def test_cloud_only_rolls_a_cluster_whose_api_is_down(sandbox, play):
    groups = [group("nodes", size=2, warmPool={"minSize": 1})]
    *_applied, before, stuck = play(
        present(groups), present(groups, "t3.large"), STATUS, refused(roll(health_timeout=0))
    )
    assert before["failures"][0]["kind"] == "API" and "use cloud_only" in stuck["msg"] and not stuck["changed"]
    assert sorted(each["state"] for each in before["instances"] if each["needs_update"]) == [*["running"] * 3, "warm"]
    sandbox.control("faults", seed=1, one_item_pages=True, lost_reply=0.3, only="^(ec2|autoscaling) ")
    rolled, after = play(roll(cloud_only=True), STATUS)
    assert len(rolled["replaced"]) == 4 and len(after["instances"]) == 4 and not after["needs_update"]


def test_a_roll_is_previewed_blocked_by_a_budget_and_finished(kube_sandbox, play):
    sandbox, groups = kube_sandbox, [group("a", size=2), group("b")]
    _created, healthy, _changed = play(present(groups), HEALTHY, present(groups, "t3.large"))
    client = access().client
    assert_settled(healthy, client, 4)
    deploy(client, 3)
    allow_evictions(client, 0)
    sandbox.writes()

    status, preview = play(STATUS, checked(roll()))
    assert status["healthy"] and status["instance_groups"]["a"]["needs_update"] == 2
    assert preview["changed"] and [each["group"] for each in preview["replaced"]] == ["control-a", "a", "a", "b"]
    assert all("InstanceType" in each["reasons"][0] for each in preview["replaced"])
    assert "default/web allows no eviction" in play.last.output
    assert sandbox.writes() == [] and marked_nodes(client) == []

    (blocked,) = play(refused(roll(drain_timeout=3)))
    (stuck,) = blocked["blocked_pods"]
    assert stuck["budgets"] == ["default/web"] and stuck["pod"] in blocked["msg"] and blocked["changed"]
    assert [each["group"] for each in blocked["replaced"]] == ["control-a"]
    assert stuck["node"] in [each["node"] for each in blocked["remaining"]]
    assert len(events(sandbox, "left")) == 1 and marked_nodes(client) == []
    assert not [call for call in sandbox.writes() if call["operation"] == "DeregisterTargets"]  # the only API server

    allow_evictions(client, 1)
    # As an ordinary module, which gets only the files that static imports reach.
    finished, status = play(roll() | {"async": 300, "poll": 1}, STATUS)
    assert len(finished["replaced"]) == 3 and finished["remaining"] == []
    assert_settled(status, client, 4)
    assert violations(sandbox.control("events", cluster=NAME), {"a": 2, "b": 1}, 0) == []
    sandbox.writes()
    assert not play(roll())[0]["changed"] and sandbox.writes() == []


@pytest.mark.thorough
def test_a_bad_control_plane_node_stops_the_roll(kube_sandbox, play):
    sandbox, groups = kube_sandbox, [group("nodes")]
    play(present(groups, control_planes=3), HEALTHY, present(groups, "t3.large", 3))
    sandbox.control("spoil_nodes", cluster=NAME, group="control-a", count=1, how="no_join")
    (stopped,) = play(refused(roll(health_timeout=3)))
    assert "of control-a has not joined" in stopped["msg"] and len(stopped["remaining"]) == 3
    assert "DeregisterTargets" in [call["operation"] for call in sandbox.writes()]

    sandbox.control("spoil_nodes", cluster=NAME, group="control-a", count=1, how="unhealthy_etcd")
    play(refused(roll(instances=[stopped["failures"][0]["instance"]], health_timeout=3)))
    eventually(lambda: len(events(sandbox, "joined")) == 5)
    (again,) = play(refused(roll(health_timeout=3)))
    assert "etcd member main/a" in again["msg"] and not again["changed"]
    assert {event["group"] for event in [*events(sandbox, "cordoned"), *events(sandbox, "left")]} == {"control-a"}

    sick = next(failure["instance"] for failure in again["failures"] if failure["kind"] == "Etcd")
    _mended, finished, status = play(roll(instances=[sick]), roll(), STATUS)
    assert [each["group"] for each in finished["replaced"]] == ["control-b", "control-c", "nodes"]
    assert_settled(status, access().client, 4)


@pytest.mark.thorough
def test_a_roll_that_is_killed_at_each_phase_still_finishes(kube_sandbox, play):
    sandbox, groups = kube_sandbox, [group("nodes", size=2)]
    play(present(groups, control_planes=3), HEALTHY, present(groups, "t3.large", 3))
    client = access().client
    deploy(client, 2)

    def kill(step, when=lambda: sandbox.control("wait_for_hold", timeout=120)):
        run = play.start(step)
        assert when(), run.output
        workers = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children").read_text().split()
        for process in (*map(int, workers), run.process.pid):
            os.kill(process, signal.SIGKILL)
        run.process.wait()
        sandbox.control("release")

    for operation, before_effect in [
        ("DeregisterTargets", False),
        ("TerminateInstanceInAutoScalingGroup", True),
        ("TerminateInstanceInAutoScalingGroup", False),
        ("CreateTags", False),
        ("DetachInstances", False),
    ]:
        sandbox.control("faults", only=f" {operation} ", hold_at_write=1, hold_before_effect=before_effect)
        kill(roll())
        assert marked_nodes(client)
    sandbox.control("faults")
    allow_evictions(client, 0)
    kill(roll(), when=lambda: eventually(lambda: any(each["group"] == "nodes" for each in events(sandbox, "cordoned"))))
    allow_evictions(client, 1)
    _finished, status = play(roll(), STATUS)
    assert_settled(status, client, 5)
    assert len(events(sandbox, "left")) == 5
    assert violations(sandbox.control("events", cluster=NAME), {"nodes": 2}, 0) == []

    # A forced roll leaves marks on nodes that need no update. One of them was cordoned by a person.
    theirs, other = (each["node"] for each in status["instances"] if each["group"] == "nodes")
    client.patch(f"{NODES}/{theirs}", {"spec": {"unschedulable": True}})
    sandbox.control("faults", only=" CreateTags ", hold_at_write=1)
    kill(roll(force=True, roles=["node"]))
    sandbox.control("faults")
    (cleaned,) = play(roll())
    assert cleaned["changed"] and cleaned["replaced"] == [] and sorted(cleaned["restored"]) == sorted([theirs, other])
    assert marked_nodes(client) == [theirs] and not marks.is_tainted(client.get(f"{NODES}/{theirs}"))
