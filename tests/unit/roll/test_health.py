"""Each way in which a cluster can be unhealthy is named."""

import socket

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._operations.builtin import status
from ansible_collections.kopsible.kops.plugins.module_utils._roll.health import failures
from ansible_collections.kopsible.kops.plugins.module_utils._roll.survey import Surveyor
from support.manifests import group
from support.memory_cluster import MemoryCluster, pod


def add_pod(priority, phase="Running"):
    def spoil(world):
        world.pods["p"] = pod("p", "nodes-1", "other", ready=False, priority=priority)
        world.pods["p"]["status"]["phase"] = phase

    return spoil


def add_condition(kind, state):
    return lambda world: world.nodes["nodes-1"]["status"]["conditions"].insert(0, {"type": kind, "status": state})


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda world: None, []),
        (lambda world: world.launch("nodes", "warm"), []),
        (lambda world: world.sizes.pop("nodes"), [("InstanceGroup", "nodes", "nodes")]),
        (lambda world: world.sizes.update(nodes=2), [("InstanceGroup", "nodes", "nodes")]),
        (lambda world: world.nodes.pop("nodes-1"), [("Machine", "nodes-1", "nodes")]),
        (add_condition("Ready", "Unknown"), [("Node", "nodes-1", "nodes")]),
        (add_condition("NetworkUnavailable", "True"), [("Node", "nodes-1", "nodes")]),
        (lambda world: world.pods.pop("kube-scheduler-control-a-0"), [("Node", "control-a-0", "control-a")]),
        (lambda world: world.pods.pop("etcd-manager-main-control-a-0"), [("Etcd", "main/a", "control-a")]),
        (add_pod(None), []),
        (add_pod("system-node-critical"), [("Pod", "other/p", "nodes")]),
        (add_pod("system-cluster-critical", "Pending"), [("Pod", "other/p", None)]),
        (add_pod("system-cluster-critical", "Succeeded"), []),
    ],
)
def test_failures(spoil, expected):
    world = MemoryCluster([group("nodes"), group("z", "Bastion")])
    spoil(world)
    found = failures(world.cluster, Surveyor(world, world.client).look())
    assert [(failure.kind, failure.name, failure.group) for failure in found] == expected


@pytest.mark.parametrize(("address", "count"), [("203.0.113.123", 1), ("192.0.2.1", 0)])
def test_the_placeholder_record_is_recognised(monkeypatch, address, count):
    monkeypatch.setattr(status, "getproxies", dict)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port: [(0, 0, 0, "", (address, 0))])
    assert len(status._dns_failures("https://api.example.com")) == count
