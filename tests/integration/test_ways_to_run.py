"""A task means the same inside the controller, as a module, delegated and async."""

import stat
import sys
from pathlib import Path

import pytest
import yaml
from support.manifests import NAME, cluster
from support.playbooks import refused, task

AS_MODULE = {"vars": {"ansible_python_interpreter": str(Path(sys.executable).parent / ".." / "bin" / "python")}}
WAYS = {
    "in-process": {},
    "module": AS_MODULE,
    "delegated": {"delegate_to": "127.0.0.1"},
    "async": {"async": 120, "poll": 1},
}


@pytest.mark.parametrize("way", WAYS)
def test_environment_and_relative_paths_are_honoured(play, tmp_path, way):
    subnets = [{"name": "a", "type": "Public", "region": "nyc1", "zone": "nyc1"}]
    documents = cluster(cloudProvider="digitalocean", api={}, subnets=subnets)
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(documents))
    store = tmp_path / "store"
    step = {
        "kopsible.kops.kops_cluster": {"src": "cluster.yaml", "apply": False},
        "environment": {"KOPS_STATE_STORE": f"file://{store}"},
    } | WAYS[way]
    first, second = play(step, step)
    assert first["changed"] and not second["changed"]
    assert stat.S_IMODE((store / NAME / "config").stat().st_mode) == 0o600


def test_a_whole_cluster_converges_as_a_module(sandbox, play):
    step = task("kops_cluster", definition=cluster())
    as_module, in_process = play(step | AS_MODULE, step)
    assert as_module["changed"] and not in_process["changed"]


@pytest.mark.parametrize("way", ["in-process", "module"])
def test_secret_options_are_masked_and_bad_ones_named(play, way):
    keys = {"access_key": "id", "secret_key": "planted-key"}
    leaky, unknown = play(
        refused({"kopsible.kops.kops_cluster": {"name": NAME, "state_store": "planted-key", "aws": keys}} | WAYS[way]),
        refused({"kopsible.kops.kops_cluster": {"name": NAME, "colour": "red"}} | WAYS[way]),
        flags=["-vv"],
    )
    assert "state_store" in leaky["msg"] and "planted-key" not in leaky["msg"]
    assert "Unsupported parameters" in unknown["msg"] and "colour" in unknown["msg"]


def test_a_local_store_is_not_provisioned_from_and_deletes_cleanly(sandbox, play, tmp_path):
    options = {"state_store": f"file://{tmp_path}/store", "definition": cluster()}
    provisioned, stored, deleted = play(
        refused(task("kops_cluster", **options)),
        task("kops_cluster", **options, apply=False),
        task("kops_cluster", **options, state="absent"),
    )
    assert "nodes cannot read" in provisioned["msg"] and stored["changed"] and deleted["changed"]
    assert list((tmp_path / "store").iterdir()) == [] and sandbox.writes() == []
