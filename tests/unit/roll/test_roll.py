"""The rolling update's promises, against a cluster in memory."""

import contextlib
import itertools
import random
import time
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import concurrency
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import SAFE_TO_EVICT
from ansible_collections.kopsible.kops.plugins.module_utils._roll import marks
from ansible_collections.kopsible.kops.plugins.module_utils._roll import roll as rolling
from ansible_collections.kopsible.kops.plugins.module_utils._roll.budget import Budget, budget_of
from ansible_collections.kopsible.kops.plugins.module_utils._roll.deadline import Window, clock_time, longest_grace
from ansible_collections.kopsible.kops.plugins.module_utils._roll.replacements import replacements
from ansible_collections.kopsible.kops.plugins.module_utils._roll.retire import DrainOptions, Retirer, retire
from ansible_collections.kopsible.kops.plugins.module_utils._roll.selection import Selection, find_work, postpone_all
from ansible_collections.kopsible.kops.plugins.module_utils._roll.skew import skew_problems
from ansible_collections.kopsible.kops.plugins.module_utils._roll.survey import Surveyor
from support.manifests import group
from support.memory_cluster import Killed, MemoryCluster, pod
from support.turns import Turns

EVERYTHING = Selection()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """The clocks move only when they are read, so that a busy machine causes no time-out."""
    for module in (rolling, concurrency):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count(1, 0.001).__next__))
    monkeypatch.setattr(rolling, "_LONGEST_PAUSE", 0.001)
    monkeypatch.setattr(concurrency, "pause", lambda seconds: time.sleep(0.001))


def plan(world, selection=EVERYTHING, cloud_only=False):
    surveyor = Surveyor(world, None if cloud_only else world.client)
    survey = surveyor.look()
    return surveyor, survey, find_work(world.cluster, world, survey, selection)


def roll(world, selection=EVERYTHING, cloud_only=False, drain_timeout=30, guard=lambda: None, **pace):
    surveyor, survey, work = plan(world, selection, cloud_only)
    retirer = Retirer(None if cloud_only else world.client, world, DrainOptions(drain_timeout), guard)
    pace = rolling.Pace(**{"health_timeout": 30, "control_plane_stable_time": 0} | pace)
    run = rolling.Roll(world.cluster, retirer, surveyor, pace, lambda each: world.versions[each.name], world.fill)
    run.run(work, survey)
    return [target.instance.id for target in run.replaced]


def assert_finished(world):
    assert world.violations == world.traces() == []
    assert not [each.id for each in world.instances.values() if each.outdated]
    assert {name: len(world.of(name)) for name in world.sizes} == world.sizes
    assert not plan(world)[2]


def workers(count, size, **settings):
    return [group(f"w{number}", size=size, rollingUpdate=settings) for number in range(count)]


def test_the_roles_go_in_order_and_each_node_leaves_its_balancers_before_its_pods():
    world = MemoryCluster([group("a"), group("b", "APIServer"), group("z", "Bastion")], control_planes=3)
    world.outdate()
    order = [name.rpartition("-")[0] for name in roll(world)]
    assert order == ["z", "control-a", "control-b", "control-c", "b", "a"]
    last = [action for action, subject in world.writes if subject in ("a-0", "work-a-0")]
    assert last == ["patch", "detach", "cordon", "deregister", "evict", "terminate"]
    assert_finished(world)


def test_the_only_api_server_stays_in_its_load_balancer():
    world = MemoryCluster()
    world.outdate("control-a")
    assert len(roll(world)) == 1
    assert world.done("deregister") == []


def test_all_groups_surge_together_after_one_good_replacement_but_drain_one_at_a_time():
    world = MemoryCluster(workers(4, 3), boot_looks=lambda: 8)
    world.outdate(*(f"w{number}" for number in range(4)))
    roll(world)
    assert [action for action, _subject in world.writes if action != "patch"][:5] == [*["detach"] * 4, "cordon"]
    assert (world.most_draining, world.most_booting >= 3) == (1, True)
    assert_finished(world)


@pytest.mark.parametrize(
    ("settings", "first"), [({"maxSurge": 2}, "detach"), ({"maxSurge": 0, "maxUnavailable": 2}, "terminate")]
)
def test_a_bad_template_costs_one_instance_and_its_correction_needs_no_special_run(settings, first):
    world = MemoryCluster(workers(3, 3, **settings))
    world.limits = dict.fromkeys(world.sizes, (2, settings.get("maxUnavailable", 0)))
    world.outdate("w0", "w1", "w2")
    world.flaws = dict.fromkeys(world.sizes, "no_join")
    with pytest.raises(KopsError, match=r"machine w0-\d+ of w0 has not joined"):
        roll(world, health_timeout=0.5)
    assert [action for action, _subject in world.writes if action in ("detach", "terminate")] == [first]
    assert not [node for node in world.nodes.values() if node["spec"].get("taints")]

    world.flaws = {}
    world.outdate("w0")
    roll(world)
    assert_finished(world)


@pytest.mark.parametrize(("flaw", "cause"), [("no_join", "has not joined"), ("unhealthy_etcd", "etcd member events/a")])
def test_a_bad_control_plane_node_protects_the_others_in_every_later_run(flaw, cause):
    world = MemoryCluster(control_planes=3)
    world.outdate()
    world.flaws["control-a"] = flaw
    for _run in range(2):
        with pytest.raises(KopsError, match=cause):
            roll(world, health_timeout=0.5, parallel_groups=3)
    assert world.done("cordon") == world.done("terminate") == ["control-a-0"]

    world.flaws = {}
    broken = world.outdate("control-a")
    assert roll(world)[:1] == broken
    assert_finished(world)


def test_a_control_plane_node_that_flaps_does_not_count_as_healthy():
    world = MemoryCluster(control_planes=3)
    world.outdate("control-a", "control-b")
    listed = world.groups

    def flapping():
        for instance in world.of("control-a"):
            if instance.id in world.nodes and not instance.outdated:
                world.nodes[instance.id]["status"]["conditions"][0]["status"] = str(world.looks % 4 < 2)
        return listed()

    world.groups = flapping
    with pytest.raises(KopsError, match="is not ready"):
        roll(world, health_timeout=0.5, control_plane_stable_time=60)
    assert world.done("terminate") == ["control-a-0"]


def test_a_failed_drain_stops_the_roll_names_pod_and_budget_and_gives_the_node_back():
    world = MemoryCluster(workers(2, 2))
    first, *_others = world.outdate("w0", "w1")
    world.protected = {f"work-{first}"}
    with pytest.raises(
        KopsError, match=rf"Pod default/work-{first} was not evicted \(disruption budget default/guard\)"
    ):
        roll(world, drain_timeout=0.1)
    assert world.done("terminate") == [] and world.done("cordon") == [first]
    assert world.traces() == [each.id for each in world.instances.values() if each.detached]

    world.protected = set()
    roll(world)
    assert_finished(world)


@pytest.mark.parametrize("heals", [True, False])
@pytest.mark.parametrize("force", [False, True], ids=["outdated", "forced-and-then-not"])
def test_a_kill_at_any_write_is_made_good_by_the_next_run(heals, force):
    def fresh():
        world = MemoryCluster([*workers(2, 2), group("z", "Bastion")], control_planes=3, boot_looks=lambda: 1)
        world.heals = world.surges = heals
        world.limits = dict.fromkeys(world.sizes, (1, int(not heals)))
        if not force:
            world.outdate()
        return world

    whole = fresh()
    roll(whole, Selection(force=force))
    assert {action for action, _subject in whole.writes} >= {"patch", "cordon", "deregister", "evict", "terminate"}
    for count in range(len(whole.writes)):
        world = fresh()
        world.dies_at = count
        with pytest.raises(Killed):
            roll(world, Selection(force=force))
        world.dies_at = None
        roll(world)
        assert_finished(world)


def test_a_fleet_that_does_not_heal_is_replenished_after_a_kill_at_its_last_termination():
    world = MemoryCluster()
    world.heals = False
    world.terminate(world.of("nodes")[0])
    assert roll(world) == [] and len(world.of("nodes")) == 1


@pytest.mark.parametrize("has_booted", [False, True])
def test_the_node_of_a_terminated_machine_does_not_vouch_for_its_namesake(has_booted):
    """A run was killed before it had deleted the node."""
    world = MemoryCluster(control_planes=3)
    world.reuses_names = True
    (instance,), (other,) = world.of("control-a"), world.outdate("control-b")
    node = world.nodes[instance.id]
    marks.mark(world.client, node, "its predecessor", {marks.CORDON})
    if has_booted:
        node["status"]["nodeInfo"]["bootID"] = "new"
        assert roll(world) == [other] and world.nodes[instance.id] is node
        assert_finished(world)
    else:
        with pytest.raises(KopsError, match=f"{instance.id} of control-a has not joined"):
            roll(world, health_timeout=0.1)
        assert world.done("terminate") == []


def test_the_pods_of_an_api_server_whose_node_was_deleted_do_not_hold_up_its_replacement():
    world = MemoryCluster()
    (old,) = world.outdate("control-a")
    del world.nodes[old], world.pods[f"work-{old}"]
    world.pods["orphan"] = pod("orphan", old, "kube-system", ready=False, priority="system-cluster-critical")
    assert roll(world, health_timeout=0.1) == [old]


def test_cleaning_up_leaves_what_a_person_did():
    world = MemoryCluster()
    (instance,) = world.of("nodes")
    node = world.nodes[instance.id]
    node["spec"] |= {"unschedulable": True, "taints": [{"key": "theirs", "effect": "NoSchedule"}]}
    node["metadata"]["labels"][marks.EXCLUSION_LABEL] = "true"
    before = repr(node)
    marks.mark(world.client, node, instance.id, {marks.TAINT, marks.CORDON, marks.EXCLUSION})
    assert marks.is_tainted(node)
    assert roll(world) == [] and repr(node) == before


def test_a_lost_lease_stops_every_write():
    world = MemoryCluster(workers(1, 2))
    world.outdate("w0")

    def guard():
        if world.done("cordon"):
            raise KopsError("lost")

    with pytest.raises(KopsError, match="lost"):
        roll(world, guard=guard)
    assert world.writes[-1][0] == "cordon"


def roll_with_kills(seed, monkeypatch):
    """Returns the cluster and its old instances."""
    chance = random.Random(seed)
    turns, groups, limits = Turns(chance, monkeypatch), [], {}
    for name in "abcd"[: chance.randint(1, 4)]:
        surge = chance.randint(0, 3)
        missing = chance.randint(0 if surge else 1, 2)
        groups.append(
            group(name, size=chance.randint(1, 5), rollingUpdate={"maxSurge": surge, "maxUnavailable": missing})
        )
        limits[name] = (surge + missing, missing)
    world = MemoryCluster(groups, boot_looks=lambda: chance.randint(1, 5))
    world.limits, world.parallel_groups = limits, chance.randint(1, 2)
    old = world.outdate()
    for world.dies_at in (chance.randint(0, 30), chance.randint(30, 60), None):
        with contextlib.suppress(Killed):
            roll(world, guard=turns.guard, parallel_groups=world.parallel_groups)
    return world, old


@pytest.mark.parametrize("seed", range(25))
def test_any_budgets_are_kept_across_kills(seed, monkeypatch):
    world, old = roll_with_kills(seed, monkeypatch)
    assert sorted(world.done("terminate")) == sorted(old)
    assert len(set(world.done("detach"))) == len(world.done("detach"))
    assert_finished(world)


@pytest.mark.parametrize("seed", [1, 11])
def test_a_seed_gives_the_same_writes_each_time(seed, monkeypatch):
    assert roll_with_kills(seed, monkeypatch)[0].writes == roll_with_kills(seed, monkeypatch)[0].writes


def test_max_nodes_stops_cleanly():
    world = MemoryCluster(workers(2, 2))
    world.outdate()
    assert len(plan(world, Selection(max_nodes=2))[2].postponed) == 3
    assert [len(roll(world, Selection(max_nodes=2))) + len(world.traces()) for _run in range(3)] == [2, 2, 1]
    assert_finished(world)


def test_a_deadline_finishes_only_what_was_started(monkeypatch):
    world = MemoryCluster(workers(2, 3))
    world.outdate("w0", "w1")
    monkeypatch.setattr(rolling.Roll, "is_late", property(lambda self: bool(world.done("terminate"))))
    assert sorted(roll(world)) == sorted([*world.done("detach"), world.done("cordon")[0]])
    assert len(world.done("terminate")) == 3 and world.traces() == []


def test_outdated_warm_instances_go_before_they_can_be_used():
    world = MemoryCluster()
    warm = world.launch("nodes", "warm")
    world.outdate("nodes")
    assert roll(world)[0] == warm
    assert_finished(world)


def test_a_group_that_others_drain_is_tainted_and_surged_once():
    world = MemoryCluster(workers(1, 3, drainAndTerminate=False))
    old = world.outdate("w0")
    assert roll(world) == [] and len(world.done("detach")) == 1
    assert all(marks.is_tainted(world.nodes[name]) for name in old)
    work = plan(world)[2]
    assert not work and len(work.held) == 3
    assert roll(world, Selection(instances=old[:1])) == old[:1]


def test_the_selection():
    world = MemoryCluster(workers(2, 1))
    world.outdate("control-a", "w0")
    world.nodes["w1-2"]["metadata"]["annotations"]["kops.k8s.io/needs-update"] = ""

    def chosen(**options):
        return [target.instance.group for target in plan(world, Selection(**options))[2].targets]

    assert chosen() == ["control-a", "w0", "w1"]
    assert chosen(roles=["Node"], excluded_groups=["w0"]) == chosen(groups=["w1"]) == ["w1"]
    assert chosen(excluded_roles=["Node"]) == ["control-a"]
    assert chosen(groups=[]) == chosen(instances=[]) == chosen(instances=["gone"]) == []
    assert "use control-a" in str(*Selection(groups=["controla"]).problems(world.cluster))


def test_cloud_only_asks_nothing_of_the_api():
    world = MemoryCluster(workers(1, 2))
    old = world.outdate()
    assert sorted(roll(world, cloud_only=True)) == sorted(old)
    assert {action for action, _subject in world.writes} == {"terminate"}


def test_no_worker_gets_ahead_of_the_control_plane():
    world = MemoryCluster()
    world.outdate()
    world.versions = dict.fromkeys(world.versions, "1.35.0")

    def problems(selection, cloud_only=False):
        _surveyor, survey, work = plan(world, selection, cloud_only)
        return skew_problems(world.cluster, survey, work.targets, lambda each: world.versions[each.name])

    only_workers = Selection(roles=["Node"])
    assert "would boot Kubernetes 1.35.0, but control-a-0 of control-a runs v1.34.3" in str(*problems(only_workers))
    assert problems(only_workers, cloud_only=True) and not problems(EVERYTHING)
    world.versions["control-a"] = "1.34.9"
    with pytest.raises(KopsError, match="stopped before the workers"):
        roll(world)
    assert world.done("terminate") == ["control-a-0"] and world.done("detach") == []


def test_a_cloud_that_lags_is_not_believed():
    world = MemoryCluster(workers(1, 2))
    world.outdate("w0")
    listed, history = world.groups, []

    def lagging():
        """Three looks behind, and a detached instance is missing at first."""
        history.append(listed())
        seen, older = history[max(-len(history), -4)], history[max(-len(history), -12)]
        hidden = {each.id for each in older["w0"].instances if not each.detached}
        shown = tuple(each for each in seen["w0"].instances if not (each.detached and each.id in hidden))
        return seen | {"w0": replace(seen["w0"], instances=shown)}

    world.groups = lagging
    roll(world)
    assert len(world.done("detach")) == 1 and len(world.done("terminate")) == 2
    assert world.violations == world.traces() == []


def test_retiring_shrinks_a_group_and_a_failure_gives_the_rest_back():
    world = MemoryCluster(workers(1, 3))
    world.reuses_names = True
    first, second, third = world.of("w0")
    world.protected = {f"work-{second.id}"}
    with pytest.raises(KopsError, match="default/guard") as caught:
        retire(world.client, world, [first, second, third], False, DrainOptions(0.1), lambda: None)
    assert caught.value.result["retired"] == world.done("delete") == [first.id]
    assert world.sizes["w0"] == 2 and world.traces() == []


@pytest.mark.parametrize(
    ("of_cluster", "of_group", "can_surge", "expected"),
    [
        ({}, {}, True, Budget(1, 0)),
        ({}, {}, False, Budget(0, 1)),
        ({"maxSurge": 0}, {}, True, Budget(0, 1)),
        ({"maxSurge": 3, "maxUnavailable": 2}, {"maxSurge": 0}, True, Budget(0, 2)),
        ({}, {"maxSurge": "25%", "maxUnavailable": "25%"}, True, Budget(3, 2)),
        ({}, {"maxSurge": "0%", "maxUnavailable": "1%"}, True, Budget(0, 1)),
    ],
)
def test_budgets_resolve_as_in_kops(of_cluster, of_group, can_surge, expected):
    cluster = MemoryCluster(workers(1, 1, **of_group), rollingUpdate=of_cluster).cluster
    assert budget_of(cluster, cluster.groups_by_name["w0"], 10, can_surge) == expected
    assert budget_of(cluster, cluster.groups_by_name["control-a"], 10, can_surge) == Budget(0, 1)


def add_critical_pod(world, can_run):
    """It is pending, without a node, unless `can_run` accepts the names of the nodes that take pods."""
    listed = world.groups

    def scheduling():
        with world.lock:
            groups = listed()
            world.pods.pop("add-on", None)
            if not can_run([name for name, node in world.nodes.items() if not node["spec"].get("unschedulable")]):
                world.pods["add-on"] = pod("add-on", None, "kube-system", priority="system-cluster-critical")
                world.pods["add-on"]["status"] = {"phase": "Pending"}
            return groups

    world.groups = scheduling


@pytest.mark.parametrize("surges", [True, False])
@pytest.mark.parametrize("outdated", [["w0"], ["w0", "control-a"]])
def test_workers_that_never_joined_are_replaced_although_coredns_is_pending(surges, outdated):
    world = MemoryCluster(workers(1, 3))
    world.surges = surges
    for instance in world.of("w0"):
        del world.nodes[instance.id], world.pods[f"work-{instance.id}"]
    add_critical_pod(world, lambda nodes: sum(name.startswith("w0") for name in nodes) >= 2)
    old = world.outdate(*outdated)
    assert sorted(roll(world, health_timeout=0.5)) == sorted(old)
    assert_finished(world)


@pytest.mark.parametrize("name", ["control-a", "nodes"])
def test_a_killed_roll_resumes_although_pods_wait_for_the_node_that_it_cordoned(name):
    world = MemoryCluster()
    world.surges = False
    add_critical_pod(world, lambda nodes: any(node.startswith(name) for node in nodes))
    (old,) = world.outdate(name)
    marks.mark(world.client, world.nodes[old], old, {marks.CORDON})
    assert roll(world, health_timeout=0.5) == [old]
    assert world.traces() == []


@pytest.mark.parametrize("surges", [True, False])
def test_workers_that_never_joined_are_replaced_although_the_addon_installer_waits_for_two_of_them(surges):
    world = MemoryCluster(workers(1, 3))
    world.surges, listed, (host,) = surges, world.groups, world.of("control-a")
    for instance in world.of("w0"):
        del world.nodes[instance.id], world.pods[f"work-{instance.id}"]

    def installing():
        with world.lock:
            groups, name = listed(), f"kops-channels-{host.id}"
            ready = sum(node.startswith("w0") for node in world.nodes) >= 2
            world.pods[name] = pod(name, host.id, "kube-system", ready, priority="system-node-critical")
            return groups

    world.groups = installing
    old = world.outdate("w0")
    assert sorted(roll(world, health_timeout=0.5)) == sorted(old)
    assert_finished(world)


def test_a_pending_critical_pod_still_protects_healthy_nodes():
    world = MemoryCluster(control_planes=3)
    add_critical_pod(world, lambda nodes: False)
    world.outdate()
    with pytest.raises(KopsError, match="add-on is pending"):
        roll(world, health_timeout=0.1)
    assert world.writes == []


@pytest.mark.parametrize("owner", [{}, {"annotations": {SAFE_TO_EVICT: "false"}}, {"ownerReferences": [{"kind": "X"}]}])
def test_a_pod_without_a_controller_that_appears_midway_stops_the_roll_and_stays(owner):
    world = MemoryCluster(workers(1, 2))
    old = world.outdate("w0")

    def start_pod():
        if world.done("terminate"):
            (node,) = set(old) - set(world.done("terminate"))
            world.pods["late"] = pod("late", node, **owner)

    with pytest.raises(KopsError, match=r"(?s)Pod default/late on w0-.*unmanaged-pod-evicted"):
        roll(world, guard=start_pod)
    assert len(world.done("terminate")) == len(world.done("evict")) == 1
    assert not [node for node in world.nodes.values() if node["spec"].get("unschedulable")]


def step(world, queue, **pace):
    """Replaces the first of the queue as the role's gates do, and returns its replacement."""
    selection = Selection(instances=queue[:1], boot_ahead=queue[1:])
    _surveyor, first, work = plan(world, selection)
    assert roll(world, selection, **pace) == queue[:1]
    return replacements(work.targets, queue, first, plan(world)[1])[queue[0]]


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize(("surge", "missing"), [(1, 0), (2, 0), (1, 1), (0, 1)])
def test_each_step_names_a_new_ready_node_and_leaves_no_mark(surge, missing, forced):
    world = MemoryCluster(workers(2, 3, maxSurge=surge, maxUnavailable=missing), boot_looks=lambda: 30)
    world.limits = dict.fromkeys(world.sizes, (surge + missing, missing))
    queue, named = list(world.instances) if forced else world.outdate(), []
    for position in range(len(queue)):
        named.append(step(world, queue[position:])["node"])
        assert named[-1] in world.nodes and not any(map(marks.note_of, world.nodes.values()))
    assert sorted(named) == sorted(world.instances) and world.done("terminate") == queue
    assert_finished(world)


def test_replacements_boot_while_the_gates_run():
    world = MemoryCluster(workers(2, 3), boot_looks=lambda: 200)
    step(world, world.outdate("w0", "w1"))
    assert sorted(world.instances[name].group for name in world.booting) == ["w0", "w1"]
    roll(world)
    assert_finished(world)


def test_a_step_waits_until_its_control_plane_node_is_stable():
    world = MemoryCluster(control_planes=3)
    new = step(world, world.outdate(), control_plane_stable_time=0.2)
    assert world.looks - int(world.nodes[new["node"]]["metadata"]["creationTimestamp"]) > 20


def test_a_replacement_that_was_never_launched_is_not_named():
    world = MemoryCluster(workers(1, 3))
    world.heals, old = False, world.of("w0")[0]
    _surveyor, first, work = plan(world, Selection(instances=[old.id]))
    world.terminate(old)
    assert replacements(work.targets, [old.id], first, plan(world)[1]) == {}


def test_a_fault_that_shows_while_the_first_replacement_soaks_costs_one_node():
    world = MemoryCluster(workers(2, 3, maxSurge=2))
    world.limits = dict.fromkeys(world.sizes, (2, 0))
    old, listed = world.outdate("w0", "w1"), world.groups

    def failing_late():
        new = [node for name, node in world.nodes.items() if name.startswith("w") and name not in old]
        if world.looks > 40:
            new[0]["status"]["conditions"][0]["status"] = "False"
        return listed()

    world.groups = failing_late
    with pytest.raises(KopsError, match="is not ready"):
        roll(world, soak_time=0.5, health_timeout=0.3)
    assert len(world.done("terminate")) == 1


def test_each_group_soaks_once_and_for_longer_than_the_health_timeout():
    world = MemoryCluster(workers(2, 3))
    world.outdate("w0", "w1")
    terminate, ends = world.terminate, []

    def timed(instance, replace=True):
        ends.append((instance.group, rolling.time.monotonic()))
        terminate(instance, replace)

    world.terminate = timed
    roll(world, soak_time=1, health_timeout=0.5)
    soaked = [group for (group, at), (_next, then) in itertools.pairwise(ends) if then - at >= 1]
    assert sorted(soaked) == ["w0", "w1"]
    assert_finished(world)


@pytest.mark.parametrize(("seconds", "drains"), [(50, 0), (150, 1), (450, 4), (2000, 7)])
def test_no_drain_runs_past_the_deadline(seconds, drains, monkeypatch):
    world = MemoryCluster(workers(2, 3))
    world.outdate()
    monkeypatch.setattr(rolling.time, "monotonic", lambda: 100 * len(world.done("terminate")))
    assert len(roll(world, window=Window(seconds, drain_time=60))) == drains
    assert world.violations == world.traces() == []


def test_a_drain_that_was_slower_than_expected_spares_even_detached_instances(monkeypatch):
    world = MemoryCluster(workers(2, 3))
    world.outdate("w0", "w1")
    monkeypatch.setattr(rolling.time, "monotonic", lambda: 100 * len(world.done("terminate")))
    assert len(roll(world, window=Window(150, drain_time=1))) == 1
    assert not any(map(marks.note_of, world.nodes.values()))


def test_a_roll_that_is_too_late_gives_back_a_half_drained_node():
    world = MemoryCluster()
    (old,) = world.outdate("nodes")
    marks.mark(world.client, world.nodes[old], old, {marks.CORDON})
    world.pods[f"work-{old}"]["spec"]["terminationGracePeriodSeconds"] = 600
    assert longest_grace(world.client, {old}) == 600
    _surveyor, survey, work = plan(world)
    late = postpone_all(work, survey)
    assert (late.targets, late.postponed, late.leftovers) == ([], work.targets, [world.nodes[old]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5:30Z", "2030-02-01T05:30+00:00"),
        ("21:00+00:00", "2030-01-31T21:00+00:00"),
        ("2030-03-01 05:30:10+01:00", "2030-03-01T04:30:10+00:00"),
        *((text, None) for text in ("", "1320", "25:00", "2030-01-31", "2030-13-01T05:30", "soon")),
    ],
)
def test_a_deadline_is_the_nearest_such_time(text, expected):
    now = datetime.fromisoformat("2030-01-31T22:00+00:00")
    assert clock_time(text, now) == (expected and datetime.fromisoformat(expected))
