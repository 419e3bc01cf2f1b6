"""Drains, rolls and upgrades under faults, with a real Kubernetes, its add-ons and a workload with a budget."""

import functools

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from support.disturbed_life import THOROUGH, kill, recorded, succeed
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.rolls import access, deploy, marked_nodes, violations
from support.runs import KILLED, in_runs
from support.unsteady_api import unsteady_api

pytestmark = [
    pytest.mark.usefixtures("addon_sandbox", "short_waits"),
    pytest.mark.parametrize("cloud", CLOUDS if THOROUGH else ["aws"], indirect=True),
]

NOISE = {"throttle": 0.2, "lost_reply": 0.15}
OLD, NEW = "1.33.5", "1.34.3"
# Whose writes are counted, which of them, and after how many the run is killed.
KILLS = [("kubernetes", "/eviction", 1)]
if THOROUGH:
    KILLS += [(side, "", write) for side in ("kubernetes", "cloud") for write in range(1, 13)]


def bring_up(cloud, manifest):
    succeed(cloud.start("create", definition=manifest))
    succeed(cloud.start("status"))
    return access(state_store=cloud.store)


def settled_instances(cloud, client):
    """An instance that is detached would need an update."""
    status = succeed(cloud.start("status"))
    assert not status["needs_update"] and marked_nodes(client) == []
    return status["instances"]


@pytest.mark.parametrize(("side", "only", "write"), KILLS)
@pytest.mark.thorough
def test_a_group_is_removed_and_the_others_are_rolled(cloud, record_property, side, only, write):
    def disturb(step, **options):
        start = functools.partial(cloud.start, step, **options)
        control("faults", seed=write, **NOISE)
        with in_runs(unsteady_api, write, **NOISE, dies_at_write=write if side == "kubernetes" else 0, only=only):
            if side == "cloud":
                killed = kill(start, write, seed=write, **NOISE)
            else:
                result = start().result()
                killed = result == KILLED
                assert killed or not result.get("failed"), result["msg"]
        if only:
            assert killed and marked_nodes(client)
        if killed:
            record_property("fault run", "repeated")
            control("faults", seed=write, **NOISE)
            with in_runs(unsteady_api, write, **NOISE):
                succeed(start())
        control("faults")

    cluster = bring_up(cloud, cloud.manifest(groups={"nodes": 2, "more": 1}))
    client = cluster.client
    deploy(client, 3)
    with recorded(record_property):
        disturb("change", definition=cloud.manifest(changed=True, groups={"nodes": 2}), purge_instance_groups=True)
        assert set(access(state_store=cloud.store).fleet.groups()) == {"control-a", "nodes"}
    deploy(client, 2)
    with recorded(record_property):
        disturb("roll", cloud_only=False)
        assert sorted(each["group"] for each in settled_instances(cloud, client)) == ["control-a", "nodes", "nodes"]
        events = control("events", cluster=NAME)
        assert violations(events, {"nodes": 2 if cluster.fleet.surges else 1, "more": 0}, 0) == []
        # Each of the first four went once, and no other.
        assert sum(event["event"] == "left" for event in events) == 4


@pytest.mark.parametrize("write", range(16 if THOROUGH else 1))
def test_no_worker_gets_ahead_of_the_control_plane_in_an_upgrade_that_is_killed(cloud, record_property, write):
    """Each stage is killed after that many writes, or with 0 at its most delicate one."""
    cluster = bring_up(cloud, cloud.manifest(kubernetesVersion=OLD))
    apply = functools.partial(cloud.start, "change", definition=cloud.manifest(kubernetesVersion=NEW))
    roll = functools.partial(cloud.start, "roll", cloud_only=False)

    def next_worker():
        folder = access(state_store=cloud.store).home
        return yaml.safe_load(folder.read("igconfig/node/nodes/nodeupconfig.yaml"))["KubernetesVersion"]

    def has_new_control_plane():
        return ("control-a", f"v{NEW}") in joins()

    def joins():
        return [(each["group"], each["version"]) for each in control("events") if each["event"] == "joined"]

    for stage, delicate, before_effect in [
        (apply, "control-a/nodeupconfig", False),
        (functools.partial(roll, roles=["ControlPlane"]), " TerminateInstanceInAutoScalingGroup ", True),
        (apply, "nodes/nodeupconfig", False),
        (roll, " DetachInstances ", False),
    ]:
        with recorded(record_property):
            moment = {} if write else {"only": delicate, "hold_before_effect": before_effect}
            killed = kill(stage, write or 1, **moment)
            control("faults")
            assert killed or write or cloud is not CLOUDS["aws"]
            assert next_worker() == OLD or has_new_control_plane()
            if killed:
                record_property("fault run", "repeated")
                succeed(apply())  # the role starts from the top
                assert next_worker() == OLD or has_new_control_plane()
                if stage is not apply:
                    succeed(stage())

    assert {each["kubelet_version"] for each in settled_instances(cloud, cluster.client)} == {f"v{NEW}"}
    assert joins()[2:] == [("control-a", f"v{NEW}"), ("nodes", f"v{NEW}")]
