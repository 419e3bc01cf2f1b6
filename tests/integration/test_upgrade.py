"""The stages of a Kubernetes upgrade."""

import pytest
import yaml
from support.day_two import HEALTHY, planned, present, role, roll, scaling_groups
from support.manifests import NAME, cluster, group
from support.playbooks import checked, refused

OLD, NEW, NEXT = "1.33.5", "1.34.3", "1.35.1"


def at(version, *names):
    return cluster(kubernetesVersion=version, groups=[group(name) for name in names or ["nodes"]])


def boots(sandbox, folder="node/nodes"):
    return yaml.safe_load(sandbox.read(f"igconfig/{folder}/nodeupconfig.yaml"))["KubernetesVersion"]


def test_a_run_without_an_upgrade_looks_at_no_instance(sandbox, play):
    play(present(at(OLD)), present(at(OLD)))
    assert "DescribeInstances" not in {call["operation"] for call in sandbox.control("calls")}


def test_a_version_is_judged_by_the_one_that_was_applied(sandbox, play):
    _old, _stored, skipped, _undone, staged, back, unfinished = play(
        present(at(OLD)),
        present(at(NEW), apply=False),
        refused(present(at(NEXT), apply=False)),
        present(at(OLD), apply=False),
        present(at(NEW), lifecycle_overrides={"launch-template": "sync"}),
        refused(present(at(OLD))),
        refused(present(at(NEXT))),
    )
    assert "cannot skip" in skipped["msg"] and "cannot go back" in back["msg"] and "not finished" in unfinished["msg"]
    assert (boots(sandbox), boots(sandbox, "control-plane/control-a")) == (OLD, NEW)
    assert ("update", "launch-template", f"nodes.{NAME}") in planned(staged, "skipped")

    no_api, outdated, _rolled, released = play(
        present(at(NEW)),
        present(at(NEW), cloud_only=True),
        roll(cloud_only=True, roles=["ControlPlane"]),
        present(at(NEW), cloud_only=True),
    )
    assert no_api["waiting_groups"] == outdated["waiting_groups"] == ["nodes"] and not no_api["changed"]
    assert released["waiting_groups"] == [] and boots(sandbox) == NEW


@pytest.mark.parametrize("write", ["CreateLaunchTemplateVersion", "ModifyLaunchTemplate"])
@pytest.mark.thorough
def test_workers_wait_after_an_interruption(sandbox, play, write):
    play(present(at(OLD)))
    sandbox.control("faults", deny=1, only=write)
    (stopped,) = play(refused(present(at(NEW))))
    assert "Failed to update" in stopped["msg"] and boots(sandbox, "control-plane/control-a") == NEW
    sandbox.control("faults")
    (resumed,) = play(present(at(NEW), cloud_only=True))
    assert resumed["waiting_groups"] == ["nodes"] and boots(sandbox) == OLD


@pytest.mark.thorough
def test_the_role_finishes_an_upgrade_that_also_replaces_a_group(kube_sandbox, play):
    options = {"definition": at(NEW, "next"), "purge_instance_groups": True}
    *_ready, first, again = play(
        present(at(OLD)),
        HEALTHY,
        present(options["definition"], purge_instance_groups=True),
        checked(present(options["definition"], purge_instance_groups=True)),
    )
    assert first["waiting_groups"] == again["waiting_groups"] == ["next"] and not again["changed"]
    waiting = {(action, name) for action, kind, name in planned(first, "skipped") if kind == "autoscaling-group"}
    assert waiting == {("create", f"next.{NAME}"), ("delete", f"nodes.{NAME}")}
    assert set(scaling_groups(kube_sandbox)) == {"control-a", "nodes"}

    *_role, status = play(role("cluster", options=options, roll_options={"control_plane_stable_time": 0}), HEALTHY)
    versions = {instance["group"]: instance["kubelet_version"] for instance in status["instances"]}
    assert versions == {"control-a": f"v{NEW}", "next": f"v{NEW}"}
    assert "manifests/ansible/superseded.json" not in kube_sandbox.files()
