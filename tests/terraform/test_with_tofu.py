"""A cluster's life under OpenTofu, and the ways into it."""

import shutil

import pytest
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_fleet_info,
    kops_keypair,
    kops_leftovers_info,
    kops_status_info,
    kops_terraform,
)
from support import gce
from support.day_two import role
from support.manifests import NAME
from support.runs import run_here

OLD, NEW = "1.33.5", "1.34.3"
GOOGLE_OBJECTS = ("google_storage_bucket_object.", "google_storage_object_acl.")


def succeed(module, **options):
    result = run_here(module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def disruptions(result):
    """What Terraform would create, destroy or replace."""
    changes = result["plan"]["changes"]
    replaced = [each for each in changes if any(field["after"] == "replace" for field in each["fields"])]
    return [each["name"] for each in changes if each["action"] != "update" or each in replaced]


def test_the_life_cycle(kube_sandbox, play, cloud, tmp_path):
    documents, store = cloud
    named = {"name": NAME, "state_store": store}
    folder = {**named, "path": str(tmp_path / "out")}

    def options(version):
        output = {"target": "terraform", "out": folder["path"], "state_store": store}
        return {"definition": documents(kubernetesVersion=version), **output}

    def converge(version, **more):
        fast = {"control_plane_stable_time": 0}
        play(role("cluster", options=options(version) | more, terraform_binary="tofu", roll_options=fast))
        status = succeed(kops_status_info, **named)
        assert status["healthy"] and not status["needs_update"]
        assert {each["kubelet_version"] for each in status["instances"]} == {f"v{version}"}
        again = succeed(kops_cluster, **options(version))
        assert not (again["changed"] or again["plan"].get("delegated"))

    converge(OLD)
    assert succeed(kops_terraform, check_mode=True, **folder)["plan"]["changes"] == []
    converge(NEW, plan_digest=succeed(kops_cluster, check_mode=True, **options(NEW))["plan_digest"])
    assert succeed(kops_fleet_info, state_store=store, checks=["drift"])["clusters"][0]["drift"]["changes"] == []

    succeed(kops_keypair, cluster=NAME, state_store=store, name="service-account", state="staged")
    too_early = run_here(kops_keypair, cluster=NAME, state_store=store, name="service-account", state="primary")
    assert "is not applied" in too_early["msg"]

    succeed(kops_terraform, state="absent", **folder)
    succeed(kops_cluster, state="absent", **named)
    place = {"zones": [gce.ZONE], "project": gce.PROJECT} if store == gce.STORE else {"zones": ["us-east-1a"]}
    left = succeed(kops_leftovers_info, **named, **place)
    assert left["resources"] + left["files"] == []


def test_a_direct_cluster_is_imported_with_nothing_replaced(sandbox, cloud, tmp_path):
    documents, store = cloud
    succeed(kops_cluster, definition=documents(), state_store=store)
    succeed(kops_cluster, name=NAME, state_store=store, target="terraform", out=str(tmp_path))
    planned = succeed(kops_terraform, check_mode=True, name=NAME, state_store=store, path=str(tmp_path))
    assert len(planned["plan"]["changes"]) > 40
    # Google's provider cannot import objects, and so uploads the same bytes again.
    assert [name for name in disruptions(planned) if not name.startswith(GOOGLE_OBJECTS)] == []
    assert not [
        each for each in planned["plan"]["changes"] if "aws_launch_template." in each["name"] and not each["fields"]
    ]


@pytest.mark.skipif(not shutil.which("kops"), reason="no kops is on PATH")
def test_our_output_takes_the_place_of_kops_own(sandbox, cloud, tmp_path):
    documents, store = cloud
    named = {"name": NAME, "state_store": store}
    output = {"definition": documents(), "state_store": store, "target": "terraform", "out": str(tmp_path)}
    first = succeed(kops_cluster, engine="kops", **output)
    succeed(kops_terraform, path=str(tmp_path), targets=first["apply_first"], **named)
    assert not succeed(kops_cluster, engine="kops", **output)["needs_second_pass"]
    succeed(kops_terraform, path=str(tmp_path), **named)
    assert not succeed(kops_cluster, engine="kops", **output)["changed"]

    ours = succeed(kops_cluster, **output)
    # In a VPC that Terraform makes, kOps never finds the balancer's private addresses, which these nodes need.
    assert bool(ours["needs_roll"]) == (store != gce.STORE) and not (tmp_path / "imports.tf").exists()
    assert disruptions(succeed(kops_terraform, check_mode=True, path=str(tmp_path), **named)) == []
