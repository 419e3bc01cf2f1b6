"""Which pods a drain moves and waits for."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import concurrency
from ansible_collections.kopsible.kops.plugins.module_utils._kube.drain import Drain, DrainFailed
from support.memory_cluster import MemoryCluster, pod

NODE = "nodes-1"


def owned(name, kind, node=NODE):
    return pod(name, node, ownerReferences=[{"kind": kind, "controller": True}])


@pytest.fixture
def world():
    world = MemoryCluster()
    world.pods = {}
    return world


def test_pods_that_belong_to_the_node_stay(world):
    world.pods = {"agent": owned("agent", "DaemonSet"), "bare": pod("bare", NODE), "done": owned("done", "Job")}
    world.pods["done"]["status"]["phase"] = "Succeeded"
    Drain(world.client, NODE, lambda: None, may_lose=lambda pod: True).run(30)
    assert world.done("evict") == ["bare"]


def test_a_stopping_pod_is_awaited_unless_its_node_is_dead(world):
    world.pods = {"slow": pod("slow", NODE, deletionTimestamp="now")}
    with pytest.raises(DrainFailed, match="default/slow is still stopping"):
        Drain(world.client, NODE, lambda: None, may_lose=lambda pod: True).run(0)
    world.nodes[NODE]["status"]["conditions"][0]["status"] = "Unknown"
    Drain(world.client, NODE, lambda: None, may_lose=lambda pod: True).run(0)


def test_a_late_pod_is_evicted_but_one_that_always_returns_is_not_chased(world):
    def come_back():
        name = f"pinned-{len(world.writes) + 1}"
        world.pods[name] = pod(name, NODE)

    world.pods = {"pinned-0": pod("pinned-0", NODE)}
    Drain(world.client, NODE, come_back, may_lose=lambda pod: True).run(30)
    assert world.done("evict") == ["pinned-0", "pinned-1"]


@pytest.mark.parametrize(
    ("volume", "ready", "waits"),
    [("persistentVolumeClaim", "True", True), ("emptyDir", "True", False), ("persistentVolumeClaim", "Unknown", False)],
)
def test_a_drain_lasts_until_the_node_has_released_the_claimed_volumes(world, monkeypatch, volume, ready, waits):
    world.pods = {"store": pod("store", NODE)}
    world.pods["store"]["spec"]["volumes"] = [{"name": "data", volume: {}}]
    status = world.nodes[NODE]["status"]
    status["volumesInUse"], status["conditions"][0]["status"] = ["a", "b", "c"], ready
    monkeypatch.setattr(concurrency, "pause", lambda seconds: status["volumesInUse"].pop())
    Drain(world.client, NODE, lambda: None, may_lose=lambda pod: True).run(30)
    assert (status["volumesInUse"] == []) == waits


def test_settling_ends_when_the_successor_is_ready(world, monkeypatch):
    world.pods = {"web": owned("web", "ReplicaSet")}
    drain = Drain(world.client, NODE, lambda: None, may_lose=lambda pod: True)
    drain.run(30)
    states = [owned("next", "ReplicaSet", "elsewhere"), pod("next", "elsewhere", ready=False)]
    monkeypatch.setattr(concurrency, "pause", lambda seconds: world.pods.update(next=states.pop()))
    drain.settle(30)
    assert states == []
