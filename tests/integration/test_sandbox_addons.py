"""Clusters that run their add-ons, as real ones do."""

import json

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import resource_path
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import PODS, is_ready
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_status_info
from support.day_two import role
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.rolls import access, marked_nodes
from support.runs import run_here
from support.sandbox import eventually


def status(cloud, **options):
    return run_here(kops_status_info, name=NAME, state_store=cloud.store, **options)


def summary(sandbox):
    return sandbox.control("clusters")[NAME]


def dns_pods(client):
    return client.items(PODS, labels="k8s-app=kube-dns")


@pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)
@pytest.mark.thorough
def test_workers_that_never_joined_are_mended_by_one_run_of_the_role(addon_sandbox, play, cloud):
    """The correction also changes CoreDNS, which a control plane without workers cannot finish installing."""
    sandbox, groups = addon_sandbox, {"nodes": 2}
    sandbox.control("spoil_nodes", cluster=NAME, group="nodes", count=2)
    run_here(kops_cluster, definition=cloud.manifest(groups=groups), state_store=cloud.store)
    eventually(lambda: any("coredns" in each["name"] for each in status(cloud)["failures"]), 240)
    client = access(state_store=cloud.store).client
    assert [pod["spec"].get("nodeName") for pod in dns_pods(client)] == [None]

    corrected = cloud.manifest(groups=groups, kubeDNS={"memoryLimit": "200Mi"})
    next(each for each in corrected if each["metadata"].get("name") == "nodes")["spec"]["kubelet"] = {"maxPods": 60}
    connection = {"mock": True, "state_store": cloud.store}
    pace = {"health_timeout": 120, "control_plane_stable_time": 0}
    play(role("cluster", connection=connection, options={"definition": corrected}, roll_options=pace, wait_timeout=120))

    after = status(cloud, wait=True)
    assert not after["needs_update"] and marked_nodes(client) == []
    assert set(summary(sandbox)["addons"].values()) == {"installed"}
    workers = {each["node"] for each in after["instances"] if each["group"] == "nodes"}
    assert len(workers) == 2
    for pod in dns_pods(client):
        assert pod["spec"]["nodeName"] in workers
    limits = {
        pod["spec"]["containers"][0]["resources"]["limits"]["memory"] for pod in filter(is_ready, dns_pods(client))
    }
    assert "200Mi" in limits


def test_the_channel_is_followed(addon_sandbox):
    sandbox, cloud = addon_sandbox, CLOUDS["aws"]
    run_here(kops_cluster, definition=cloud.manifest(serviceClusterIPRange="100.72.0.0/16"), state_store=cloud.store)
    status(cloud, wait=True, wait_timeout=240)
    client = access().client
    assert client.get(resource_path("v1", "services", "kube-system", "kube-dns"))["spec"]["clusterIP"] == "100.72.0.10"
    assert client.get(resource_path("policy/v1", "poddisruptionbudgets", "kube-system", "kube-dns"))

    def publish(version, *names):
        metadata = {"namespace": "default", "labels": {"of": "extra"}}
        objects = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata | {"name": name}} for name in names]
        prune = {"kinds": [{"kind": "ConfigMap", "labelSelector": "of=extra"}]}
        entry = {"name": "extra", "manifest": "extra.yaml", "manifestHash": version, "needsRollingUpdate": "worker"}
        sandbox.write("addons/extra.yaml", "\n---\n".join(map(json.dumps, objects)))
        sandbox.write("addons/bootstrap-channel.yaml", json.dumps({"spec": {"addons": [entry | {"prune": prune}]}}))

    def installed():
        return [each["metadata"]["name"] for each in client.items(resource_path("v1", "configmaps"), labels="of=extra")]

    def outdated():
        return [each["group"] for each in status(cloud)["instances"] if each["needs_update"]]

    publish("1", "a", "b")
    eventually(lambda: summary(sandbox)["addons"] == {"extra": "installed"})
    assert installed() == ["a", "b"] and outdated() == []

    publish("2", "a", "b", "Not a name")
    (failure,) = eventually(lambda: status(cloud)["failures"])
    assert "kops-channels" in failure["name"] and "Not a name" in summary(sandbox)["addons"]["extra"]

    publish("3", "b", "c")
    status(cloud, wait=True)
    assert installed() == ["b", "c"] and outdated() == ["nodes"]
