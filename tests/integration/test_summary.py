"""What a reviewer reads: the summary, the diff, and the ending of a run that leaves work."""

import os
from pathlib import Path

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._common.log import DETAIL
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_rolling_update, kops_ssh_key
from support.day_two import present, role
from support.diffs import shown_diff
from support.life_cycle import CLOUDS
from support.manifests import NAME, SSH_KEY, cluster, group
from support.runs import run_here
from support.slow import EACH_CLOUD
from support.stand_in import StandIn

GOLDEN = Path(__file__).parents[1] / "unit" / "golden" / "summary.md"
DANGERS = ("pod-network-switched", "access-widened", "authorization-loosened", "group-removed")
PURGE = {"purge_instance_groups": True, "cloud_only": True}
NARROW = {"kubernetesApiAccess": ["192.0.2.0/24"]}
LOOSE = {"kubernetesApiAccess": ["0.0.0.0/0"], "authorization": {"alwaysAllow": {}}, "networking": {"calico": {}}}


def succeeded(module, **options):
    result = run_here(module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def first_ten(summary):
    return "\n".join(summary.splitlines()[:10])


def test_a_dangerous_change_can_be_judged_at_a_glance(sandbox, tmp_path):
    before = cluster(groups=[group("nodes", size=3), group("spare")], **NARROW)
    after = cluster(groups=[group("nodes", size=3)], **LOOSE)
    assert "after: file " not in shown_diff(kops_cluster, definition=before)
    assert "after: file igconfig/node/nodes/nodeupconfig.yaml" in shown_diff(kops_cluster, DETAIL, definition=before)
    succeeded(kops_cluster, definition=before)
    assert succeeded(kops_cluster, definition=before)["summary"] == f"### No changes to `{NAME}`\n"

    summary = succeeded(kops_cluster, check_mode=True, definition=after, **PURGE)["summary"]
    if os.environ.get("REWRITE_GOLDENS"):
        GOLDEN.write_text(summary)
    assert summary == GOLDEN.read_text()
    assert all(danger in first_ten(summary) for danger in DANGERS)
    assert run_here(kops_cluster, definition=after, plan_digest="0" * 64, **PURGE)["summary"] == summary
    refusal = run_here(kops_cluster, definition=after, **PURGE)
    assert refusal["plan"].keys() == {"risks", "needs_approval"} and "summary" not in refusal

    diff = shown_diff(kops_cluster, definition=after, **PURGE)
    headers = [line for line in diff.splitlines() if line.startswith("+++")]
    assert headers[:2] == ["+++ after: spec config (update)", "+++ after: spec instancegroup/spare (delete)"]
    assert [header.endswith("(delete)") for header in headers[2:7]] == [True] * 4 + [False]
    assert (
        f"+api-elb.{NAME} tcp 443 from 0.0.0.0/0\n" in diff and f"-api-elb.{NAME} tcp 443 from 192.0.2.0/24\n" in diff
    )
    assert diff.count("spec.authorization.alwaysAllow") == 1
    assert "exists" not in diff and "known after apply" not in diff and len(diff.splitlines()) < 200

    kops = StandIn(tmp_path / "kops", update="change.txt", rolling_update="roll-none.txt")
    summary = succeeded(kops_cluster, check_mode=True, definition=after, **PURGE, **kops.options)["summary"]
    assert all(danger in first_ten(summary) for danger in DANGERS) and "- `nodes`: 2 nodes to be replaced" in summary
    assert "- `spare`: all nodes to be ended, as the group is removed" in summary
    diff = shown_diff(kops_cluster, definition=after, **PURGE, **kops.options)
    assert f"+nodes.{NAME} tcp 22 from 10.0.0.0/8\n" in diff and "-Contents.sshAccess" in diff

    tagged = cluster(groups=[group("nodes", size=3, cloudLabels={"team": "a"}), group("spare")], **NARROW)
    summary = succeeded(kops_cluster, check_mode=True, definition=tagged)["summary"]
    assert "- `nodes`: 3 nodes to be changed in place: " in summary and "replaced" not in summary

    other_key = SSH_KEY.replace("HR4f", "HR4g")
    summary = succeeded(kops_ssh_key, check_mode=True, cluster=NAME, public_key=other_key)["summary"]
    assert summary.startswith(f"### Plan for `{NAME}`\n\n####")

    path = "igconfig/node/nodes/nodeupconfig.yaml"
    drifted = yaml.safe_load(sandbox.read(path))
    drifted["KubeletConfig"]["maxPods"] = 7
    sandbox.write(path, yaml.safe_dump(drifted).encode())
    assert "-KubeletConfig.maxPods: 7\n" in shown_diff(kops_cluster, definition=before)


@pytest.mark.parametrize("cloud", EACH_CLOUD)
def test_nodes_are_counted_and_a_roll_says_what_its_budget_leaves(sandbox, cloud):
    store = {"state_store": CLOUDS[cloud].store}
    documents = CLOUDS[cloud].manifest(groups={"nodes": 3})
    succeeded(kops_cluster, definition=documents, **store)
    documents[0]["spec"]["sshAccess"] = ["0.0.0.0/0"]
    next(each for each in documents if each["metadata"]["name"] == "nodes")["spec"]["kubelet"] = {"maxPods": 60}
    assert "tcp 22 from 0.0.0.0/0" in shown_diff(kops_cluster, definition=documents, **store)
    applied = succeeded(kops_cluster, definition=documents, **store)
    assert applied["outdated_instances"]["nodes"] == 3
    assert "- `nodes`: 3 nodes to be replaced by the next roll. Cause: `KubeletConfig.maxPods`" in applied["summary"]

    def roll(**budget):
        return succeeded(kops_rolling_update, name=NAME, instance_groups=["nodes"], cloud_only=True, **store, **budget)

    for budget, left in (({"max_duration": 0}, 3), ({"max_nodes": 1}, 2)):
        stopped = roll(**budget)
        (warning,) = stopped["warnings"]
        assert f"stopped at {next(iter(budget))}" in warning and f"{left} of nodes" in warning
        assert not stopped["finished"] and f"- `nodes`: {left} nodes still to be replaced" in stopped["summary"]
    last = roll(max_nodes=2)
    assert last["finished"] and "warnings" not in last and "- `nodes`: 2 nodes replaced" in last["summary"]


@pytest.mark.thorough
def test_the_role_prints_one_summary_and_tells_how_an_upgrade_ended(sandbox, play):
    def at(version, machine="t3.medium"):
        return cluster(kubernetesVersion=version, groups=[group("nodes", size=3, machineType=machine)])

    def run_role(documents, **budget):
        options = {"definition": documents, "cloud_only": True}
        return role("cluster", options=options, wait=False, roll_options={"cloud_only": True, **budget})

    def printed():
        return play.last.output.count("\n### "), play.last.output.count("[WARNING]")

    succeeded(kops_cluster, definition=at("1.33.5"))
    *_steps, rolled, whole = play(run_role(at("1.33.5", "t3.large")), flags=["--check"])
    assert rolled["changed"] and "- `nodes`: 3 nodes to be replaced. Cause: " in whole["summary"]

    results = play(run_role(at("1.34.3"), max_nodes=0))
    stopped = results[-1]
    assert (stopped["finished"], stopped["waiting_groups"], len(stopped["remaining"])) == (False, ["nodes"], 1)
    assert "`1.33.5` → `1.34.3`" in stopped["summary"] and "3 nodes to be replaced after the" in stopped["summary"]
    assert f"The upgrade of {NAME} is not finished" in play.last.output and printed() == (1, 1)

    whole = play(run_role(at("1.34.3")))[-1]
    assert whole["finished"] and printed() == (1, 0)
    assert "`control-a`: 1 node replaced" in whole["summary"] and "`nodes`: 3 nodes replaced" in whole["summary"]


@pytest.mark.thorough
@pytest.mark.parametrize("way", [{}, {"async": 120, "poll": 1}, {"vars": {"ansible_python_interpreter": "python"}}])
def test_a_task_prints_its_summary_unless_it_must_not_log(sandbox, play, way):
    step = present(cluster(), apply=False) | way
    play(step, step, present(cluster(sshAccess=[]), apply=False) | way | {"no_log": True})
    assert play.last.output.count("### Changes") == (0 if "async" in way else 1)
