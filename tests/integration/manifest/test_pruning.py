"""A set loses only what it applied."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import Client
from ansible_collections.kopsible.kops.plugins.module_utils._kube.errors import KubeError
from support.kube_objects import config_map, definition, namespace, secret, thing, widget, workload
from support.unsteady_api import unsteady_api


def deleted(result):
    return {(item["kind"], item["name"]) for item in result["objects"] if item["action"] == "delete"}


def test_leavers_are_pruned_and_copies_are_not(kube):
    name, service = kube.namespace, thing("v1", "Service", "web", spec={"ports": [{"port": 80}]})
    kube.apply(config_map("stays"), config_map("leaves"), service, set=name)
    original = kube.find(config_map("leaves"))
    copy = original | {"metadata": original["metadata"] | {"name": "copy"}}
    kube.apply(copy, config_map("stranger"))
    planned = kube.apply(config_map("stays"), set=name, check=True)
    assert kube.find(service)
    assert deleted(planned) == deleted(kube.apply(config_map("stays"), set=name))
    assert deleted(planned) == {("ConfigMap", "leaves"), ("Service", "web")}
    assert not kube.apply(config_map("stays"), set=name)["changed"]
    assert deleted(kube.apply(set=name, state="absent")) == {("ConfigMap", "stays")}
    assert kube.find(copy) and kube.find(config_map("stranger"))
    assert kube.info("ConfigMap", namespace="kube-system", name=f"kopsible-set-{name}")["resources"] == []


def test_empty_manifests_prune_nothing(kube):
    kube.apply(config_map("c"), set=kube.namespace)
    assert "state: absent" in kube.failure("# nothing\n", set=kube.namespace)
    assert kube.find(config_map("c"))


def test_an_object_moves_between_sets_only_by_force(kube):
    kube.apply(config_map("shared"), config_map("other"), set="first")
    assert "belongs to the set kube-system/first" in kube.failure(config_map("shared"), set="second")
    kube.apply(config_map("shared"), set="second", force_conflicts=True)
    assert not kube.apply(config_map("other"), set="first")["changed"]


def test_a_namespace_or_definition_stays_while_it_holds_strangers(kube):
    group, options = "kept.example.com", {"set": "kept", "namespace": "kept", "wait": True}
    kube.apply(namespace("kept"), definition(group), widget(group), workload("Deployment", "web"), **options)
    kube.apply(widget(group, "stranger"), namespace="kept")
    result = kube.apply(state="absent", **options)
    assert deleted(result) == {("Widget", "one"), ("Deployment", "web")}
    assert [item["reason"] for item in result["plan"]["kept"]] == [
        "deleting it would also delete Widget kept/stranger"
    ] * 2
    kube.apply(widget(group, "stranger"), namespace="kept", state="absent")
    result = kube.apply(state="absent", set="kept")
    assert deleted(result) == {("Namespace", "kept"), ("CustomResourceDefinition", f"widgets.{group}")}


def test_an_api_that_is_down_delays_only_the_pruning_of_its_own_kinds(kube, monkeypatch):
    name, group, send = kube.namespace, "down.example.com", Client.send
    kube.apply(definition(group))
    kube.apply(widget(group), config_map("old"), set=name)

    def down(client, method, path, *more, **named):
        if path.startswith(f"/apis/{group}/"):
            raise KubeError(path, "the server is currently unable to handle the request", status=503)
        return send(client, method, path, *more, **named)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "send", down)
        assert deleted(kube.apply(config_map("new"), set=name)) == {("ConfigMap", "old")}
        assert "Widget objects cannot be listed" in kube.failure(set=name, state="absent")
    assert deleted(kube.apply(config_map("new"), set=name)) == {("Widget", "one")}


def test_a_set_outlasts_the_loss_of_each_reply(kube):
    with unsteady_api(lost_reply=1):
        kube.apply(config_map("old"), set=kube.namespace)
        assert deleted(kube.apply(secret("new"), set=kube.namespace)) == {("ConfigMap", "old")}
        assert deleted(kube.apply(set=kube.namespace, state="absent")) == {("Secret", "new")}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes", range(5))
def test_the_run_after_a_kill_finds_every_member(kube, monkeypatch, writes):
    name, account = kube.namespace, thing("v1", "ServiceAccount", "last")
    service = thing("v1", "Service", "second", spec={"ports": [{"port": 80}]})
    kube.apply(config_map("old"), set=name)
    send, allowed = Client.send, iter(range(writes))

    def mortal(client, method, path, body=None, query=None, *more, **named):
        if method != "GET" and not (query or {}).get("dryRun") and next(allowed, None) is None:
            raise Killed
        return send(client, method, path, body, query, *more, **named)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Client, "send", mortal)
        kube.apply(secret("first"), service, set=name)
    kube.apply(account, set=name)
    assert [kube.find(item) for item in (config_map("old"), secret("first"), service)] == [None] * 3
