"""Changes of keys that roll a cluster, against a real API server that keeps what its instances booted with."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._pki.stored import stored_keysets
from ansible_collections.kopsible.kops.plugins.module_utils._store.outdated import OUTDATED
from integration.test_keys import LOUD, assert_hidden, keypair, secret
from support.manifests import NAME, cluster
from support.playbooks import refused, task
from support.rolls import access
from support.sandbox import eventually

STATUS = task("kops_status_info", name=NAME)
QUICKLY = {"control_plane_stable_time": 0, "health_timeout": 240}
SETTINGS = {
    "rotate_keys_cluster": NAME,
    "rotate_keys_connection": {"mock": True},
    "rotate_keys_roll_options": QUICKLY,
}


def role(name, **variables):
    return {"ansible.builtin.import_role": {"name": f"kopsible.kops.{name}"}, "vars": variables}


def converge(**options):
    return role("cluster", cluster_options={"mock": True, **options}, cluster_roll_options=QUICKLY)


def rotate(**variables):
    return role("rotate_keys", **SETTINGS, **variables)


def events(sandbox, kind):
    return Counter(event["group"] for event in sandbox.control("events", cluster=NAME) if event["event"] == kind)


def keysets():
    opened = access()
    return stored_keysets(opened.home, opened.cluster)


def kill(run):
    """With the process that runs the task."""
    workers = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children").read_text().split()
    for pid in (run.process.pid, *map(int, workers)):
        os.kill(pid, signal.SIGKILL)
    run.wait(succeeds=False)


def test_a_changed_dockerconfig_is_rolled_once_by_a_later_run(kube_sandbox, play):
    play(converge(definition=cluster()), secret("dockerconfig", content={"auths": {}}))
    before, *_role, after = play(STATUS, converge(name=NAME), converge(name=NAME), STATUS)
    assert [each["reasons"] for each in before["instances"]] == [["the secret dockerconfig changed"]] * 2
    assert after["healthy"] and not after["needs_update"]
    assert events(kube_sandbox, "joined") == {"control-a": 2, "nodes": 2}
    assert OUTDATED not in kube_sandbox.files()


@pytest.mark.thorough
def test_a_rotation_resumes_and_locks_nobody_out(kube_sandbox, play, tmp_path):
    play(converge(definition=cluster()))
    before, kubeconfig = keysets(), tmp_path / "kubeconfig"
    kube_sandbox.writes()
    planned = play(rotate(), flags=[*LOUD, "--check"])
    assert sum(bool(result.get("changed")) for result in planned) == 1
    assert kube_sandbox.writes() == []
    output = play.last.output

    play(rotate(rotate_keys_until="staged"), flags=LOUD)
    assert all(len(each.successors) == 1 for each in keysets().values())
    output += play.last.output

    # Killed with the new CA promoted, while the worker still has its certificate from the old one.
    run = play.start(rotate(), flags=LOUD)
    eventually(lambda: events(kube_sandbox, "launched")["control-a"] == 3, 300)
    kill(run)
    output += run.output
    (early,) = play(refused(keypair(state="distrusted")))
    assert "may still use" in early["msg"]

    # Stopped before the last roll. No interval keeps the next run from taking that for a finished rotation.
    play(rotate(rotate_keys_until="primary"), keypair("all", state="distrusted"))
    variables = SETTINGS | {"rotate_keys_min_interval": 0, "rotate_keys_kubeconfig": str(kubeconfig)}
    play.start_playbook("kopsible.kops.rotate_keys", flags=[*LOUD, "-e", json.dumps(variables)]).wait()
    output += play.last.output

    *again, status = play(rotate(rotate_keys_kubeconfig=str(kubeconfig)), STATUS)
    assert not any(result.get("changed") for result in again)
    assert status["healthy"] and not status["needs_update"]
    assert events(kube_sandbox, "joined") == {"control-a": 4, "nodes": 4}
    assert not events(kube_sandbox, "locked_out")
    after = keysets()
    assert after.keys() == before.keys()
    for name, keyset in after.items():
        assert [item.id for item in keyset.items if item.distrusted_at] == [before[name].primary_id]
        assert keyset.trusted == [keyset.primary]
        assert_hidden(output, *(item.private_key.splitlines()[5] for item in keyset.items))
    assert "PRIVATE KEY" not in output
