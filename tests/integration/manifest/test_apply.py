"""Applying, waiting and deleting, against a real API server."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.kube_objects import (
    config_map,
    definition,
    job,
    namespace,
    of_each_kind,
    pod_template,
    secret,
    thing,
    widget,
    workload,
)
from support.manifests import NAME
from support.playbooks import checked, task
from support.sandbox import eventually


def actions(result):
    return [item["action"] for item in result["objects"]]


def uids(result):
    return [item["uid"] for item in result["objects"]]


def test_each_kind_is_created_kept_changed_in_place_and_deleted(kube, play):
    def step(version, **options):
        objects = [*of_each_kind("life", version), namespace("life")]
        return task("kops_manifest", cluster=NAME, namespace="life", definition=objects, wait=True, **options)

    gone = step(2, state="absent")
    steps = [checked(step(1)), step(1), step(1), checked(step(2)), step(2), step(2), checked(gone), gone, gone]
    will_create, created, same, will_change, changed, same_again, will_delete, deleted, still_gone = play(*steps)
    assert actions(will_create) == actions(created) == ["create"] * 15
    assert actions(will_change) == actions(changed) == ["update"] * 14 + ["none"]
    assert actions(will_delete) == actions(deleted) == ["delete"] * 15
    assert not (same["changed"] or same_again["changed"] or still_gone["changed"])
    assert all(uids(created)) and uids(created) == uids(changed)
    assert will_change["plan"] == changed["plan"]
    assert kube.find(namespace("life")) is None and kube.find(definition("life.example.com")) is None
    assert "planted" not in play.last.output


def test_what_means_the_same_is_not_written(kube):
    def limited(cpu):
        return workload("Deployment", "web", resources={"limits": {"cpu": cpu}})

    kube.apply(limited("1000m"), secret("s", a="1"), wait=True)
    before = [kube.find(item)["metadata"]["resourceVersion"] for item in (limited(1), secret("s"))]
    assert not kube.apply(limited(1), thing("v1", "Secret", "s", data={"a": "MQ=="}))["changed"]
    assert before == [kube.find(item)["metadata"]["resourceVersion"] for item in (limited(1), secret("s"))]


def test_any_character_arrives_although_the_server_reads_a_patch_as_yaml(kube):
    item = config_map(
        "c", text="".join(map(chr, [*range(0x100), 0x2028, 0x2029, 0xFEFF, 0xFFFF, 0x1F600])) + " \\ud83d"
    )
    kube.apply(item)
    assert kube.find(item)["data"] == item["data"] and not kube.apply(item)["changed"]


def test_a_key_that_leaves_string_data_is_removed(kube):
    kube.apply(secret("s", a="1", b="2"))
    assert kube.apply(secret("s", a="1"))["changed"]
    assert kube.find(secret("s"))["data"] == {"a": "MQ=="}


def test_an_exported_object_can_be_applied(kube):
    kube.apply(config_map("c", a="1"))
    exported = kube.find(config_map("c"))
    kube.apply(config_map("c"), state="absent")
    assert actions(kube.apply(exported)) == ["create"]


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (thing("v1", "ConfigMap", "x", datta={}), "datta"),
        (thing("apps/v1", "Deploymnet", "x"), "no kind Deploymnet"),
        (thing("policy/v1beta1", "PodDisruptionBudget", "x"), "but in policy/v1"),
        (thing("v1", "Service", "x", spec={"ports": [{"port": 70000}]}), "spec.ports[0].port"),
        ("a: [", "line 2"),
    ],
)
def test_one_wrong_object_stops_all_writes(kube, wrong, named):
    assert named in kube.failure(config_map("good"), wrong)
    assert kube.find(config_map("good")) is None


def test_an_object_is_a_duplicate_also_by_the_default_namespace(kube):
    assert "is also in definition[0]" in kube.failure(config_map("c"), config_map("c", kube.namespace))


def stateful(service):
    item = workload("StatefulSet", "db", f"app:{service}")
    return item | {"spec": item["spec"] | {"serviceName": service}}


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        (job("j"), job("j", "app:2"), "spec.template.spec.containers[0].image"),
        (stateful("a"), stateful("b"), "spec.serviceName"),
        (secret("s", a="1") | {"immutable": True}, secret("s", a="2") | {"immutable": True}, "data.a"),
        (
            thing("v1", "Service", "s", spec={"type": "NodePort", "ports": [{"port": 1, "nodePort": 30001}]}),
            thing(
                "v1",
                "Service",
                "s",
                spec={"type": "NodePort", "clusterIP": "100.64.0.77", "ports": [{"port": 1, "nodePort": 30001}]},
            ),
            "spec.clusterIPs[0]",
        ),
    ],
)
def test_an_immutable_field_is_named_and_only_recreate_replaces(kube, old, new, field):
    created = kube.apply(old)
    assert f": {field} is immutable" in kube.failure(new)
    assert actions(kube.apply(new, recreate=True, check=True)) == ["recreate"]
    assert [kube.find(old)["metadata"]["uid"]] == uids(created)
    assert uids(kube.apply(new, recreate=True)) != uids(created)
    assert not kube.apply(new, recreate=True)["changed"]


def test_recreate_deletes_nothing_for_an_invalid_successor(kube):
    created = kube.apply(job("j"))
    assert "containerPort" in kube.failure(job("j", ports=[{"containerPort": 70000}]), recreate=True)
    assert [kube.find(job("j"))["metadata"]["uid"]] == uids(created)


def test_a_conflict_names_field_and_manager(kube):
    kube.apply(config_map("c", a="theirs"), field_manager="other")
    assert 'data.a: conflict with "other"' in kube.failure(config_map("c", a="ours"))
    assert kube.apply(config_map("c", a="ours"), force_conflicts=True)["changed"]


def test_a_custom_resource_may_use_a_field_that_the_task_adds(kube):
    group = "grows.example.com"
    kube.apply(widget(group), definition(group))
    grown = (widget(group, size=1, weight=2), definition(group, "weight"))
    assert actions(kube.apply(*grown, check=True)) == actions(kube.apply(*grown)) == ["update", "update"]
    assert kube.find(grown[0])["spec"]["weight"] == 2


def test_a_pod_may_need_what_the_task_brings(kube):
    def enforcing(level):
        labels = {"pod-security.kubernetes.io/enforce": level}
        return namespace(kube.namespace) | {"metadata": {"name": kube.namespace, "labels": labels}}

    kube.apply(enforcing("restricted"))
    pod = thing("v1", "Pod", "p", spec=pod_template("p")["spec"] | {"serviceAccountName": "robot"})
    result = kube.apply(pod, thing("v1", "ServiceAccount", "robot"), enforcing("baseline"), wait=True)
    assert actions(result) == ["create", "create", "update"]


def test_a_kind_is_awaited_for_a_bounded_time(kube):
    group = "late.example.com"
    result = kube.attempt(widget(group), config_map("first"), retry_timeout=0.3)
    assert "Widget one: the server has no kind Widget" in result["msg"]
    assert result["changed"] and [item["kind"] for item in result["plan"]["skipped"]] == ["Widget"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(kube.apply, widget(group), config_map("second"))
        eventually(lambda: kube.find(config_map("second")))
        kube.apply(definition(group))
        assert actions(waiting.result()) == ["create", "create"]


def test_a_webhook_is_awaited_for_a_bounded_time(kube):
    hook = {
        "name": "absent.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": kube.namespace, "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}],
    }
    hooks = thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "absent", webhooks=[hook])
    kube.apply(hooks)
    eventually(lambda: kube.apply(secret("s"), check=True).get("warnings"))
    assert "failed calling webhook" in kube.failure(secret("s"), retry_timeout=0.3)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(kube.apply, secret("s"), config_map("sign"))
        eventually(lambda: kube.find(config_map("sign")))
        kube.apply(hooks, state="absent")
        assert actions(waiting.result()) == ["create", "create"]


def test_a_time_out_says_which_object_is_not_ready_and_why(kube):
    stuck = workload("Deployment", "stuck")
    stuck["spec"]["template"]["spec"]["nodeSelector"] = {"no": "such-node"}
    kube.apply(stuck)
    eventually(lambda: "Unschedulable" in str(kube.info("Pod")["not_ready"]))
    eventually(lambda: kube.find(stuck)["status"].get("updatedReplicas"))
    result = kube.attempt(stuck, config_map("fine"), wait=True, wait_timeout=1)
    (culprit,) = result["not_ready"]
    assert result["changed"] and f"Deployment {kube.namespace}/stuck: 0 of 1 pods are available" in result["msg"]
    assert "Unschedulable" in culprit["reason"]


def test_a_finalizer_holds_up_what_comes_earlier_in_the_order(kube):
    group = "held.example.com"
    held = widget(group) | {"metadata": {"name": "one", "finalizers": ["example.com/hold"]}}
    objects = (workload("Deployment", "operator"), held, definition(group))
    kube.apply(*objects)
    assert "example.com/hold" in kube.failure(*objects, state="absent", wait_timeout=0.3)
    assert "deletionTimestamp" not in kube.find(objects[0])["metadata"]


def test_secret_values_show_only_on_request(kube):
    def copied(word):
        item = secret("s", word=word)
        notes = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(item)}
        return item | {"metadata": {"name": "s", "annotations": notes}}

    results = [
        kube.apply(copied("planted-1")),
        kube.apply(copied("planted-2")),
        kube.info("Secret"),
        kube.attempt(secret("bad", **{".dockerconfigjson": "planted-3"}) | {"type": "kubernetes.io/dockerconfigjson"}),
        kube.attempt(thing("v1", "Secret", "bad", data={"word": "planted-4"})),
        kube.apply(secret("s")),
    ]
    assert "data.word (changed)" in results[1]["diff"][0]["after"]
    assert "planted" not in str(results) and base64.b64encode(b"plante").decode() not in str(results)
    kube.apply(secret("s", word="1"))
    assert kube.info("Secret", show_secrets=True)["resources"][0]["data"] == {"word": "MQ=="}


def test_info_selects_and_tells_a_missing_kind_from_a_misspelt_one(kube):
    kube.apply(config_map("a"), config_map("b") | {"metadata": {"name": "b", "labels": {"pick": "me"}}})
    (picked,) = kube.info("ConfigMap", label_selectors=["pick=me"], namespace=None)["resources"]
    assert (picked["kind"], picked["metadata"]["name"]) == ("ConfigMap", "b")
    assert kube.info("Widget", api_version="none.example.com/v1")["resources"] == []
    assert "apps/v1" in kube.info("Deployment")["msg"]
