"""What `kops_terraform` and the role check around Terraform. tests/terraform runs the real program."""

import pytest
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_etcd_restore, kops_terraform
from support.day_two import role
from support.manifests import NAME, cluster
from support.restores import Patient
from support.runs import run_here
from support.tofu import FakeTofu

MAIN, EVENTS = (f"aws_ebs_volume.a-etcd-{name}-test-k8s-local" for name in ("main", "events"))


def test_a_harmful_plan_is_not_applied(sandbox, tmp_path):
    out = tmp_path / "out"

    def run(label, *steps, **options):
        tofu = FakeTofu(tmp_path / label, *steps)
        return run_here(kops_terraform, name=NAME, path=str(out), binary=tofu.binary, **options), tofu.has_applied

    run_here(kops_cluster, definition=cluster(), deletion_protection=True)
    assert "holds no .tf file" in run("nothing-written")[0]["msg"]
    run_here(kops_cluster, name=NAME, target="terraform", out=str(out))

    for label, steps, options, cause in [
        ("no-state", [("create", MAIN), ("create", EVENTS)], {}, "a second copy"),
        ("new-volume", [("replace", MAIN)], {}, "etcd-volume-replaced"),
        ("protected", [("delete", MAIN)], {"state": "absent"}, "deletion_protection"),
    ]:
        result, has_applied = run(label, *steps, **options)
        assert cause in result["msg"] and not has_applied

    checked, has_applied = run("checked", ("update", "aws_vpc.main"), check_mode=True)
    assert checked["changed"] and not has_applied
    assert not run("another", ("delete", "aws_vpc.main"), plan_digest=checked["plan_digest"])[1]
    assert run("approved", ("update", "aws_vpc.main"), plan_digest=checked["plan_digest"])[1]


@pytest.mark.thorough
def test_the_role_stops_for_a_pipeline_or_makes_the_second_pass(sandbox, play, tmp_path):
    options = {"definition": cluster(), "target": "terraform", "out": "out"}
    play(role("cluster", options=options))
    assert "run this role again" in play.last.output and (tmp_path / "out/kubernetes.tf").exists()

    tofu = FakeTofu(tmp_path / "bin", ("create", "aws_vpc.main"))
    play(role("cluster", options=options, terraform_binary=tofu.binary, terraform_module="k8s"))
    first, second = (call for call in tofu.calls if call[0] == "plan")
    assert "-target=module.k8s.aws_lb.api-test-k8s-local" in first and not any("-target" in each for each in second)


@pytest.mark.thorough
def test_a_backup_is_restored_into_a_cluster_that_terraform_owns(kube_sandbox, tmp_path):
    patient = Patient("gce")
    patient.succeed(kops_cluster, target="terraform", out=str(tmp_path))
    patient.note("kept")
    patient.back_up()
    patient.drop("kept")
    patient.succeed(kops_etcd_restore, backup="latest")
    assert patient.notes() == {"kept"}
