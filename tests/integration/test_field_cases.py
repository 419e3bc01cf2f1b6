"""Situations from kOps users' reports that no test of a single area covers."""

from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from support.fleet import converge
from support.manifests import NAME, REGION, cluster, group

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
