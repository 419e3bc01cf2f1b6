"""The self-test when things go wrong. tests/matrix has the runs that pass."""

import json
import os
import signal
import sys
from pathlib import Path

import pexpect
import pytest
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster
from support.examples import load
from support.manifests import cluster
from support.playbooks import CHECKOUT
from support.runs import run_here
from support.sandbox import eventually
from support.selftest import Selftest


@pytest.fixture
def selftest(sandbox, play):
    return Selftest(play)


def refusal(run):
    return run.wait(succeeds=False)[-1]["msg"]


def test_bad_variables_are_refused_before_any_call(sandbox, play, selftest):
    mistakes = {
        "name, set cannot be set": {"selftest_options": selftest.options | {"name": "prod.k8s.local", "set": {}}},
        "zones: is missing": {"selftest_options": selftest.options | {"zones": []}},
        "admin_access: is missing": {"selftest_options": selftest.options | {"admin_access": None}},
        "wider than a /8": {"selftest_options": selftest.options | {"admin_access": "10.0.0.0/8,::/0"}},
        "selftest_delete: is not": {"selftest_options": selftest.options, "selftest_delete": "prod.k8s.local"},
    }
    attempts = [
        {
            "block": [{"ansible.builtin.include_role": {"name": "kopsible.kops.selftest"}}],
            "rescue": [{"ansible.builtin.meta": "noop"}],
            "vars": {"kops_connection": {"mock": True}, **variables},
        }
        for variables in mistakes.values()
    ]
    sandbox.writes()
    messages = [result["msg"] for result in play(*attempts) if result["failed"]]
    assert [part in message for part, message in zip(mistakes, messages, strict=True)] == [True] * len(mistakes)
    assert sandbox.control("calls") == []


@pytest.mark.parametrize(("answer", "cause"), [("", "nobody typed yes"), ("999999999999/eu-west-1", "another account")])
def test_nothing_is_made_without_consent_for_this_account(sandbox, selftest, answer, cause):
    example = load("selftest.md#1")["selftest_options"]
    run = selftest.start(selftest_options=example, selftest_confirm=answer)
    message = refusal(run)
    assert cause in message and "selftest_confirm=123456789012/eu-west-1" in message
    assert "2 autoscaling-group" in run.output and "open to 198.51.100.7/32" in run.output
    assert sandbox.writes() == []


def at_a_terminal(selftest, **variables):
    flags = selftest.flags(selftest_confirm="", selftest_delete="selftest-a1b2c3d4.k8s.local", **variables)
    return pexpect.spawn(
        str(Path(sys.executable).with_name("ansible-playbook")),
        ["kopsible.kops.selftest", *flags],
        env=os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".dev")},
        timeout=300,
    )


def test_a_person_is_asked_and_a_job_in_awx_is_not(selftest):
    with at_a_terminal(selftest) as person:
        person.expect("Type yes to go ahead in 123456789012/us-east-1")
        # Ansible discards what is typed before it has taken over the terminal.
        while person.expect(["All went well", pexpect.TIMEOUT], timeout=1):
            person.send("yes\r")
    with at_a_terminal(selftest, awx_job_id=7) as job:
        assert job.expect(["nobody typed yes", "Type yes"]) == 0


def test_a_failed_create_is_cleaned_up_beside_another_cluster(sandbox, selftest):
    assert run_here(kops_cluster, definition=cluster(), apply=False)["changed"]
    neighbour = {path: sandbox.read(path) for path in sandbox.files()}
    sandbox.control("faults", deny=True, only="CreateAutoScalingGroup")

    assert "failed at: create. Nothing of it is left" in " ".join(refusal(selftest.start()).split())

    report = selftest.report
    steps = [(step["step"], "error" in step) for step in report["steps"]]
    assert steps == [("plan", False), ("create", True), ("delete", False), ("leftovers", False)]
    assert report["outcome"] == "failed" and "autoscaling-group" in report["steps"][1]["error"]
    assert not any(word in json.dumps(report) for word in ("123456789012", "kops-state", "arn:", "198.51.100.7"))
    assert sandbox.aws("ec2").describe_volumes()["Volumes"] == [] and sandbox.files(report["name"]) == []
    assert {path: sandbox.read(path) for path in sandbox.files()} == neighbour


@pytest.mark.thorough
def test_an_interrupted_run_is_pointed_out_and_can_be_deleted(sandbox, selftest):
    run = selftest.start()
    eventually(lambda: "Wait until the cluster is healthy" in run.output, timeout=300)
    os.kill(run.process.pid, signal.SIGINT)
    run.wait(succeeds=False)
    report = selftest.report
    name = report["name"]
    assert report["outcome"] == "unfinished" and f"selftest_delete={name}" in run.output

    preview = selftest.start("--check")
    preview.wait()
    assert f"selftest_delete={name}" in preview.output

    sandbox.control("faults", deny=True, only="DeleteVpc")
    message = refusal(selftest.start(selftest_delete=name))
    assert "failed at: delete, leftovers" in message and "may still exist" in message
    assert "vpc" in [resource["kind"] for resource in selftest.look(name)["resources"]]

    sandbox.control("faults")
    selftest.start(selftest_delete=name).wait()
    left = selftest.look(name)
    assert left["resources"] == left["files"] == [] and selftest.report == report
