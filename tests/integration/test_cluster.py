"""kops_cluster's own promises, whatever the cloud."""

import json
import signal

import yaml
from support.fleet import converge
from support.manifests import NAME, cluster, group
from support.playbooks import checked, refused, task

ABSENT = task("kops_cluster", name=NAME, state="absent")


def present(documents=None, **options):
    return task("kops_cluster", definition=documents or cluster(), **options)


def changed_fields(result, kind):
    changes = [change for change in result["plan"]["changes"] if change["kind"] == kind]
    return {item["field"]: (item["before"], item["after"]) for change in changes for item in change["fields"]}


def test_a_cluster_is_planned_approved_changed_and_deleted(sandbox, play):
    planned, planned_again = play(checked(present()), checked(present()))
    assert planned["changed"] and planned["plan_digest"] == planned_again["plan_digest"]
    assert sandbox.writes() == []

    (created,) = play(present(plan_digest=planned["plan_digest"]))
    assert created["plan"]["summary"] == planned["plan"]["summary"] and created["needs_roll"] == {}
    assert sandbox.writes()

    bigger = cluster(groups=[group("nodes", machineType="m5.large")])
    again, change, stale = play(
        present(), checked(present(bigger)), refused(present(bigger, plan_digest=planned["plan_digest"]))
    )
    assert not again["changed"]
    assert list(change["needs_roll"]) == ["nodes"]
    assert changed_fields(change, "spec") == {"content.spec.machineType": ("t3.medium", "m5.large")}
    assert "+spec.machineType: m5.large" in play.last.output
    assert "no longer the approved one" in stale["msg"] and not stale["changed"]
    assert sandbox.writes() == []

    applied, settled, deleted, gone = play(
        present(bigger, plan_digest=change["plan_digest"]), present(bigger), ABSENT, ABSENT
    )
    assert [result["changed"] for result in (applied, settled, deleted, gone)] == [True, False, True, False]
    assert sandbox.files() == []


def test_the_three_forms_store_the_same(sandbox, play, tmp_path):
    documents = cluster()
    (tmp_path / "files").mkdir()
    (tmp_path / "files/cluster.yaml").write_text(yaml.safe_dump_all(documents), encoding="utf-16")
    groups = [{"name": item["metadata"]["name"], "spec": item["spec"]} for item in documents[1:]]
    first, *others = play(
        task("kops_cluster", src="cluster.yaml", apply=False),
        present(yaml.safe_dump_all(documents), apply=False),
        task("kops_cluster", name=NAME, spec=documents[0]["spec"], instance_groups=groups, apply=False),
    )
    assert first["changed"] and not any(result["changed"] for result in others)
    assert not [path for path in sandbox.files() if path.startswith(("pki/", "addons/"))]
    assert {call["service"] for call in sandbox.writes()} == {"s3"}


def test_the_short_form_keeps_what_it_chose(sandbox, play):
    short = task("kops_cluster", name=NAME, zones=["us-east-1a"], apply=False)
    play(short)
    config = yaml.safe_load(sandbox.read("config"))
    config["spec"]["kubernetesVersion"] = "1.33.1"
    sandbox.write("config", yaml.safe_dump(config).encode())
    assert not play(short)[0]["changed"]


def test_unsafe_requests_are_refused_before_any_write(sandbox, play):
    play(present(deletion_protection=True))
    sandbox.write("kops-version.txt", b"1.35.0")
    sandbox.writes()
    moved, older, protected, too_old = play(
        refused(present(cluster(networkCIDR="10.10.0.0/15"), allow_kops_upgrade=True)),
        refused(present()),
        refused(ABSENT),
        refused(present(cluster(kubernetesVersion="1.10.11"))),
    )
    assert "spec.networkCIDR" in moved["msg"]
    assert [error["path"] for error in older["errors"]] == ["allow_kops_upgrade"]
    assert "deletion_protection" in protected["msg"]
    assert "1.31" in too_old["msg"]
    assert sandbox.writes() == []
    play(present(allow_kops_upgrade=True, deletion_protection=False), ABSENT)
    assert sandbox.files() == []


def test_an_omitted_group_stays_until_it_is_purged(sandbox, play):
    play(present(cluster(groups=[group("nodes"), group("batch", size=0)])))
    (kept,) = play(present())
    assert kept["omitted_groups"] == ["batch"] and not kept["changed"]
    play(present(purge_instance_groups=True))
    assert not [path for path in sandbox.files() if "batch" in path]
    groups = sandbox.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    assert len(groups) == 2


def test_delete_keeps_snapshots_and_strangers_files(sandbox, play):
    snapshot = "backups/etcd/main/2027-01-01T00:00:00Z-000001/etcd.backup.gz"
    play(present())
    sandbox.write(snapshot, b"data")
    sandbox.write("notes.txt", b"mine")
    (deleted,) = play(ABSENT)
    assert sandbox.files() == [snapshot, "notes.txt"] and len(deleted["plan"]["kept"]) == 2
    play(present(apply=False), task("kops_cluster", name=NAME, state="absent", purge_data=True))
    assert sandbox.files() == ["notes.txt"]


def test_a_refusal_by_the_store_never_means_absent(sandbox, play):
    play(present(apply=False))
    sandbox.control("faults", deny=1, only="s3")
    deleted, stored = play(refused(ABSENT), refused(present()))
    assert "AccessDenied" in deleted["msg"] and "AccessDenied" in stored["msg"]


def test_a_second_writer_names_the_first_and_a_stopped_one_lets_go(sandbox, play):
    sandbox.control("faults", hold_at_write=5)
    first = play.start(present())
    sandbox.control("wait_for_hold", timeout=120)
    (second,) = play(refused(present(lock_timeout=0)))
    assert "is being changed by" in second["msg"] and "process" in second["msg"]
    first.process.send_signal(signal.SIGTERM)
    sandbox.control("release")
    first.wait(succeeds=False)
    finished, again = play(present(lock_timeout=30), present())
    assert finished["changed"] and not again["changed"]
    assert json.loads(sandbox.read("manifests/ansible/lease.json"))["holder"] is None


def test_secrets_show_nowhere(sandbox, play):
    def with_secrets(word):
        return cluster(
            hooks=[{"name": "login.service", "manifest": f"ExecStart=/bin/login {word}-1"}],
            fileAssets=[{"name": "token", "path": "/etc/token", "content": f"{word}-2"}],
            groups=[group("nodes", additionalUserData=[{"name": "a", "type": "text/x-shellscript", "content": word}])],
        )

    steps = [present(with_secrets("planted")), present(with_secrets("replanted")), ABSENT]
    results = play(*steps, flags=["-vvv", "--diff"])
    assert "nodes" in results[1]["needs_roll"]
    assert "planted" not in play.last.output and "PRIVATE KEY" not in play.last.output


def test_a_running_cluster_is_not_taken_over_from_another_store(sandbox, play):
    play(present())
    sandbox.writes()
    (mistaken,) = play(refused(present(state_store="s3://kops-state/typo")))
    assert [error["path"] for error in mistaken["errors"]] == ["state_store"]
    assert sandbox.writes() == []


def test_an_approved_delete_holds_while_the_autoscaler_works(sandbox, play):
    _applied, planned = play(present(cluster(groups=[group("nodes", maxSize=5)])), checked(ABSENT))
    sandbox.aws("autoscaling").set_desired_capacity(AutoScalingGroupName=f"nodes.{NAME}", DesiredCapacity=3)
    play(task("kops_cluster", name=NAME, state="absent", plan_digest=planned["plan_digest"]))
    assert sandbox.files() == []


def test_what_kops_create_cluster_stores_differently_is_no_change(sandbox):
    manifest = cluster()
    manifest[2]["metadata"]["labels"] = {"team": "shop"}
    converge(manifest)
    sandbox.write("clusteraddons/default", b"")
    for document in manifest[1:]:
        sandbox.write(f"instancegroup/{document['metadata']['name']}", yaml.safe_dump(document).encode())
    sandbox.writes()
    assert not converge(manifest)["changed"] and sandbox.writes() == []

    manifest[1]["metadata"]["labels"] = {"team": "platform"}
    assert converge(manifest)["changed"] and b"platform" in sandbox.read("instancegroup/control-a")
    assert converge(manifest, state="absent")["changed"] and sandbox.files() == []
