"""An applied plan leaves an empty plan, from one random spec to the next, and a delete then leaves nothing."""

import random

import pytest
from support.disturbed_life import THOROUGH, succeed


def random_manifest(cloud, chance):
    """Only in what a running cluster can change without a drain."""

    def some(**choices):
        return {name: chance.choice(values) for name, values in choices.items() if chance.random() < 0.6}

    def group(name):
        return cloud.builders.group(
            name,
            **some(
                rootVolumeSize=[20, 64],
                nodeLabels=[{"a": "y"}, {"a": "1e3", "b": "012"}],
                taints=[["dedicated=x:NoSchedule"]],
                cloudLabels=[{"team": "a"}, {"team": "b", "tier": "c"}],
                kubelet=[{"maxPods": 30}, {"evictionHard": "memory.available<1Gi"}],
            ),
        )

    ranges = [["192.0.2.0/24"], ["192.0.2.7/32", "198.51.100.0/24"], ["0.0.0.0/0", "::/0"]]
    spec = some(
        sshAccess=ranges,
        kubernetesApiAccess=ranges,
        nodePortAccess=ranges,
        cloudLabels=[{"owner": "a"}, {"site": "b"}],
        metricsServer=[{"enabled": True, "insecure": True}, {"enabled": False}],
        nodeProblemDetector=[{"enabled": True}],
        kubeDNS=[{"nodeLocalDNS": {"enabled": True}}],
        hooks=[[{"name": "note.service", "manifest": "ExecStart=/bin/echo $(x) größe"}]],
    )
    return cloud.builders.cluster(groups=[group("nodes"), group("more")], **cloud.options | spec)


@pytest.mark.parametrize("seed", range(20 if THOROUGH else 1))
def test_an_applied_plan_leaves_an_empty_plan(cloud, sandbox, seed):
    chance, snapshots = random.Random(f"{seed} {cloud.store}"), cloud.snapshots(cloud.store)
    empty = snapshots.take(snapshots.files())
    for _round in range(2):
        manifest = random_manifest(cloud, chance)
        succeed(cloud.start("change", definition=manifest))
        sandbox.writes()
        assert succeed(cloud.start("change", definition=manifest))["plan"]["changes"] == []
        assert sandbox.writes() == []
    succeed(cloud.start("delete"))
    assert snapshots.take(snapshots.files()) == empty
