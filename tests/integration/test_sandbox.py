"""The sandbox's life, through playbooks."""

import base64
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._operations.sandbox import SandboxTask, manage_sandbox
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import (
    control,
    sandbox_environment,
    sandbox_is_alive,
    sandbox_state,
)
from support import manifests
from support.playbooks import task
from support.sandbox import eventually

SETTINGS = {"buckets": ["kops-state"], "kubernetes": True, "addons": True, "boot_time": 0, "pod_stop_time": 0}


def processes_in_group(leader):
    rows = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return [row for row in map(str.split, rows.splitlines()) if row[0] == str(leader) and row[1][0] != "Z"]


@pytest.fixture
def folder(tmp_path):
    with environment({"KOPS_SANDBOX_DIR": str(tmp_path / "sandbox")}):
        yield tmp_path / "sandbox"
        manage_sandbox(SandboxTask(state="stopped", settings={}))


def step(holds, check_mode=False, **options):
    task = {"kopsible.kops.kops_sandbox": options, "register": "it", "check_mode": check_mode}
    return {**task, "failed_when": f"not ({holds})"}


def test_starting_and_stopping_are_idempotent_and_heed_check_mode(folder, play):
    play(
        step("it.changed and not it.environment", check_mode=True),
        step("not it.changed", state="stopped"),
        step("it.changed and it.state_store == 's3://kops-state'"),
        step("not it.changed"),
        step("it.changed", check_mode=True, buckets=["other"]),
        step("it.changed and it.state_store == 's3://other'", buckets=["other"]),
        step("it.changed", check_mode=True, state="stopped"),
        step("it.changed", state="stopped"),
        step("not it.changed", state="stopped"),
    )
    assert not sandbox_is_alive()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_hosts_share_one_server(folder, play):
    results = play(step("it.control_url"), hosts="all", flags=["-i", "a,b,c"])
    assert sorted(result["changed"] for result in results) == [False, False, True]


def test_other_tools_reach_it_through_its_environment(folder, play):
    script = "import botocore.session as s; print(s.Session().create_client('s3').list_buckets()['Buckets'])"
    listing = {"command": {"argv": [sys.executable, "-c", script]}, "environment": "{{ it.environment }}"}
    calls = {"uri": {"url": "{{ it.control_url }}/calls", "method": "POST", "body_format": "json", "body": {}}}
    play(
        step("it.changed", buckets=["one", "two"]),
        {**listing, "register": "out", "failed_when": "'one' not in out.stdout or 'two' not in out.stdout"},
        {**calls, "register": "out", "failed_when": "out.json | map(attribute='service') | list != ['s3']"},
    )


def test_bad_options_are_refused_and_nothing_starts(folder, play):
    play(step("'buckets[0]' in it.msg and 'boot_time' in it.msg", buckets=["s3://x"], boot_time=-1))
    assert not folder.exists()


def test_a_killed_server_leaves_nothing_and_counts_as_stopped(folder, play):
    play(step("it.changed"))
    pid = sandbox_state()["pid"]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not processes_in_group(pid))
    with pytest.raises(KopsError, match="Start one with"):
        sandbox_environment()
    play(step("it.changed"))
    assert control("calls") == []


def test_a_mock_task_keeps_no_way_to_a_real_cloud(folder):
    manage_sandbox(SandboxTask(state="started", settings=SETTINGS))
    names = ["AWS_PROFILE", "AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN", "S3_ENDPOINT", "OS_CLOUD", "no_proxy"]
    names += ["GOOGLE_APPLICATION_CREDENTIALS", "ALL_PROXY", "AWS_ACCESS_KEY_ID", "AWS_CONFIG_FILE", "XDG_CACHE_HOME"]
    with environment(dict.fromkeys(names, "real")), environment(sandbox_environment()):
        assert [name for name in names if os.environ.get(name) == "real"] == []
        assert Path(os.environ["XDG_CACHE_HOME"]).parent == folder


def test_a_cluster_boots_answers_at_its_load_balancer_and_ends_with_its_deletion(kube_sandbox, play):
    play(task("kops_cluster", definition=manifests.cluster()))
    eventually(lambda: list(control("clusters")[manifests.NAME]["nodes"].values()) == ["joined", "joined"], 600)
    (balancer,) = kube_sandbox.aws("elbv2").describe_load_balancers()["LoadBalancers"]
    (key,) = yaml.safe_load(kube_sandbox.read("pki/private/kubernetes-ca/keyset.yaml"))["spec"]["keys"]
    (ca := play.folder / "ca.pem").write_bytes(base64.b64decode(key["publicMaterial"]))
    assert requests.get(f"https://{balancer['DNSName']}/version", verify=ca).status_code == 401
    play(task("kops_cluster", name=manifests.NAME, state="absent"))
    assert control("clusters") == {}
