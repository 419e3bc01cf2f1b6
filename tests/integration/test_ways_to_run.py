"""A task means the same inside the controller, as a module, delegated and async."""

import os
import stat
import sys
from pathlib import Path

import pytest
import yaml
from support.backups import Shelf
from support.day_two import HEALTHY, instance_group, present, roll
from support.kube_objects import config_map
from support.manifests import NAME, SSH_KEY, cluster
from support.playbooks import CHECKOUT, refused, task
from support.tofu import FakeTofu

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


@pytest.mark.parametrize("way", WAYS if os.environ.get("EVERY_WAY") else ["module"])
@pytest.mark.thorough
def test_every_module_runs(kube_sandbox, play, tmp_path, way):
    """An ordinary module has only the files that Ansible finds by following its imports. EVERY_WAY=1 adds the rest."""
    tofu = FakeTofu(tmp_path / "bin", ("update", "aws_vpc.main"))
    kube_sandbox.aws("s3").put_bucket_versioning(Bucket="kops-state", VersioningConfiguration={"Status": "Enabled"})
    Shelf("s3://kops-state").add("main", 0)
    steps = [
        task("kops_state_store", state_store="s3://another-store"),
        present(cluster()),
        HEALTHY,
        task("kops_cluster_info"),
        task("kops_fleet_info"),
        task("kops_assets_info", name=NAME),
        task("kops_assets", name=NAME, set={"assets.fileRepository": "https://kops-state.s3.amazonaws.com/files"}),
        task("kops_diagnosis_info", name=NAME, dest=str(tmp_path / "bundle.tgz")),
        task("kops_upgrade_info"),
        task("kops_leftovers_info", name=NAME, zones=["us-east-1a"]),
        task("kops_etcd_backup_info", name=NAME),
        task("kops_etcd_restore", name=NAME, backup="latest") | {"check_mode": True},
        task("kops_kubeconfig", name=NAME, dest=str(tmp_path / "kubeconfig")),
        task("kops_manifest", cluster=NAME, definition=config_map("prices", "default")),
        task("kops_manifest_info", cluster=NAME, kind="ConfigMap", namespace="default"),
        roll(roles=["Node"], force=True),
        instance_group("batch", min_size=0, max_size=1),
        task("kops_instance_group_info", cluster=NAME),
        task("kops_secret", cluster=NAME, name="dockerconfig", content={"auths": {}}),
        task("kops_secret_info"),
        task("kops_ssh_key", cluster=NAME, public_key=SSH_KEY),
        task("kops_ssh_key_info"),
        task("kops_keypair", cluster=NAME, name="service-account", state="staged"),
        task("kops_keypair_info"),
        task("kops_history_info", name=NAME),
        task("kops_backup", name=NAME, dest=str(tmp_path / "backup.age"), passphrase="correct horse", snapshots=False),
        task("kops_lost_files", name=NAME),
        task("kops_cluster", name=NAME, target="terraform", out=str(tmp_path / "out")),
        task("kops_terraform", name=NAME, path=str(tmp_path / "out"), binary=tofu.binary),
    ]
    names = [next(iter(step)).removeprefix("kopsible.kops.") for step in steps]
    # These two always run inside the controller.
    assert {*names, "kops_sandbox", "kops_summary_info"} == {
        path.stem for path in CHECKOUT.glob("plugins/modules/kops_*.py")
    }
    results = play(*(step | WAYS[way] for step in steps))
    assert [result["changed"] for result in results] == [not name.endswith(("_info", "_lost_files")) for name in names]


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
