"""What a roll may replace and evict, against a real Kubernetes API, and with a real kops wherever there is one."""

import shutil

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import resource_path
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import NODES, SAFE_TO_EVICT
from ansible_collections.kopsible.kops.plugins.module_utils._roll.survey import NEEDS_UPDATE
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_instance_group,
    kops_rolling_update,
    kops_status_info,
)
from support.day_two import role
from support.manifests import NAME, cluster, group
from support.rolls import access
from support.runs import run_here

RISK = "unmanaged-pod-evicted"
WITH_KOPS = pytest.param("kops", marks=pytest.mark.skipif(not shutil.which("kops"), reason="no kops is on PATH"))


def start_pod(client, name, node, **annotations):
    spec = {"nodeName": node, "containers": [{"name": "main", "image": "main"}]}
    document = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "annotations": annotations}, "spec": spec}
    client.apply(resource_path("v1", "pods", "default", name), document)


def pods_at_risk(result):
    return [risk["resource"] for risk in result["plan"]["risks"] if risk["name"] == RISK]


@pytest.mark.parametrize("engine", ["builtin", WITH_KOPS])
def test_only_approved_instances_and_pods_go(kube_sandbox, play, engine):
    def run(module, **options):
        return run_here(module, engine=engine, **options)

    def by_group():
        status = run(kops_status_info, name=NAME, wait=True, wait_timeout=240)
        return {instance["group"]: instance for instance in status["instances"]}

    def spec(machine):
        return cluster(groups=[group("a", machineType=machine), group("b")], sshKeyName="")

    assert run(kops_cluster, definition=spec("t3.medium"))["changed"]
    before, client = by_group(), access().client
    start_pod(client, "precious", before["a"]["node"])
    start_pod(client, "expendable", before["a"]["node"], **{SAFE_TO_EVICT: "true"})
    kube_sandbox.writes()
    removal = {"cluster": NAME, "name": "a", "state": "absent"}
    roll = {"name": NAME, "instance_groups": ["a"], "force": True}
    for module, options in ((kops_instance_group, removal), (kops_rolling_update, roll)):
        foreseen, stopped = run(module, check_mode=True, **options), run(module, **options)
        assert foreseen["plan"]["needs_approval"] and not foreseen.get("failed")
        assert pods_at_risk(foreseen) == pods_at_risk(stopped) == ["pod default/precious"]
        assert stopped["failed"] and RISK in stopped["msg"] and not stopped["changed"]
    assert kube_sandbox.writes() == []

    digest = run(kops_cluster, definition=spec("t3.large"), check_mode=True)["plan_digest"]
    client.patch(f"{NODES}/{before['b']['node']}", {"metadata": {"annotations": {NEEDS_UPDATE: ""}}})
    options = {"definition": spec("t3.large"), "plan_digest": digest, "allow_risks": [RISK], "engine": engine}
    play(role("cluster", options=options))
    assert [name for name, instance in by_group().items() if instance["id"] != before[name]["id"]] == ["a"]
    assert "the approved plan does not cover them" in " ".join(play.last.output.split())

    start_pod(client, "last", before["b"]["node"])
    removal |= {"name": "b"}
    digest = run(kops_instance_group, check_mode=True, **removal)["plan_digest"]
    removed = run(kops_instance_group, plan_digest=digest, **removal)
    assert not removed.get("failed") and pods_at_risk(removed) == ["pod default/last"]
