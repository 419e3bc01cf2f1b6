"""Situations from kOps users' reports that no test of a single area covers."""

import base64
import json

from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from support.fleet import converge
from support.manifests import NAME, REGION, cluster, group
from support.playbooks import checked, refused, task

SUBNETS = [{"name": name, "type": kind, "zone": f"{REGION}a"} for name, kind in (("a", "Private"), ("u", "Utility"))]


def test_a_second_run_with_a_bastion_writes_nothing_not_even_a_kubeconfig(sandbox, tmp_path):
    kubeconfig = tmp_path / ".kube/config"
    kubeconfig.parent.mkdir()
    kubeconfig.write_text(text := "users: [{name: me, user: {auth-provider: {name: oidc}}}]  # mine\n")
    manifest = cluster(groups=[group("nodes"), group("bastions", "Bastion", subnets=["u"])], subnets=SUBNETS)
    with environment({"HOME": str(tmp_path), "KUBECONFIG": None}):
        converge(manifest)
        sandbox.writes()
        assert not converge(manifest)["changed"]
    assert sandbox.writes() == []
    assert kubeconfig.read_text() == text


def test_awkward_text_reaches_the_nodes_unchanged_beside_an_unreadable_cluster(sandbox):
    sandbox.write("config", b"\xff{", cluster=f"{NAME}-2")
    labels, text = {"a": "y", "b": "1e3", "c": "012345678901"}, "$(x) `y` größe"
    hook, file = {"name": "note.service", "manifest": text}, {"name": "note", "path": "/etc/note", "content": text}
    converge(cluster(groups=[group("nodes", nodeLabels=labels)], hooks=[hook], fileAssets=[file]))

    stored = sandbox.read("igconfig/node/nodes/nodeupconfig.yaml").decode()
    config = yaml_text.load(stored)
    assert labels.items() <= config["KubeletConfig"]["nodeLabels"].items()
    # Unquoted, they would be a boolean and two numbers to nodeup.
    assert all(f'{key}: "{value}"' in stored for key, value in labels.items())
    assert [item["content"] for item in config["FileAssets"]] == [text]
    assert [item["manifest"] for hooks in config["Hooks"] for item in hooks or ()] == [text]


def test_faulty_manifests_are_refused_with_all_their_faults_and_nothing_is_written(sandbox, play):
    members = [{"name": name, "instanceGroup": "control-a"} for name in "ab"]
    etcd = [{"name": name, "etcdMembers": members} for name in ("main", "event")]
    tangled = cluster(nonMasqueradeCIDR="10.0.0.0/8", etcdClusters=etcd)
    mistyped = [tangled[0], tangled[1], group("nodes", minSize="few")]
    spec = cluster()[0]["spec"]
    sandbox.writes()
    several, with_a_typo, unquoted, ancient, placeholder, no_groups = play(
        refused(task("kops_cluster", definition=tangled)),
        refused(task("kops_cluster", definition=mistyped)),
        refused(task("kops_cluster", name=NAME, spec=spec | {"kubernetesVersion": 1.30})),
        refused(task("kops_cluster", definition=cluster(kubernetesVersion="1.10.11"))),
        refused(task("kops_cluster", definition=cluster(configBase=f"s3://<your-bucket>/{NAME}"))),
        refused(task("kops_cluster", name=NAME, spec=spec)),
    )
    for words in ("nonMasqueradeCIDR: 10.0.0.0/8 overlaps", "etcdClusters[1].name", "odd number of members"):
        assert words in several["msg"] and words in with_a_typo["msg"]
    assert "minSize: must be a whole number" in with_a_typo["msg"]
    assert [error["path"] for error in unquoted["errors"]] == ["spec.kubernetesVersion"]
    assert "in full and in quotes" in unquoted["msg"]
    assert "1.31 to 1.36" in ancient["msg"] and "engine: kops" in ancient["msg"]
    assert [error["path"] for error in placeholder["errors"]] == ["spec.configBase"]
    assert "group named control-a" in no_groups["msg"] and "group of role Node" in no_groups["msg"]
    assert sandbox.writes() == []

    assert converge(cluster()[:1], apply=False)["changed"]
    assert "config" in sandbox.files()


def test_defaults_are_stored_and_the_same_on_the_next_run(sandbox):
    manifest = cluster()
    for document in manifest[1:]:
        del document["spec"]["image"]
    converge(manifest)

    assert yaml_text.load(sandbox.read("config"))["spec"]["subnets"][0]["cidr"] == "10.10.0.0/16"
    assert yaml_text.load(sandbox.read("cluster-completed.spec"))["spec"]["configBase"] == f"s3://kops-state/{NAME}"
    assert "ubuntu" in json.loads(sandbox.read("manifests/ansible/settings.json"))["pins"]["nodes"]["image"]
    sandbox.writes()
    assert not converge(manifest)["changed"]
    assert sandbox.writes() == []


def test_the_stores_credentials_reach_the_control_plane_and_no_diff(sandbox, play):
    def keys(secret):
        return {
            "S3_ENDPOINT": f"https://s3.{REGION}.amazonaws.com",
            "S3_ACCESS_KEY_ID": "planted-id",
            "S3_SECRET_ACCESS_KEY": secret,
        }

    # Without `mock`, which ignores endpoints. The fixture's proxy still leads every call to the sandbox.
    step = task("kops_cluster", definition=cluster(), state_store="s3://kops-state", mock=False) | {"diff": True}
    results = play(checked(step), step, env=keys("planted-first"))
    shown = play.last.output
    results += play(step, env=keys("planted-second"))

    assert "planted" not in json.dumps(results) + shown + play.last.output
    assert "control-a" in results[-1]["needs_roll"]
    template = {"LaunchTemplateName": f"control-a.masters.{NAME}", "Versions": ["$Latest"]}
    (version,) = sandbox.aws("ec2").describe_launch_template_versions(**template)["LaunchTemplateVersions"]
    assert b"planted-second" in base64.b64decode(version["LaunchTemplateData"]["UserData"])
