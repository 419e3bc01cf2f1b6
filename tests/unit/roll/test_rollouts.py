import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._roll.health import failures
from ansible_collections.kopsible.kops.plugins.module_utils._roll.survey import Surveyor
from support.memory_cluster import MemoryCluster, pod

TAKEN = "0/2 nodes are available: 1 node(s) didn't match pod anti-affinity rules."


def replica(deployment, revision, node, ready=True):
    owner = {"kind": "ReplicaSet", "name": f"{deployment}-{revision}", "controller": True}
    labels, name = {"pod-template-hash": revision}, f"{deployment}-{revision}-{node}"
    return pod(name, node, "kube-system", ready, labels, "system-cluster-critical", ownerReferences=[owner])


@pytest.mark.parametrize(
    ("other", "revision", "ready", "said", "is_failure"),
    [
        ("operator", "old", True, TAKEN, False),
        ("operator", "old", True, "1 node(s) didn't have free ports for the requested pod ports.", False),
        ("operator", "old", True, "2 Insufficient memory.", True),
        ("operator", "old", False, TAKEN, True),
        ("operator", "new", True, TAKEN, True),
        ("stranger", "old", True, TAKEN, True),
    ],
)
def test_a_pending_pod_is_excused_only_while_its_predecessor_serves(other, revision, ready, said, is_failure):
    world = MemoryCluster()
    waiting = replica("operator", "new", None)
    waiting["status"] = {"phase": "Pending", "conditions": [{"type": "PodScheduled", "message": said}]}
    for each in (waiting, replica(other, revision, world.of("control-a")[0].id, ready)):
        world.pods[each["metadata"]["name"]] = each
    found = failures(world.cluster, Surveyor(world, world.client).look())
    assert any(failure.is_pod_without_node for failure in found) == is_failure
