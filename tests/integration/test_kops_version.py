"""A cluster keeps its release of kOps until a task names another."""

import pytest
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_fleet_info, kops_instance_group
from support.manifests import NAME, cluster
from support.playbooks import task
from support.runs import run_here
from support.sandbox import BUCKET
from support.stand_in import StandIn


def apply(**options):
    return run_here(kops_cluster, definition=cluster(), **options)


def refused_for(result):
    return [error["path"] for error in result["errors"]]


@pytest.mark.thorough
def test_a_cluster_moves_only_when_asked(sandbox, play):
    assert refused_for(apply(kops_version="1.36")) == ["kops_version"]
    assert sandbox.writes() == []
    play(task("kops_cluster", definition=cluster(), kops_version="1.36.0"))
    assert sandbox.read("kops-version.txt") == b"1.36.0"
    assert b"/kops/1.36.0/" in sandbox.read("igconfig/control-plane/control-a/nodeupconfig.yaml")

    sandbox.writes()
    assert not apply(kops_version="")["changed"]
    assert not run_here(kops_instance_group, cluster=NAME, name="nodes", max_size=1)["changed"]
    assert "stays on kOps 1.36.0" in apply(allow_kops_upgrade=True)["warnings"][0]
    assert "is not stored" in apply(kops_version="1.36.2", apply=False)["warnings"][0]
    (report,) = run_here(kops_fleet_info, checks=["drift"])["clusters"]
    assert (report["kops_version"], report["drift"]["changes"]) == ("1.36.0", [])
    assert sandbox.writes() == []

    sandbox.aws("s3").delete_object(Bucket=BUCKET, Key=f"{NAME}/kops-version.txt")
    apply()
    assert sandbox.read("kops-version.txt") == b"1.36.0"

    assert sorted(apply(kops_version="v1.36.2")["needs_roll"]) == ["control-a", "nodes"]
    assert refused_for(apply(kops_version="1.36.1", allow_kops_upgrade=True)) == ["allow_kops_downgrade"]
    assert apply(kops_version="1.36.1", allow_kops_downgrade=True)["changed"]

    sandbox.write("kops-version.txt", b"1.37.0")
    assert refused_for(apply()) == refused_for(apply(kops_version="1.36.2")) == ["allow_kops_downgrade"]
    sandbox.write("kops-version.txt", b"1.35.0")
    assert refused_for(apply()) == ["allow_kops_upgrade"]
    apply(kops_version="1.36.1")
    assert sandbox.read("kops-version.txt") == b"1.36.1"


def test_the_users_kops_must_be_the_named_release(sandbox, tmp_path):
    kops = StandIn(tmp_path / "kops")
    assert refused_for(apply(kops_version="1.36.1", **kops.options)) == ["kops_version"]
    assert (sandbox.writes(), kops.actions) == ([], [])
    assert not apply(kops_version="1.36.2", **kops.options).get("failed")
    sandbox.write("kops-version.txt", b"1.36.1")
    assert refused_for(apply(**kops.options)) == ["allow_kops_upgrade"]
    assert not apply(kops_version="1.36.2", **kops.options).get("failed")
