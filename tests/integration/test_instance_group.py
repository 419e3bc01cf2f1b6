"""kops_instance_group, and the drains before a group loses nodes."""

import pytest
import yaml
from support.day_two import HEALTHY, instance_group, planned, present, scaling_groups
from support.manifests import NAME, cluster, group
from support.playbooks import CHECKOUT, checked, refused, task

AUTOSCALED = {"clusterAutoscaler": {"enabled": True}}


def test_the_three_forms_agree_and_the_short_one_changes_only_what_it_names(sandbox, play):
    batch = group("batch", taints=["batch=true:NoSchedule"])
    _cluster, plan = play(present(cluster()), checked(instance_group("batch", spec=batch["spec"])))
    created, manifest, short, resized, whole = play(
        instance_group("batch", spec=batch["spec"], plan_digest=plan["plan_digest"]),
        task("kops_instance_group", cluster=NAME, definition=batch),
        instance_group("batch", min_size=1, machine_type="t3.medium"),
        instance_group("batch", max_size=4),
        task("kops_cluster", name=NAME),
    )
    assert ("create", "autoscaling-group", f"batch.{NAME}") in planned(created)
    assert planned(created) == planned(plan)
    assert not (manifest["changed"] or short["changed"] or whole["changed"])
    assert {kind for _action, kind, _name in planned(resized)} == {"spec", "autoscaling-group"}
    assert scaling_groups(sandbox)["batch"]["MaxSize"] == 4 and b"NoSchedule" in sandbox.read("instancegroup/batch")


def test_a_groups_subnets_follow_its_zones(sandbox, play):
    subnets = [
        {"name": f"{prefix}{zone}", "type": kind, "zone": f"us-east-1{zone}"}
        for zone in "ab"
        for prefix, kind in (("", "Private"), ("utility-", "Utility"))
    ]

    def in_zones(letters):
        return instance_group("batch", zones=[f"us-east-1{letter}" for letter in letters], apply=False)

    look = task("kops_instance_group_info", cluster=NAME, name="batch")
    _stored, *results = play(
        present(cluster(subnets=subnets), apply=False),
        *(step for letters in ("b", "ab", "ab", "a") for step in (in_zones(letters), look)),
    )
    assert [result["changed"] for result in results[::2]] == [True, True, False, True]
    found = [result["instance_groups"][0]["spec"]["subnets"] for result in results[1::2]]
    assert found == [["b"], ["b", "a"], ["b", "a"], ["a"]]


def test_other_pending_changes_stay_pending(sandbox, play):
    play(present(cluster(**AUTOSCALED)))
    sandbox.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName=f"nodes.{NAME}", MaxSize=9)
    _stored, added, rest = play(
        instance_group("batch", min_size=0, apply=False),
        instance_group("batch"),
        checked(task("kops_cluster", name=NAME)),
    )
    assert any("cluster-autoscaler" in name for _action, _kind, name in planned(added))
    assert planned(added, "skipped") == planned(rest) == {("update", "autoscaling-group", f"nodes.{NAME}")}

    play(present(cluster(**AUTOSCALED, kubelet={"anonymousAuth": False, "maxPods": 50}), apply=False))
    sandbox.writes()
    (tied,) = play(refused(instance_group("batch", max_size=7)))
    assert "kops_cluster first" in tied["msg"] and sandbox.writes() == []


def test_absent_with_only_a_groups_manifest_does_not_delete_the_cluster(sandbox, play):
    nodes = group("nodes")
    nodes["metadata"]["labels"] = {"kops.k8s.io/cluster": NAME}
    _stored, by_manifest, inline, whole = play(
        present(cluster(), apply=False),
        refused(present([nodes], state="absent")),
        refused(task("kops_cluster", name=NAME, instance_groups=[{"name": "nodes"}], state="absent")),
        present(cluster(), state="absent", apply=False),
    )
    assert [result["errors"][0]["path"] for result in (by_manifest, inline)] == ["state", "state"]
    assert whole["changed"] and sandbox.files() == []


def test_unsafe_and_wrong_requests_write_nothing(sandbox, play):
    play(present(cluster(groups=[group("nodes", size=2), group("batch")])))
    sandbox.writes()
    etcd, stored_only, unknown, mixed, whole, elsewhere, bare, no_api, absent, no_cluster = play(
        refused(instance_group("control-a", state="absent")),
        refused(instance_group("control-a", state="absent", apply=False)),
        refused(instance_group("other")),
        refused(instance_group("nodes", spec={"role": "Node"}, min_size=1)),
        refused(task("kops_instance_group", definition=cluster())),
        refused(instance_group("other", zones=["us-east-1a", "us-east-1b"])),
        refused(task("kops_cluster", name=NAME, instance_groups=[{"name": "other", "metadata": None}])),
        refused(instance_group("batch", state="absent")),
        instance_group("other", state="absent"),
        task("kops_instance_group", cluster="none.k8s.local", name="nodes", state="absent"),
    )
    assert "member of etcd" in etcd["msg"] and "member of etcd" in stored_only["msg"]
    assert [result["errors"][0]["path"] for result in (unknown, mixed, whole)] == ["name", "min_size", "definition"]
    assert "no subnet in us-east-1b" in elsewhere["msg"] and "InstanceGroup[other]" in bare["msg"]
    assert "does not answer" in no_api["msg"] and "cloud_only" in no_api["msg"]
    assert not (absent["changed"] or no_cluster["changed"]) and sandbox.writes() == []

    _stored, removed = play(
        instance_group("batch", state="absent", apply=False), task("kops_cluster", name=NAME, cloud_only=True)
    )
    assert [item["group"] for item in removed["drained"]] == ["batch"]
    assert set(scaling_groups(sandbox)) == {"control-a", "nodes"}


def workload(unavailable):
    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
    selector = {"matchLabels": {"app": "web"}}
    objects = [
        ("apps/v1", "Deployment", {"replicas": 2, "selector": selector, "template": pod}),
        ("policy/v1", "PodDisruptionBudget", {"maxUnavailable": unavailable, "selector": selector}),
    ]
    metadata = {"name": "web", "namespace": "default"}
    documents = [{"apiVersion": api, "kind": kind, "metadata": metadata, "spec": spec} for api, kind, spec in objects]
    return task("kops_manifest", cluster=NAME, definition=documents, wait=True)


def test_nodes_are_drained_first_and_a_failed_drain_loses_nothing(kube_sandbox, play):
    renamed = cluster(groups=[group("next", size=2)])
    *_ready, plan, blocked = play(
        present(cluster()),
        HEALTHY,
        workload(unavailable=0),
        checked(present(renamed, purge_instance_groups=True)),
        refused(present(renamed, purge_instance_groups=True, drain_timeout=10)),
    )
    assert ("create", "drain", "nodes") in planned(plan) and "default/web" in play.last.output
    assert "default/web" in blocked["msg"]
    assert len(scaling_groups(kube_sandbox)["nodes"]["Instances"]) == 1
    assert "instancegroup/nodes" in kube_sandbox.files()

    _budget, purged, shrunk, again, status = play(
        workload(unavailable=1),
        present(renamed, purge_instance_groups=True),
        instance_group("next", min_size=1, max_size=1),
        task("kops_cluster", name=NAME),
        HEALTHY,
    )
    assert purged["drained"] == plan["drained"] and len(shrunk["drained"]) == 1 and not again["changed"]
    assert sorted(instance["group"] for instance in status["instances"]) == ["control-a", "next"]
    assert not any(instance["cordoned"] for instance in status["instances"])
    events = [(event["event"], event["node"]) for event in kube_sandbox.control("events", cluster=NAME)]
    for ended in (*purged["drained"], *shrunk["drained"]):
        assert events.index(("cordoned", ended["id"])) < events.index(("left", ended["id"]))


@pytest.mark.parametrize("cloud", ["gce", "openstack"])
@pytest.mark.thorough
def test_the_other_clouds_drain_too(kube_sandbox, play, cloud):
    known = yaml.safe_load((CHECKOUT / "roles/sandbox/vars/main.yml").read_text())
    options, store = known["_sandbox_clusters"][cloud], f"{known['_sandbox_schemes'][cloud]}://kops-state"
    image = {"image": options["image"]} if "image" in options else {}
    *_ready, shrunk, removed, again = play(
        task("kops_cluster", name=NAME, **options | {"zones": options["zones"][:1]}),
        instance_group("batch", min_size=2, **image),
        HEALTHY,
        instance_group("batch", min_size=1, max_size=1),
        instance_group("batch", state="absent"),
        task("kops_cluster", name=NAME),
        module_defaults={"group/kopsible.kops.kops": {"state_store": store}},
    )
    assert len(shrunk["drained"]) == len(removed["drained"]) == 1 and not again["changed"]
    events = [event["event"] for event in kube_sandbox.control("events", cluster=NAME) if event["group"] == "batch"]
    assert events.count("cordoned") == 2 and events.index("cordoned") < events.index("left")
