"""Restores of real snapshots, read back from a real API server."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._store.history import read_history
from ansible_collections.kopsible.kops.plugins.module_utils._store.lease import LEASE
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_etcd_backup_info,
    kops_etcd_restore,
    kops_rolling_update,
)
from support.disturbed_life import kill
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.restores import Patient, restored_etcds
from support.runs import Run, in_runs, shortened_waits
from support.sandbox import eventually
from support.slow import EACH_CLOUD

BOTH = ["events", "main"]
thorough = pytest.mark.thorough


def role(store, **variables):
    connection = {"mock": True, "state_store": store}
    given = {"name": NAME, "connection": connection, "wait_timeout": 90, "roll_options": {"settle_timeout": 0}}
    return {
        "ansible.builtin.include_role": {"name": "kopsible.kops.restore"},
        "vars": {f"restore_{name}": value for name, value in (given | variables).items()},
    }


@pytest.mark.parametrize("cloud", EACH_CLOUD)
def test_the_role_brings_a_deleted_object_back_once(kube_sandbox, play, cloud):
    patient = Patient(cloud)
    patient.note("kept")
    name = patient.back_up()
    patient.drop("kept")
    patient.note("later")
    before = patient.instances()
    kube_sandbox.writes()

    preview = patient.succeed(kops_etcd_restore, backup="latest", check_mode=True)
    assert preview["changed"] and "All changes since" in preview["summary"] and "warnings" not in preview
    assert {each["etcd_cluster"]: each["name"] for each in preview["backups"]} == dict.fromkeys(BOTH, name)
    assert kube_sandbox.writes() == []

    play(role(patient.store, backup="latest", options={"plan_digest": preview["plan_digest"]}))
    assert patient.notes() == {"kept"}
    assert patient.instances().isdisjoint(before)
    assert patient.has_only_live_endpoints()
    assert patient.commands() == []
    (record,) = (each for each in read_history(patient.access.folder) if each.action == "restore")
    assert record.outcome == "done" and name in record.summary

    patient.back_up()
    kube_sandbox.writes()
    for backup in ("latest", name):
        again = patient.succeed(kops_etcd_restore, backup=backup)
        assert not again["changed"] and again["workers"] == [] and "already restored" in again["warnings"][0]
    assert kube_sandbox.writes() == []
    assert restored_etcds() == BOTH


@thorough
@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_lost_quorum_and_then_the_whole_cluster(kube_sandbox, play, cloud):
    patient = Patient(cloud)
    patient.note("first")
    patient.back_up()
    patient.lose()
    assert "kopsible.kops.restore" in patient.refusal(kops_cluster)
    assert "backup: is missing" in patient.refusal()
    play(role(patient.store, backup="latest"))
    assert patient.notes() == {"first"}

    patient.note("second")
    patient.back_up()
    folder = patient.access.folder
    files = folder.read_all(path for path in folder.paths() if path != LEASE)
    patient.succeed(kops_cluster, state="absent")
    eventually(lambda: not kube_sandbox.control("clusters"))
    assert len(patient.succeed(kops_etcd_backup_info)["backups"]) == 4
    replica = f"{patient.store}/replica/{NAME}"
    for path, data in files.items():
        folder.stores.of(replica).write(f"{replica}/{path}", data)

    patient.succeed(kops_cluster, definition=patient.manifest, apply=False)
    result, *_rest = (each for each in play(role(patient.store, backup="latest", source=replica)) if "summary" in each)
    assert patient.notes() == {"first", "second"}
    assert patient.has_only_live_endpoints()
    keys = [path for path in files if path.startswith(("pki/private/", "secrets/"))]
    assert patient.access.folder.read_all(keys) == {path: files[path] for path in keys}
    assert result["lost_seconds"] >= 0 and "other keys" not in play.last.output


@thorough
def test_a_cluster_that_the_cloud_has_lost_is_built_only_when_allowed(kube_sandbox):
    patient = Patient()
    patient.note("kept")
    patient.back_up()
    files = {path: kube_sandbox.read(path) for path in kube_sandbox.files()}
    kube_sandbox.control("reset")
    for path, data in files.items():
        kube_sandbox.write(path, data)

    assert "cluster-not-in-cloud" in patient.refusal(backup="latest")
    patient.restore(backup="latest", allow_risks=["cluster-not-in-cloud"])
    assert patient.notes() == {"kept"}


@thorough
def test_latest_is_not_the_empty_backup_of_a_cluster_made_anew(kube_sandbox):
    patient = Patient()
    patient.note("kept")
    old = patient.back_up()
    patient.succeed(kops_cluster, state="absent")
    eventually(lambda: not kube_sandbox.control("clusters"))
    patient = Patient()
    patient.back_up()

    assert old in patient.refusal(backup="latest")
    assert "other keys" in patient.restore(backup=old)["warnings"][0]
    assert patient.notes() == {"kept"}


@thorough
@pytest.mark.parametrize("cloud", ["aws", "openstack"])
def test_three_members_lose_only_what_cannot_be_saved(kube_sandbox, cloud):
    patient = Patient(cloud, control_planes=3)
    patient.note("old")
    patient.back_up()
    patient.note("new")
    before = patient.instances()

    patient.lose(members=["b"])
    kube_sandbox.control("faults", deny=True, only="TerminateInstance|servers.delete")
    assert patient.run(kops_etcd_restore)["failed"]
    kube_sandbox.control("faults")
    assert patient.restore(backup="latest")["replaced_members"] == ["events/b", "main/b"]
    assert not patient.restore(backup="latest")["changed"]
    assert (patient.notes(), restored_etcds(), len(before - patient.instances())) == ({"old", "new"}, [], 1)

    patient.lose(members=["a", "c"], etcd="events")
    patient.restore(backup="latest")
    assert (patient.notes(), restored_etcds()) == ({"old", "new"}, ["events"])

    patient.lose(members=["a", "c"])
    patient.restore(backup="latest")
    assert patient.notes() == {"old"}
    assert patient.has_only_live_endpoints()


@thorough
def test_a_failed_run_leaves_no_command_and_a_killed_one_stops_rolls(kube_sandbox):
    patient = Patient()
    patient.back_up()
    patient.note("later")

    kube_sandbox.control("faults", deny=True, only="TerminateInstance")
    assert "No restore command is left" in patient.run(kops_etcd_restore, backup="latest")["msg"]
    kube_sandbox.control("faults")
    assert patient.commands() == []
    patient.succeed(kops_rolling_update, force=True, roles=["ControlPlane"], control_plane_stable_time=0)
    assert (patient.notes(), restored_etcds()) == ({"later"}, [])

    assert kill(lambda: Run(kops_etcd_restore, name=NAME, backup="latest"), 2, only="_command.json")
    kube_sandbox.control("faults")
    assert "is unfinished" in patient.refusal(kops_rolling_update, force=True)

    # The instance ends by itself, so the commands fire before the restore is taken up again.
    fleet = patient.access.fleet
    fleet.terminate(fleet.groups()["control-a"].instances[0])
    eventually(lambda: restored_etcds() == BOTH)
    patient.restore(backup="latest")
    assert (patient.notes(), restored_etcds()) == (set(), BOTH)


@thorough
@pytest.mark.parametrize(("cloud", "is_lost"), [("aws", False), ("aws", True), ("gce", False), ("openstack", False)])
def test_a_kill_after_each_write(kube_sandbox, record_property, cloud, is_lost):
    patient, kills, is_killed = Patient(cloud), 0, True
    while is_killed:
        patient.note(f"kept-{kills}")
        expected, name = patient.notes(), patient.back_up()
        patient.note("lost")
        if is_lost:
            patient.lose()
        before, options = patient.instances(), {"name": NAME, "state_store": patient.store, "backup": name}
        with in_runs(shortened_waits), shortened_waits():
            is_killed = kill(lambda: Run(kops_etcd_restore, health_timeout=90, **options), kills + 1)  # noqa: B023
            kube_sandbox.control("faults")
            to_roll = patient.succeed(kops_etcd_restore, backup=name, health_timeout=90)["workers"]
        kills += 1
        assert patient.notes() == expected
        assert restored_etcds() == sorted(BOTH * kills)
        assert patient.commands() == []
        assert len(to_roll) == 1 and patient.instances() & before == set(to_roll)
        assert patient.has_only_live_endpoints()
    assert kills > 10
    assert not patient.restore(backup=name)["changed"]
    assert patient.instances().isdisjoint(before)
    record_property("kills", kills - 1)
