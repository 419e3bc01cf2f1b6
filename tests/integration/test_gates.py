"""The role's gates, against a real Kubernetes API."""

import json

from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_rolling_update, kops_status_info
from support.day_two import role
from support.manifests import NAME, cluster, group
from support.rolls import access, marked_nodes
from support.runs import run_here


def test_gates_see_each_node_and_a_failed_one_stops_the_roll(kube_sandbox, play, tmp_path):
    def workers():
        status = run_here(kops_status_info, name=NAME, wait=True, wait_timeout=240)
        return {each["id"]: each for each in status["instances"] if each["group"] == "nodes"}

    def gate(name, seen, fails=False):
        step = {"ansible.builtin.debug": {"msg": {name: seen}}, "failed_when": fails}
        (tmp_path / f"{name}.yml").write_text(json.dumps([step]))
        return f"{name}.yml"

    def run(fails):
        gates = {
            "before_node": gate("before", "{{ cluster_node.id }}"),
            "after_node": gate("after", "{{ cluster_replacement }}", fails),
            "after_group": gate("group", "{{ [cluster_group, cluster_replaced | length] }}"),
        }
        show = {"ansible.builtin.debug": {"msg": {"finished": "{{ cluster_roll_result.finished }}"}}}
        results = play.start(role("cluster", options={"name": NAME}, **gates), show).wait(succeeds=not fails)
        return [pair for each in results if isinstance(each.get("msg"), dict) for pair in each["msg"].items()]

    run_here(kops_cluster, definition=cluster(groups=[group("nodes", size=2)]))
    old = workers()
    # Replacements are paired by age, and Kubernetes tells a node's age in whole seconds.
    kube_sandbox.control("settings", boot_time=1)
    run_here(kops_cluster, definition=cluster(groups=[group("nodes", size=2, machineType="t3.large")]))
    kube_sandbox.writes()
    late = run_here(kops_rolling_update, name=NAME, deadline="2020-01-01T00:00Z")
    assert len(late["remaining"]) == 2 and not late["finished"] and kube_sandbox.writes() == []
    options = {"deadline": "05:30", "soak_time": 1, "boot_ahead": []}
    refused = run_here(kops_rolling_update, name=NAME, engine="kops", **options)
    assert [error["path"] for error in refused["errors"]] == list(options)

    (_before, first), (_after, first_new) = run(fails=True)
    assert old.keys() - workers().keys() == {first} and marked_nodes(access().client) == []
    (_before, second), (_after, second_new), *ending = run(fails=False)
    assert {first, second} == old.keys() and ending == [("group", ["nodes", 1]), ("finished", True)]
    assert {each["id"]: each["node"] for each in (first_new, second_new)} == {
        key: each["node"] for key, each in workers().items()
    }


def test_a_gate_that_could_not_run_is_refused_before_any_write(sandbox, play):
    options = {"definition": cluster()}
    for variables, message in (
        ({"options": options, "after_node": "missing.yml"}, "missing.yml is no file"),
        ({"options": options | {"engine": "kops"}, "after_group": __file__}, "cluster_after_group: kops cannot pause"),
    ):
        play.start(role("cluster", **variables)).wait(succeeds=False)
        assert message in play.last.output
    assert sandbox.writes() == []
