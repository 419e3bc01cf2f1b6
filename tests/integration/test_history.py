"""A cluster's history, and going back in it."""

import getpass
import json
import re
import shutil
import subprocess

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from ansible_collections.kopsible.kops.plugins.module_utils._store import history as stored_history
from ansible_collections.kopsible.kops.plugins.module_utils._store.history import HISTORY
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_cluster_info,
    kops_history_info,
    kops_rolling_update,
    kops_secret,
    kops_ssh_key,
)
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.disturbed_life import kill
from support.life_cycle import CLOUDS
from support.manifests import NAME, cluster, group
from support.playbooks import task
from support.runs import Run, run_here
from support.sandbox import BUCKET
from support.slow import EACH_CLOUD
from support.stand_in import StandIn


def succeed(module, **options):
    result = run_here(module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def store(definition=None, **options):
    return succeed(kops_cluster, name=NAME, definition=definition, apply=False, **options)


def revisions(**options):
    return succeed(kops_history_info, name=NAME, **options)["revisions"]


def ssh_key():
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def without_counters(lines):
    """Storing a spec raises its generation, and a launch template gets a new version with each change."""
    return [
        re.sub(r'\\n +generation: \d+|"((Latest|Default)?Version(Number)?|\w+_generation)": "\d+"', "", line)
        for line in lines
    ]


@pytest.mark.parametrize("cloud_name", EACH_CLOUD)
def test_change_list_and_undo(sandbox, cloud_name):
    cloud = CLOUDS[cloud_name]
    snapshots, where = cloud.snapshots(cloud.store), {"name": NAME, "state_store": cloud.store}
    succeed(kops_cluster, definition=cloud.manifest(), reason="first", **where)
    before = snapshots.take(snapshots.files())
    changed = succeed(kops_cluster, definition=cloud.manifest(changed=True), reason="OPS-1", **where)
    assert cloud.snapshots(cloud.store).take(snapshots.files()) != before

    second, first = revisions(state_store=cloud.store)
    assert [(each["revision"], each["reason"]) for each in (first, second)] == [(1, "first"), (2, "OPS-1")]
    assert (second["summary"], second["plan_digest"]) == (changed["summary"], changed["plan_digest"])
    assert (second["action"], second["outcome"], second["user"]) == ("spec", "done", getpass.getuser())
    assert second["identity"] and second["spec"]["sshAccess"] == ["192.0.2.0/24"]

    undo = {"revision": 1, "purge_instance_groups": True, "cloud_only": True, **where}
    sandbox.writes()
    planned = succeed(kops_cluster, check_mode=True, **undo)
    assert run_here(kops_cluster, plan_digest="0", **undo)["failed"] and not sandbox.writes()
    succeed(kops_cluster, plan_digest=planned["plan_digest"], **undo)
    files = {path: data for path, data in snapshots.files().items() if not path.endswith("/approved.json")}
    assert without_counters(cloud.snapshots(cloud.store).take(files)) == without_counters(before)

    control("calls", clear=True)
    assert not succeed(kops_cluster, definition=cloud.manifest(), reason="idle", **where)["changed"]
    assert not [call for call in control("calls") if call["write"] or "history" in call["path"]]

    succeed(kops_rolling_update, cloud_only=True, force=True, instance_groups=["nodes"], reason="kernel", **where)
    rolled, undone, *_earlier = revisions(state_store=cloud.store)
    assert (rolled["revision"], rolled["action"], rolled["reason"]) == (4, "roll", "kernel")
    assert "nodes" in rolled["summary"] and rolled["spec"] == undone["spec"] == first["spec"]

    succeed(kops_cluster, state="absent", **where)
    assert snapshots.files() == {} and revisions(state_store=cloud.store) == []


@pytest.mark.parametrize("engine", ["builtin", "kops"])
def test_an_undo_forgets_what_only_the_later_spec_named(sandbox, engine):
    bare = group("nodes")
    del bare["spec"]["machineType"]
    store(cluster(groups=[bare]), engine=engine)
    before = succeed(kops_cluster_info, name=NAME)["clusters"][0]["definition"]
    store(cluster(groups=[group("nodes", machineType="m5.large"), group("more")]), engine=engine)
    undone = store(revision=1, engine=engine)
    assert undone["omitted_groups"] == ["more"] and "purge_instance_groups" in undone["warnings"][0]
    store(revision=1, engine=engine, purge_instance_groups=True)
    after = succeed(kops_cluster_info, name=NAME)["clusters"][0]["definition"]
    assert [each["spec"] for each in after] == [each["spec"] for each in before]
    assert [each["action"] for each in revisions()] == ["spec"] * 4


def test_a_change_by_kops_is_recorded(sandbox, tmp_path):
    succeed(kops_cluster, definition=cluster(), reason="new", **StandIn(tmp_path / "a", update="create.txt").options)
    [record] = revisions()
    assert (record["reason"], record["outcome"]) == ("new", "done") and record["identity"].startswith("arn:aws:")


def test_a_spec_that_another_tool_stored_can_be_gone_back_to(sandbox):
    store(cluster(sshAccess=["192.0.2.1/32"]))
    sandbox.aws("s3").delete_object(Bucket=BUCKET, Key=f"{NAME}/{HISTORY}")
    store(cluster(sshAccess=["192.0.2.2/32"]))
    sandbox.write("config", sandbox.read("config").replace(b"192.0.2.2/32", b"192.0.2.3/32"))
    store(revision=1)
    found = [(each["action"], each["spec"]["sshAccess"][0][-4]) for each in reversed(revisions())]
    assert found == [("found", "1"), ("spec", "2"), ("found", "3"), ("spec", "1")]


def test_secrets_are_hidden_and_yet_come_back(sandbox):
    asset = {"name": "a", "path": "/etc/a", "content": "hunter2-in-a-file"}
    store(cluster(fileAssets=[asset]), reason="see https://me:hunter2@example.com/1")
    succeed(kops_secret, cluster=NAME, name="dockerconfig", content='{"auths": {"hunter2": {}}}', reason="pull")
    store(cluster())
    assert [each["action"] for each in revisions()] == ["spec", "keys", "spec"]
    assert "hunter2" not in json.dumps([revisions(), revisions(revision=1)])
    assert revisions(revision=1, reveal=True)[0]["definition"][0]["spec"]["fileAssets"] == [asset]
    store(revision=1)
    assert b"hunter2-in-a-file" in sandbox.read("config")


def test_an_undo_lets_in_no_revoked_ssh_key_and_lifts_no_protection(sandbox):
    old, new = ssh_key(), ssh_key()
    store(cluster(), ssh_public_key=old)
    store(cluster(sshAccess=["192.0.2.1/32"]), ssh_public_key=new)
    store(revision=1)
    assert old in str(succeed(kops_cluster_info, name=NAME))
    succeed(kops_ssh_key, cluster=NAME, public_key=new, exclusive=True)
    store(cluster(sshAccess=["192.0.2.1/32"]), deletion_protection=True)
    assert "SSH keys stay" in store(revision=1)["warnings"][0]
    [found] = succeed(kops_cluster_info, name=NAME)["clusters"]
    assert new in str(found) and old not in str(found) and found["deletion_protection"]
    assert "found" not in [each["action"] for each in revisions()]


def test_only_the_last_are_kept_and_a_delete_does_not_notice_them(sandbox, monkeypatch):
    monkeypatch.setattr(stored_history, "MOST_KEPT", 3)
    for number in range(1, 6):
        store(cluster(groups=[group("nodes"), group("more", size=number)]))
    assert [each["revision"] for each in revisions()] == [5, 4, 3]
    assert [path for path in sandbox.files() if "history" in path] == [HISTORY]
    assert [each["spec"].get("maxSize") for each in revisions(revision=3)[0]["definition"]] == [None, 1, 3, 1]


def test_mistakes_write_nothing(sandbox):
    store(cluster())
    sandbox.write(HISTORY, sandbox.read(HISTORY), cluster="copy.k8s.local")
    sandbox.writes()
    for options, told in (
        ({"revision": 7}, "holds 1 to 1"),
        ({"revision": 0}, "holds 1 to 1"),
        ({"revision": 1, "state": "absent"}, "leave state out"),
        ({"revision": 1, "node_count": 3}, "node_count: cannot be combined"),
        ({"revision": 1, "name": "other.k8s.local"}, "check name"),
        ({"revision": 1, "name": "copy.k8s.local"}, "was copied"),
    ):
        assert told in run_here(kops_cluster, **{"name": NAME, "apply": False} | options)["msg"]
    assert not sandbox.writes()
    sandbox.write(HISTORY, b"{")
    assert "is damaged" in run_here(kops_cluster, definition=cluster(sshAccess=["192.0.2.1/32"]), apply=False)["msg"]
    assert b"192.0.2.1/32" not in sandbox.read("config")


def test_a_killed_run_is_on_record_and_its_lease_names_it(sandbox):
    store(cluster())
    change = {"definition": cluster(sshAccess=["192.0.2.1/32"]), "apply": False, "reason": "OPS-2"}
    assert kill(lambda: Run(kops_cluster, **change), at_write=3)
    control("faults")
    holder = json.loads(sandbox.read("manifests/ansible/lease.json"))["holder"]
    assert all(part in holder for part in (f"by {getpass.getuser()}", "as arn:aws:", "reason: OPS-2"))
    assert [(each["outcome"], each["reason"]) for each in revisions()] == [("unfinished", "OPS-2"), ("done", None)]


def test_the_commit_and_the_awx_job(sandbox, play, tmp_path):
    git = ["git", "-C", str(tmp_path), "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    change = task("kops_cluster", definition=cluster(), apply=False) | {"vars": {"awx_user_name": "kim"}}
    _stored, listed = play(change, task("kops_history_info", name=NAME), env={"AWX_HOST": "awx", "JOB_ID": "42"})
    assert [(each["commit"], each["job"], each["user"]) for each in listed["revisions"]] == [(commit, "42", "kim")]


def test_a_failed_run_is_on_record(sandbox):
    store(cluster())
    control("faults", deny=True, only="^s3 PUT .*/config$")
    assert run_here(kops_cluster, definition=cluster(sshAccess=["192.0.2.1/32"]), apply=False)["failed"]
    control("faults")
    store(cluster(sshAccess=["192.0.2.1/32"]))
    assert [each["outcome"] for each in revisions()] == ["done", "failed", "done"]


@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("kops"), reason="no kops is on PATH")
def test_change_and_undo_with_a_real_kops(sandbox):
    def machine_type():
        name = {"LaunchTemplateName": f"nodes.{NAME}", "Versions": ["$Latest"]}
        [latest] = sandbox.aws("ec2").describe_launch_template_versions(**name)["LaunchTemplateVersions"]
        return latest["LaunchTemplateData"]["InstanceType"]

    by_kops = {"engine": "kops", "name": NAME, "cloud_only": True}
    succeed(kops_cluster, definition=cluster(), **by_kops)
    before = machine_type()
    succeed(kops_cluster, definition=cluster(groups=[group("nodes", machineType="m5.large")]), **by_kops)
    assert machine_type() == "m5.large" != before
    succeed(kops_cluster, revision=1, **by_kops)
    assert machine_type() == before and not succeed(kops_cluster, definition=cluster(), **by_kops)["changed"]
    assert [(each["action"], each["outcome"]) for each in revisions()] == [("spec", "done")] * 3
