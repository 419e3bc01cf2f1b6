"""`engine: kops`, with a stand-in that plays what a real kops printed."""

import json
import os
import re

import pytest
import yaml
from support.day_two import HEALTHY, instance_group, planned, present, role, roll, scaling_groups
from support.manifests import NAME, cluster, group
from support.playbooks import checked, refused, task
from support.sandbox import eventually
from support.stand_in import StandIn, captured

LEASE = "manifests/ansible/lease.json"
SNAPSHOT = "backups/etcd/main/2027/etcd.backup.gz"


@pytest.fixture
def kops(tmp_path):
    return lambda name, **answers: StandIn(tmp_path / name, **answers)


def own_flags(call):
    return [each for each in call["arguments"] if not re.match("--(config|state|name)=", each)]


def test_a_plan_writes_nothing_and_an_apply_stores_what_kops_was_shown(sandbox, play, kops):
    newer = cluster(kubernetesVersion="1.99.0", fromTheFuture={"a": 1})
    new, calm = kops("new", update="create.txt", update_yes={"err": "Tasks: 1 done\n"}), kops("calm")
    invalid = kops("invalid", update={"err": captured("invalid.txt"), "status": 1})
    foreseen, wrong, unapproved, missing, escaping, flag = play(
        checked(present(newer, **new.options)),
        refused(present(newer, **invalid.options)),
        refused(present(newer, plan_digest="0", **new.options)),
        refused(present(newer, engine="kops", kops_binary="no-such-kops")),
        refused(present(cluster(cloudProvider="openstack", keyStore="swift://a/b"), **new.options)),
        refused(present(newer, lifecycle_overrides={"--yes": "sync"}, **new.options)),
        env={"HCLOUD_TOKEN": "real"},
    )
    assert {("create", "spec", "config"), ("create", "VPC", NAME)} <= planned(foreseen)
    assert 'Unsupported value: "Nope"' in wrong["msg"]
    assert "no longer the approved one" in unapproved["msg"]
    assert [each["errors"][0]["path"] for each in (missing, flag)] == ["kops_binary", "lifecycle_overrides.--yes"]
    assert [error["path"] for error in escaping["errors"]] == ["mock", "mock"]
    assert "HCLOUD_TOKEN" not in new.calls[0]["environment"]
    assert not (sandbox.writes() or new.actions)

    play(present(newer, plan_digest=foreseen["plan_digest"], **new.options))
    assert "kops: Tasks: 1 done" in play.last.output
    stored, [action] = yaml.safe_load(sandbox.read("config")), new.actions
    assert own_flags(action) == ["update", "cluster", "--yes", "--create-kube-config=false"]
    assert stored["spec"]["fromTheFuture"] == {"a": 1}
    assert "backupRetentionDays" not in str(stored)
    stored["spec"]["configBase"] = f"s3://kops-state/{NAME}"
    assert yaml.safe_load(action["store"]["config"]) == stored

    sandbox.writes()
    [again] = play(present(newer, **calm.options))
    assert not (again["changed"] or sandbox.writes() or calm.actions)


def test_another_cloud_provider(tmp_path, play, kops):
    hetzner = cluster(cloudProvider="hetzner", subnets=[{"name": "a", "type": "Public", "zone": "fsn1"}])
    new = kops("new", update="create.txt")
    options = {"mock": False, "state_store": str(tmp_path / "store"), **new.options}
    [created] = play(present(hetzner, **options) | {"environment": {"HCLOUD_TOKEN": "token"}})
    assert created["changed"]
    assert new.actions[0]["environment"]["HCLOUD_TOKEN"] == "token"


def test_day_two(sandbox, play, kops):
    play(present(cluster(groups=[group("nodes"), group("spare")]), apply=False))
    sandbox.write("kops-version.txt", b"1.36.2")
    sandbox.write(SNAPSHOT, b"data")
    looks = {"get": "instances.json", "validate": "healthy.json"}
    due, calm = (
        kops("due", rolling_update="roll-due.txt", **looks),
        kops("calm", rolling_update="roll-none.txt", **looks),
    )
    sick = kops(
        "sick",
        rolling_update="roll-none.txt",
        get="instances.json",
        validate={"out": captured("unhealthy.json"), "status": 1},
    )
    pending, newer = (
        kops("pending", update="change.txt", rolling_update="roll-none.txt"),
        kops("newer", version={"out": "1.37.0"}),
    )
    removing = kops("removing")
    foreseen, rolled, idle, limited, status, upgrade, tied, pruned, removed, *by_role = play(
        checked(roll(**due.options)),
        roll(api_server="127.0.0.1:1", **due.options),
        roll(exclude_roles=["ControlPlane"], **due.options),
        refused(roll(max_nodes=1, **due.options)),
        task("kops_status_info", name=NAME, **sick.options),
        refused(task("kops_cluster", name=NAME, **newer.options)),
        refused(instance_group("spare", max_size=3, **pending.options)),
        task("kops_cluster", name=NAME, **pending.options),
        instance_group("spare", state="absent", cloud_only=True, **removing.options),
        role("cluster", options={"name": NAME, **calm.options}),
    )
    assert [each["group"] for each in foreseen["replaced"]] == ["control-a"]
    assert (rolled["replaced"], rolled["changed"], idle["changed"]) == (foreseen["replaced"], True, False)
    [action] = due.actions
    assert {"--instance-group=control-a", "--api-server=https://127.0.0.1:1"} <= set(action["arguments"])
    assert [each["errors"][0]["path"] for each in (limited, upgrade, tied)] == [
        "max_nodes",
        "allow_kops_upgrade",
        "engine",
    ]
    assert (status["healthy"], status["needs_update"], status["failures"][0]["group"]) == (False, True, "nodes")
    assert status["instance_groups"]["nodes"]["target_size"] == 2
    # The old rules stay for the instances that this change outdates.
    assert pruned["plan"]["kept"]
    assert "--prune" not in pending.actions[0]["arguments"]
    assert ("delete", "InstanceGroup", "spare") in planned(removed)
    assert own_flags(removing.actions[-1]) == ["delete", "instancegroup", "--yes", "--", "spare"]
    assert "instancegroup/spare" not in sandbox.files()
    assert "validate" in [call["arguments"][0] for call in calm.calls]
    assert not any(result.get("changed") for result in by_role)


def test_a_shrinking_group_is_drained_once_the_new_ones_have_joined(kube_sandbox, play, kops):
    plan = captured("change.txt").replace(
        "SecurityGroupRule/from-10.0.0.0/8-ingress-tcp-22to22-nodes", "AutoscalingGroup/new"
    )
    looks = {"update": {"out": plan}, "rolling_update": "roll-none.txt"}
    joined = kops("joined", validate="healthy.json", **looks)
    late = kops(
        "late", validate={"out": captured("unhealthy.json").replace('"nodes","c', '"new","c'), "status": 1}, **looks
    )
    other = kops(
        "other",
        update={"out": plan.replace("AutoscalingGroup/nodes", "Elastigroup/nodes")},
        rolling_update="roll-none.txt",
    )
    smaller = cluster(groups=[group("nodes"), group("new")])
    _created, _healthy, unreachable, undrainable, foreseen, stalled, shrunk = play(
        present(cluster(groups=[group("nodes", size=2)])),
        HEALTHY,
        refused(present(smaller, api_server="no-api.test", **joined.options)),
        refused(present(smaller, **other.options)),
        checked(present(smaller, **joined.options)),
        refused(present(smaller, drain_timeout=0, **late.options)),
        present(smaller, **joined.options),
    )
    assert "does not answer" in unreachable["msg"] and "without a drain" in undrainable["msg"]
    assert "nodes of new to be ready" in stalled["msg"]
    assert [each["group"] for each in shrunk["drained"]] == ["nodes"] and shrunk["drained"] == foreseen["drained"]
    shown = [yaml.safe_load(action["store"]["instancegroup/nodes"])["spec"]["maxSize"] for action in joined.actions]
    assert shown == [2, 1]
    assert scaling_groups(kube_sandbox)["nodes"]["DesiredCapacity"] == 1
    assert "kops: draining" in play.last.output


def test_a_delete_keeps_data_and_survives_a_failure(sandbox, play, kops):
    play(present(cluster(), apply=False, deletion_protection=True))
    sandbox.write(SNAPSHOT, b"data")
    without_data = {"out": re.sub(r"volume\t+vol-.*\n", "", captured("delete.txt"))}
    risky, safe = kops("risky", delete="delete.txt"), kops("safe", delete=without_data)
    failing = kops("failing", delete=without_data, delete_yes={"status": 1})
    absent = {"name": NAME, "state": "absent"}
    protected, _off, stopped, purging, failed, deleted = play(
        refused(task("kops_cluster", **absent, **safe.options)),
        task("kops_cluster", name=NAME, deletion_protection=False, apply=False),
        refused(task("kops_cluster", **absent, **risky.options)),
        checked(task("kops_cluster", **absent, purge_data=True, **risky.options)),
        refused(task("kops_cluster", **absent, **failing.options)),
        task("kops_cluster", **absent, **safe.options),
    )
    assert [each["errors"][0]["path"] for each in (protected, stopped)] == ["deletion_protection", "purge_data"]
    assert ("delete", "volume", "vol-af99dc52879c947a5") in planned(purging)
    assert (failed["failed"], deleted["changed"], risky.actions) == (True, True, [])
    assert "s3://" not in safe.actions[0]["store"]["config"]
    assert sandbox.files() == [SNAPSHOT]


def test_stopping_the_task_stops_kops_and_frees_the_lease(sandbox, play, kops):
    slow = kops("slow", update="create.txt", update_yes={"hang": 600})
    run = play.start(present(cluster(), **slow.options))
    [action] = eventually(lambda: slow.actions)
    holder = json.loads(sandbox.read(LEASE))["holder"]
    os.kill(int(re.search(r"process (\d+)", holder)[1]), 15)
    run.wait(succeeds=False)
    assert json.loads(sandbox.read(LEASE))["holder"] is None
    with pytest.raises(ProcessLookupError):
        os.kill(action["pid"], 0)
