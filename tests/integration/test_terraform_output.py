"""`target: terraform`, as far as it goes without running Terraform."""

import re
import stat

import pytest
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_instance_group
from support import gce
from support.day_two import planned
from support.manifests import NAME, cluster, group
from support.runs import run_here

OWNED = ["owned-by-terraform"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def write(sandbox, out):
    def run(documents, **options):
        return run_here(kops_cluster, **{"definition": documents, "target": "terraform", "out": str(out)} | options)

    return run


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def risks(result):
    return [risk["name"] for risk in result["plan"]["risks"] if risk["needs_approval"]]


def test_it_writes_what_was_planned_and_nothing_to_the_cloud(sandbox, write, out):
    documents = cluster(groups=[group("nodes"), group("spare")], cloudLabels={"note": '${a} %{b} "c"'})
    checked = write(documents, check_mode=True)
    assert checked["changed"] and not out.exists() and not sandbox.writes()
    assert ("create", "vpc", NAME) in planned(checked, "delegated") and "Left for Terraform" in checked["summary"]

    written = write(documents, plan_digest=checked["plan_digest"])
    assert written["needs_second_pass"] and "aws_lb.api-test-k8s-local" in written["apply_first"]
    assert {call["service"] for call in sandbox.writes()} == {"s3"}
    first = contents(out)
    assert rb'"$${a} %%{b} \"c\""' in first["kubernetes.tf"]
    assert not any(b"known after apply" in data for data in first.values())
    assert {stat.S_IMODE(path.stat().st_mode) for path in out.glob("data/*_content")} == {0o600}
    assert not write(documents)["changed"] and not sandbox.writes() and contents(out) == first

    (out / "backend.tf").write_text("# mine\n")
    (out / "data/mine_content").write_text("mine")
    write(cluster(), purge_instance_groups=True)
    assert {name for name in first.keys() - contents(out).keys() if "spare" not in name} == set()
    assert {"backend.tf", "data/mine_content"} <= contents(out).keys() and not list(out.glob("data/*spare*"))


def test_a_cluster_that_terraform_owns_is_not_changed_directly(sandbox, write):
    write(cluster())
    sandbox.writes()
    for options in ({"definition": cluster()}, {"name": NAME, "state": "absent"}):
        refused = run_here(kops_cluster, **options)
        assert refused["failed"] and risks(refused) == OWNED
    assert not sandbox.writes()
    assert run_here(kops_instance_group, cluster=NAME, name="nodes", max_size=3, apply=False)["changed"]

    assert run_here(kops_cluster, name=NAME, allow_risks=OWNED)["changed"]
    assert risks(run_here(kops_instance_group, cluster=NAME, name="nodes", max_size=4)) == OWNED
    run_here(kops_cluster, name=NAME, target="direct", allow_risks=OWNED)
    assert not run_here(kops_instance_group, cluster=NAME, name="nodes", max_size=4).get("failed")


def test_mistakes_are_refused_with_nothing_written(sandbox, write, out):
    out.mkdir()
    (out / "kubernetes.tf").write_text('resource "aws_vpc" "mine" {}\n')
    assert "was not generated" in write(cluster())["msg"]
    assert "out: is missing" in write(cluster(), out="")["msg"]
    assert "only for Terraform" in write(cluster(), target="direct")["msg"]
    assert not sandbox.writes()

    (out / "kubernetes.tf").unlink()
    write(cluster())
    assert "a folder of its own" in write(cluster("other.k8s.local"))["msg"]
    assert sandbox.files("other.k8s.local") == []


def test_a_direct_cluster_is_imported_upgraded_in_stages_and_handed_over(sandbox, write, out):
    run_here(kops_cluster, definition=cluster(kubernetesVersion="1.33.5"))
    assert "does not own" in run_here(kops_cluster, name=NAME, state="absent", target="terraform")["msg"]
    moved = write(cluster(kubernetesVersion="1.33.5"))
    assert not (moved["needs_second_pass"] or moved["needs_roll"] or moved["plan"].get("delegated"))
    blocks = re.findall(r'^resource "(.+)" "(.+)"', (out / "kubernetes.tf").read_text(), re.MULTILINE)
    assert set(re.findall(r"to = (.+)", (out / "imports.tf").read_text())) == set(map(".".join, blocks))

    staged = write(cluster())
    assert staged["waiting_groups"] == ["nodes"] and list(staged["needs_roll"]) == ["control-a"]
    assert "1.33.5" in (out / "data/aws_s3_object_nodeupconfig-nodes_content").read_text()
    assert risks(write(cluster(clusterDNSDomain="other.local"))) == ["dns-domain-changed"]

    write(cluster(), lifecycle_overrides={"IAMRole": "ExistsAndWarnIfChanges"}, cloud_only=True)
    text = (out / "kubernetes.tf").read_text()
    assert 'resource "aws_iam_role"' not in text and "from = aws_iam_role.nodes-test-k8s-local" in text


@pytest.mark.thorough
def test_google_cloud_with_provider_settings_and_files_that_we_store(sandbox, write, out):
    documents = gce.cluster(target={"terraform": {"providerExtraConfig": {"access_token": "hunter2-hunter2"}}})
    options = {"state_store": gce.STORE, "feature_flags": ["-TerraformManagedFiles"]}
    written = write(documents, **options)
    text = (out / "kubernetes.tf").read_text()
    assert "hunter2-hunter2" in text and "hunter2" not in str(written) and "google_storage_bucket_object" not in text
    assert stat.S_IMODE((out / "kubernetes.tf").stat().st_mode) == 0o600
    assert ("create", "file", "igconfig/node/nodes/nodeupconfig.yaml") in planned(written)
    assert not write(documents, **options)["changed"]
