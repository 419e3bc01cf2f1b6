import json
import random
import re

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._kops import changes, output
from ansible_collections.kopsible.kops.plugins.module_utils._kops.groups import GroupNames
from ansible_collections.kopsible.kops.plugins.module_utils._plan.plan import Plan
from ansible_collections.kopsible.kops.plugins.module_utils._plan.report import report
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import parse_documents
from support import gce, manifests
from support.stand_in import captured


def parsed(documents):
    manifest = parse_documents(documents)
    return Cluster(manifest.cluster.metadata, manifest.cluster.spec, manifest.groups)


def reported(text, cloud=manifests):
    plan = changes.with_steps(Plan({}), output.update_steps(text), parsed(cloud.cluster()))
    return report(plan, (), with_diff=True)


def test_a_dry_run_becomes_a_plan():
    result = reported(captured("change.txt"))
    assert result["plan"]["summary"] == {"create": 2, "update": 3, "delete": 0}
    assert [each["kind"] for each in result["plan"]["kept"]] == ["SecurityGroupRule"] * 2
    assert {"field": "MaxSize", "before": "2", "after": "1"} in result["plan"]["changes"][0]["fields"]
    template = "LaunchTemplate nodes.test.k8s.local"
    assert result["needs_roll"] == {"nodes": [f"{template}: Tags", f"{template}: UserData"]}


def test_another_template_outdates_a_group_on_gce():
    assert list(reported(captured("change-gce.txt"), gce)["needs_roll"]) == ["control-a", "nodes"]


def test_user_data_is_hidden_and_still_counts_in_the_digest():
    text = captured("change.txt")
    assert "hush" in text
    assert "hush" not in json.dumps(reported(text))
    assert reported(text)["plan_digest"] != reported(text.replace("second-hush", "third"))["plan_digest"]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_maps_leaves_the_digest_alone(seed):
    def shuffled(found):
        entries = found[1].split(", ")
        return "{" + ", ".join(random.Random(seed).sample(entries, len(entries))) + "}"

    text = captured("change.txt")
    assert reported(re.sub(r"\{(.*?)\}", shuffled, text))["plan_digest"] == reported(text)["plan_digest"]


@pytest.mark.parametrize("read", [output.update_steps, output.doomed_resources, output.group_counts])
@pytest.mark.parametrize("text", ["", "Hello\n", "Would make:\n  VPC/a\n\nMust specify --yes to apply changes\n"])
def test_unknown_output_is_never_nothing_to_do(read, text):
    with pytest.raises(KopsError, match="unknown form"):
        read(text)


def test_only_volumes_that_may_hold_data_stop_a_delete():
    doomed = output.doomed_resources(captured("delete.txt"))
    assert changes.data_volumes(doomed, parsed(manifests.cluster())) == ["vol-af99dc52879c947a5"]
    lasting = manifests.group("nodes", volumes=[{"device": "/dev/xvdd", "size": 1, "deleteOnTermination": False}])
    assert len(changes.data_volumes(doomed, parsed(manifests.cluster(groups=[lasting])))) == 4


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("a-b-test-k8s-local", "b"),
        ("a-a-test-k8s-local", "a"),
        ("b-test-k8s-local", "b"),
        ("control-a.masters.test.k8s.local", "control-a"),
        ("b-12-test-k8s-local", "b"),
        ("b", "b"),
        ("api.test.k8s.local", None),
    ],
)
def test_each_cloud_s_names_lead_to_the_group(name, group):
    assert GroupNames(parsed(gce.cluster(groups=[gce.group("a"), gce.group("b")]))).group_of(name) == group
