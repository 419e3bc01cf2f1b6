"""kops_fleet_info, and the playbook that writes its result."""

import datetime
import json
from collections import Counter

import pytest
from support import gce, openstack
from support.day_two import HEALTHY
from support.fleet import converge
from support.manifests import NAME, REGION, cluster, group
from support.playbooks import checked, refused, task

PLANTED = "planted-4711"
MARKUP = "<script>{{ 6 * 7 }}</script>"


def back_up(sandbox, etcd, minutes_ago, files=("etcd.backup.gz", "_etcd_backup.meta"), place=f"{NAME}/backups/etcd"):
    taken = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(minutes=minutes_ago)
    for file in files:
        sandbox.write(f"{etcd}/{taken:%Y-%m-%dT%H:%M:%SZ}-000001/{file}", b"{}", place)


def test_the_report_shows_what_needs_attention(kube_sandbox, play, tmp_path):
    sandbox, secret = kube_sandbox, [{"name": "token", "path": "/etc/token", "content": PLANTED}]
    converge(cluster())
    for minutes, etcd in ((10, "main"), (300, "main"), (20, "events")):
        back_up(sandbox, etcd, minutes)
    back_up(sandbox, "main", 1, files=["etcd.backup.gz"])
    sandbox.writes()
    _healthy, fine, strict = play(
        HEALTHY, checked(task("kops_fleet_info")), task("kops_fleet_info", expiry_days=4000, max_backup_age=1150)
    )
    (entry,) = fine["clusters"]
    assert (fine["changed"], sandbox.writes(), entry["findings"], entry["status"]) == (False, [], [], "ok")
    assert (entry["kops_version"], entry["health"]["kubelet_versions"]) == ("1.36.2", {"v1.34.3": 2})
    assert [backup["age"] // 600 for backup in entry["backups"]] == [1, 2]
    topics = Counter(finding["check"] for finding in strict["clusters"][0]["findings"])
    assert (topics["certificates"], strict["summary"]["warning"]) == (len(entry["certificates"]), 1)
    assert topics["backups"] >= 1

    converge(cluster(groups=[group("nodes", machineType="t3.large")]))
    converge(cluster(groups=[group("nodes", machineType="t3.large", maxSize=3)], fileAssets=secret), apply=False)
    converge(cluster("stored.k8s.local"), apply=False)
    config = sandbox.read("config", "stored.k8s.local")
    sandbox.write("config", config.replace(b"1.34.3", MARKUP.encode()), "stored.k8s.local")
    sandbox.write("kops-version.txt", MARKUP.encode(), "old.k8s.local")
    sandbox.write("config", config.replace(b"stored.k8s", b"old.k8s"), "old.k8s.local")
    sandbox.write("config", f"spec: [{PLANTED}".encode(), "broken.k8s.local")
    variables = {
        "kops_connection": {"mock": True},
        "fleet_report_dest": str(tmp_path / "out"),
        "fleet_report_fail": True,
    }
    run = play.start_playbook("kopsible.kops.fleet_report", flags=["-vvv", "--diff", "-e", json.dumps(variables)])
    run.wait(succeeds=False)
    page, text = ((tmp_path / "out" / f"fleet-report.{kind}").read_text() for kind in ("html", "json"))
    report = json.loads(text)
    old, stored, drifted = report["clusters"]
    assert report["summary"] == {"critical": 1, "warning": 2, "ok": 0, "unreadable": 1}
    assert drifted["health"]["pending_rolls"] == {"nodes": 1}
    assert [change["fields"] for change in drifted["drift"]["changes"] if "maxSize" in change["fields"]] == [
        ["maxSize"]
    ]
    assert (stored["applied"], stored["drift"], stored["kubernetes_version"]) == (False, None, MARKUP)
    assert ("drift" in old["errors"], [backup["age"] for backup in old["backups"]]) == (True, [None, None])
    assert "&lt;script&gt;{{ 6 * 7 }}&lt;/script&gt;" in page
    assert "<script" not in page
    for expected in (
        "broken.k8s.local/config",
        "nodes has 1 instance to replace",
        "etcd main has no backup",
        "maxSize",
    ):
        assert expected in page
    for hidden in (PLANTED, "PRIVATE KEY"):
        assert hidden not in page + text + run.output


@pytest.mark.thorough
def test_drift_is_found_on_each_cloud_and_common_questions_are_asked_once(sandbox, play):
    elsewhere = cluster("b.k8s.local")
    elsewhere[0]["spec"]["etcdClusters"][0]["backups"] = {"backupStore": "s3://kops-state/vault/main"}
    for documents in (cluster("a.k8s.local"), elsewhere):
        converge(documents)
    back_up(sandbox, "main", 5, place="vault")
    sandbox.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName="nodes.b.k8s.local", MaxSize=9)
    for cloud in (gce, openstack):
        converge(cloud.cluster(), state_store=cloud.STORE)
    sandbox.control("calls", clear=True)
    (aws,) = play(task("kops_fleet_info", checks=["drift", "backups"]))
    calls = Counter(call["operation"] for call in sandbox.control("calls"))
    assert (calls["DescribeImages"], calls["GetCallerIdentity"], calls["DescribeVpcs"]) == (1, 1, 2)
    assert [[change["name"] for change in entry["drift"]["changes"]] for entry in aws["clusters"]] == [
        [],
        ["nodes.b.k8s.local"],
    ]
    assert [backup["age"] is None for backup in aws["clusters"][1]["backups"]] == [False, True]

    sandbox.control("faults", deny=True, only="^autoscaling")
    *others, denied, named, bad = play(
        *(task("kops_fleet_info", checks=["drift"], state_store=cloud.STORE) for cloud in (gce, openstack)),
        task("kops_fleet_info", checks=["drift", "certificates"], clusters=["a.k8s.local"]),
        # As an ordinary module.
        task("kops_fleet_info", checks=[], clusters=["a.k8s.local", "typo.k8s.local"]) | {"async": 300, "poll": 1},
        refused(task("kops_fleet_info", parallel=0)),
        vars={"ansible_python_interpreter": "{{ ansible_playbook_python }}"},
    )
    assert [result["clusters"][0]["drift"] for result in others] == [{"changes": [], "needs_roll": []}] * 2
    (entry,) = denied["clusters"]
    assert (list(entry["errors"]), entry["status"], bool(entry["certificates"])) == (["drift"], "critical", True)
    assert [each["name"] for each in named["unreadable"]] == ["typo.k8s.local"]
    assert "parallel: is too small" in bad["msg"]


@pytest.mark.thorough
def test_clusters_that_share_their_lists_each_get_the_drift_they_have_alone(sandbox, play):
    subnets = [
        {"name": name, "type": kind, "zone": f"{REGION}a"} for name, kind in (("a", "Private"), ("u", "Utility"))
    ]
    many = [group(f"nodes-{number}") for number in range(4)]
    specs = {"a": {"groups": many}, "nodes.a": {"groups": many}, "b": {"subnets": subnets}, "c": {}}
    names = sorted(f"{label}.k8s.local" for label in specs)
    for label, spec in specs.items():
        converge(cluster(f"{label}.k8s.local", **spec))
    converge(cluster("stranger.k8s.local"), state_store="s3://kops-state/elsewhere")
    converge(cluster("nodes.a.k8s.local", [*many[1:], group("nodes-0", machineType="t3.large")]), apply=False)
    converge(cluster("c.k8s.local", cloudLabels={"team": "c"}), apply=False)

    sandbox.control("calls", clear=True)
    (together,) = play(task("kops_fleet_info", checks=["drift"]))
    calls = Counter(call["operation"] for call in sandbox.control("calls"))
    alone = play(*(task("kops_fleet_info", checks=["drift"], clusters=[name]) for name in names))
    drift = [entry["drift"] for entry in together["clusters"]]
    assert drift == [result["clusters"][0]["drift"] for result in alone]
    assert [bool(each["changes"]) for each in drift] == [False, False, True, True]
    listed_once = ("DescribeVpcs", "DescribeNatGateways", "DescribeVolumes", "ListRules")
    assert {calls[operation] for operation in listed_once} == {1}
    # The two whose templates would change also look at what their instances booted from.
    assert calls["DescribeLaunchTemplates"] == 1 + 2
