"""kops_upgrade_info, and the same blockers as the risks of an upgrade's plan."""

import json

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import Client
from ansible_collections.kopsible.kops.plugins.module_utils._operations.access import open_access
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.module_utils._operations.workspace import Workspace
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_fleet_info,
    kops_manifest,
    kops_status_info,
    kops_upgrade_info,
)
from support import gce, openstack
from support.fleet import converge
from support.kube_objects import thing, workload
from support.manifests import IMAGE, NAME, cluster, group
from support.runs import run_here

UBUNTU = IMAGE.replace("amd64-server-20260101", "{}-server-{}")
CHANNEL = {
    "images": [
        {"name": UBUNTU.format(processor, date), "providerID": "aws", "architectureID": processor}
        | {"kubernetesVersion": versions}
        for versions, date in (("<1.35.0", 20260101), (">=1.35.0", 20260505))
        for processor in ("amd64", "arm64")
    ],
    "kubernetesVersions": [
        {"range": ">=1.35.0", "recommendedVersion": "1.35.5"},
        {"range": ">=1.34.0", "recommendedVersion": "1.34.10"},
        {"range": ">=1.33.0", "recommendedVersion": "1.33.12"},
    ],
    "kopsVersions": [{"range": ">=1.36.0-alpha.1", "recommendedVersion": "1.36.4"}],
}


def advice(**options):
    result = run_here(kops_upgrade_info, **options)
    assert not result.get("failed"), result["msg"]
    return result["clusters"]


def named(entries):
    return [(entry["name"], entry["resource"]) for entry in entries]


def test_the_channel_decides_the_versions_and_images(sandbox, tmp_path):
    file = tmp_path / "channel.yaml"
    file.write_text(yaml.safe_dump({"spec": CHANNEL}))
    groups = [
        group("arm", image=UBUNTU.format("arm64", 20250101), machineType="t4g.medium"),
        group("ahead", image=UBUNTU.format("amd64", 20270101)),
        group("own", image="ami-0123456789abcdef0"),
    ]
    for label, version in {"a": "1.34.9", "b": "1.35.2", "c": "1.35.7", "d": "1.36.0"}.items():
        converge(cluster(f"{label}.k8s.local", groups, kubernetesVersion=version, channel=file.as_uri()), apply=False)
    converge(cluster("lost.k8s.local", channel=f"{file.as_uri()}.gone"), apply=False)
    sandbox.write("kops-version.txt", b"1.36.1", "d.k8s.local")
    sandbox.writes()

    result = run_here(kops_upgrade_info, cloud_only=True)
    assert [(each["latest_patch"], each["next_version"], each["target_version"]) for each in result["clusters"]] == [
        ("1.34.10", "1.35.5", "1.35.5"),
        ("1.35.5", None, "1.35.5"),
        ("1.35.7", None, None),
        ("1.36.0", None, None),
    ]
    assert {name: image["recommended"] for name, image in result["clusters"][0]["images"].items()} == {
        "arm": UBUNTU.format("arm64", 20260505),
        "control-a": UBUNTU.format("amd64", 20260505),
    }
    assert [each["newer_kops_version"] for each in result["clusters"]] == [None, None, None, "1.36.4"]
    assert [each["name"] for each in result["unreadable"]] == ["lost.k8s.local"] and sandbox.writes() == []

    (patch,) = advice(name="a.k8s.local", kubernetes_version="v1.34.10")
    (without,) = advice(name="a.k8s.local", channel="none")
    assert (list(patch["images"]), without["latest_patch"], without["target_version"]) == (["arm"], "1.34.9", None)
    for option, value in {"name": "typo.k8s.local", "kubernetes_version": "1.3", "api_server": "127.0.0.1"}.items():
        assert run_here(kops_upgrade_info, **{option: value})["errors"][0]["path"] == option


@pytest.mark.thorough
def test_blockers_are_the_risks_of_the_upgrade(kube_sandbox, monkeypatch):
    def at(version, **spec):
        gates = {"featureGates": {"NodeSwap": "false", "SidecarContainers": "true"}}
        groups = [group("nodes", kubelet=gates)]
        return cluster(kubernetesVersion=version, groups=groups, kubelet={"registerSchedulable": True}, **spec)

    converge(at("1.33.5"))
    assert run_here(kops_status_info, name=NAME, wait=True)["healthy"]
    strict = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "web"}}}
    objects = [workload("Deployment", "web"), thing("policy/v1", "PodDisruptionBudget", "web", spec=strict)]
    assert run_here(kops_manifest, cluster=NAME, definition=objects, wait=True)["changed"]
    # This server has no API that a later version removes, so the test gives one of its deprecated ones an end.
    open_access(Workspace(Task(mock=True)), NAME).client.get("/api/v1/componentstatuses")
    send, paths = Client.send, []

    def with_an_end(client, method, path, *more, **options):
        paths.append(path)
        reply = send(client, method, path, *more, **options)
        return reply.replace(b'"",resource="componentstatuses"', b'"1.34",resource="componentstatuses"')

    monkeypatch.setattr(Client, "send", with_an_end)
    kube_sandbox.writes()
    budget = ("eviction-blocked", "PodDisruptionBudget default/web")
    blockers = [
        ("setting-removed", "InstanceGroup[nodes].spec.kubelet.featureGates.NodeSwap"),
        ("setting-removed", "spec.kubelet.registerSchedulable"),
        ("api-removed", "v1 componentstatuses"),
        budget,
    ]
    (entry,) = advice(name=NAME)
    assert (entry["next_version"], named(entry["blockers"]), entry["unchecked"]) == ("1.34.8", blockers, {})
    assert named(advice(name=NAME, kubernetes_version="1.33.12")[0]["blockers"]) == [budget]
    assert named(advice(kubernetes_version="1.35.5")[0]["blockers"])[0] == ("spec-refused", "spec.kubernetesVersion")
    (report,) = run_here(kops_fleet_info, checks=["upgrade"])["clusters"]
    assert (report["status"], named(report["upgrade"]["blockers"])) == ("warning", blockers)

    planned = run_here(kops_cluster, check_mode=True, definition=at("1.34.8"))
    assert named(planned["plan"]["risks"])[:4] == blockers and "default/web" in planned["summary"]
    assert "setting-removed" in run_here(kops_cluster, definition=at("1.34.8"))["msg"]
    assert kube_sandbox.writes() == []

    paths.clear()
    assert run_here(kops_cluster, check_mode=True, definition=at("1.33.5", cloudLabels={"a": "b"}))["changed"]
    assert named(advice(cloud_only=True)[0]["blockers"]) == blockers[:2] and paths == []

    monkeypatch.setattr(Client, "send", lambda *_arguments, **_options: b"<html>")
    unanswered = run_here(kops_upgrade_info, name=NAME)
    assert list(unanswered["clusters"][0]["unchecked"]) == ["api-removed", "eviction-blocked"]
    staged = converge(at("1.34.8"), allow_risks=["setting-removed"])
    for result in (unanswered, staged):
        assert "not checked for api-removed" in " ".join(result["warnings"])
    assert "is not finished" in advice(name=NAME)[0]["blockers"][0]["message"]


@pytest.mark.parametrize("cloud", [gce, openstack], ids=["gce", "openstack"])
@pytest.mark.thorough
def test_other_clouds_get_advice(sandbox, cloud):
    converge(cloud.cluster(), state_store=cloud.STORE)
    (entry,) = advice(state_store=cloud.STORE, cloud_only=True)
    assert (entry["next_version"], entry["blockers"]) == ("1.35.5", [])


def test_the_report_merges_stores(sandbox, play, tmp_path):
    stores = ["s3://kops-state", "s3://kops-state/other"]
    converge(cluster(), reason="<b>first</b>")
    converge(cluster(), state_store=stores[1], apply=False)
    variables = {
        "kops_connection": {"mock": True},
        "fleet_report_dest": str(tmp_path),
        "fleet_report_options": {"checks": ["upgrade", "images", "last_change"]},
        "fleet_report_stores": [
            stores[0],
            "s3://absent",
            {"state_store": stores[1], "gcp": {"access_token": "t-4711"}},
        ],
    }
    (tmp_path / "stores.json").write_text(json.dumps(variables))
    run = play.start_playbook("kopsible.kops.fleet_report", flags=["-vvv", "-e", f"@{tmp_path}/stores.json"])
    run.wait()
    page, text = ((tmp_path / f"fleet-report.{kind}").read_text() for kind in ("html", "json"))
    report = json.loads(text)
    assert [(entry["name"], entry["state_store"]) for entry in report["clusters"]] == [(NAME, each) for each in stores]
    assert report["summary"] == {"critical": 0, "warning": 1, "ok": 1, "unreadable": 1}
    assert report["unreadable"][0]["name"] == "s3://absent" and report["clusters"][0]["images"]["nodes"] == IMAGE
    for expected in ("1.35.5", "or patch 1.34.8", IMAGE, f'id="{stores[1]}/{NAME}"', "not checked for api-removed"):
        assert expected in page
    assert report["clusters"][0]["last_change"]["reason"] == "<b>first</b>" and "&lt;b&gt;first" in page
    assert "t-4711" not in page + text + run.output
