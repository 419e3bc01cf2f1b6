"""`engine: kops` with a real kops, wherever there is one. It reaches nothing but the sandbox."""

import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.day_two import HEALTHY, instance_group, planned, present, role, roll, scaling_groups
from support.manifests import NAME, cluster, group
from support.playbooks import checked, task

pytestmark = pytest.mark.skipif(not shutil.which("kops"), reason="no kops is on PATH")

BY_KOPS = {"group/kopsible.kops.kops": {"engine": "kops"}}


def ssh_credential():
    """moto gives other kinds of key a wrong fingerprint, which kops would try to correct for ever."""
    key = rsa.generate_private_key(65537, 2048).public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "SSHCredential", "spec": {"publicKey": key.decode()}}


def test_the_life_cycle(kube_sandbox, play):
    first = [*cluster(groups=[group("nodes"), group("spare")]), ssh_credential()]
    second = cluster(groups=[group("nodes", machineType="t3.large", fromTheFuture=True)])
    [foreseen] = play(checked(present(first)), module_defaults=BY_KOPS)
    assert not kube_sandbox.writes()

    created, again, healthy, approved, changed, due, rolled, calm, removed, *by_role, deleted, gone = play(
        present(first, plan_digest=foreseen["plan_digest"]),
        present(first),
        task("kops_status_info", name=NAME, wait=True, wait_timeout=240),
        checked(present(second)) | {"register": "approved"},
        present(second, plan_digest="{{ approved.plan_digest }}"),
        checked(roll()),
        roll(),
        roll(),
        instance_group("spare", state="absent"),
        role("cluster", options={"name": NAME}),
        task("kops_cluster", name=NAME, state="absent"),
        task("kops_cluster", name=NAME, state="absent"),
        module_defaults=BY_KOPS,
    )
    assert {("create", "spec", "config"), ("create", "VPC", NAME)} <= planned(created) == planned(foreseen)
    assert not again["changed"], again["plan"]
    assert healthy["instance_groups"]["nodes"]["ready"] == 1
    assert list(approved["needs_roll"]) == list(changed["needs_roll"]) == ["nodes"]
    assert [each["group"] for each in due["replaced"]] == ["nodes"]
    assert rolled["replaced"] == due["replaced"]
    assert not calm["changed"]
    assert [each["group"] for each in removed["drained"]] == ["spare"]
    assert not any(result.get("changed") for result in by_role)
    assert deleted["changed"]
    assert not gone["changed"]
    assert not scaling_groups(kube_sandbox)
    assert kube_sandbox.files() == []


def test_moving_nodes_to_a_new_group(kube_sandbox, play):
    after = cluster(groups=[group("nodes"), group("new")])
    *_before, moved, again = play(
        present(cluster(groups=[group("nodes", size=2)])),
        HEALTHY,
        present(after),
        present(after),
        module_defaults=BY_KOPS,
    )
    assert [each["group"] for each in moved["drained"]] == ["nodes"]
    assert not again["changed"], again["plan"]
    assert [scaling_groups(kube_sandbox)[name]["DesiredCapacity"] for name in ("nodes", "new")] == [1, 1]


def test_kops_takes_over_from_the_built_in_engine_and_closes_old_firewall_rules(sandbox, play):
    narrower = cluster(sshAccess=["10.0.0.0/8"])
    *_handover, narrowed, settled = play(
        present(cluster()),
        present(cluster(), engine="kops"),
        roll(engine="kops", cloud_only=True),
        present(narrower, engine="kops"),
        present(narrower, engine="kops"),
    )
    assert ("delete", "SecurityGroupRule") in {change[:2] for change in planned(narrowed)}
    assert not (settled["changed"] or settled["plan"]["kept"]), settled["plan"]
