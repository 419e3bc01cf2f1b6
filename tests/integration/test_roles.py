"""The roles, through their playbooks. The molecule scenarios and the tests of upgrades run them too."""

import json

from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_status_info
from support.day_two import present, role
from support.manifests import NAME, cluster, group
from support.playbooks import CHECKOUT, task
from support.runs import run_here

MOCK = {"mock": True}


def run(play, playbook, /, *flags, succeeds=True, **variables):
    extra = json.dumps({f"{playbook}_{key}": value for key, value in variables.items()})
    results = play.start_playbook(f"kopsible.kops.{playbook}", flags=["-e", extra, *flags]).wait(succeeds)
    return any(result.get("changed") for result in results)


def test_a_state_store_is_private_versioned_and_encrypted(sandbox, play):
    store = {"url": "s3://new-store/clusters", "location": "eu-west-1", "connection": MOCK}
    assert run(play, "state_store", "--check", "--diff", **store) and sandbox.writes() == []
    assert run(play, "state_store", **store) and not run(play, "state_store", **store)
    s3, bucket = sandbox.aws("s3"), {"Bucket": "new-store"}
    assert s3.get_bucket_location(**bucket)["LocationConstraint"] == "eu-west-1"
    assert s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
    assert list(s3.get_public_access_block(**bucket)["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert s3.get_bucket_encryption(**bucket)["ServerSideEncryptionConfiguration"]["Rules"]


def test_a_bucket_in_use_is_changed_only_on_request_and_keeps_its_key(sandbox, play):
    s3, bucket = sandbox.aws("s3"), {"Bucket": "kops-state"}
    own_key = {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "mine"}
    s3.put_bucket_encryption(
        **bucket, ServerSideEncryptionConfiguration={"Rules": [{"ApplyServerSideEncryptionByDefault": own_key}]}
    )
    sandbox.write("config", b"")
    left, shared, updated = play(
        task("kops_state_store", update=False),
        task("kops_state_store", update=False, state_store="s3://kops-state/empty"),
        task("kops_state_store"),
    )
    assert not (left["changed"] or shared["changed"]) and updated["enabled"] == ["private", "versioned"]
    (rule,) = s3.get_bucket_encryption(**bucket)["ServerSideEncryptionConfiguration"]["Rules"]
    assert rule["ApplyServerSideEncryptionByDefault"] == own_key


def test_check_mode_works_before_the_cluster_or_its_store_exists(sandbox, play, tmp_path):
    options = {"definition": cluster(), **MOCK}
    assert run(play, "cluster", "--check", options=options, kubeconfig=str(tmp_path / "config"))
    assert run(play, "cluster", "--check", options=options | {"state_store": "s3://not-yet"})
    assert sandbox.writes() == [] and not (tmp_path / "config").exists()


def test_an_unhealthy_cluster_fails_the_role_and_the_plays_defaults_hold(sandbox, play):
    step = role("cluster", options={"definition": cluster()}, connection={}, wait_timeout=0)
    play.start(step, module_defaults={"group/kopsible.kops.kops": MOCK}).wait(succeeds=False)
    assert f"{NAME} is not healthy" in play.last.output


def test_only_a_healthy_cluster_that_needs_no_roll_is_settled(kube_sandbox, play, tmp_path):
    def settled(machine):
        spec = cluster(groups=[group("nodes", size=1, machineType=machine)])
        return run_here(kops_cluster, definition=spec, look_if_unchanged=True).get("settled_status")

    assert settled("t3.medium") is None
    status = run_here(kops_status_info, name=NAME, wait=True, wait_timeout=240)
    assert settled("t3.medium")["instances"] == status["instances"]

    show = {"ansible.builtin.debug": {"msg": "{{ [cluster_status.healthy, cluster_roll_result.finished] }}"}}
    *steps, shown = play(role("cluster", options={"name": NAME}, kubeconfig=str(tmp_path / "config")), show)
    assert any("settled_status" in step for step in steps) and shown["msg"] == [True, True]
    assert NAME in (tmp_path / "config").read_text()

    # The first run changes the group, and the second finds its instance outdated.
    assert [settled("t3.large"), settled("t3.large")] == [None, None]


def test_the_cluster_role_does_not_take_absent_for_present(sandbox, play):
    run(play, "cluster", options={"definition": cluster(), "state": "absent", **MOCK}, succeeds=False)
    assert "kopsible.kops.teardown" in play.last.output and sandbox.writes() == []


def test_the_roll_takes_the_limits_that_were_given_for_the_cluster(sandbox, play):
    given = {"lifecycle_overrides": {"iam-role": "ignore"}, "drain_timeout": 5, "lock_timeout": 7}
    variables = {"cluster_options": {"name": NAME, **given}, "cluster_roll_options": {"lock_timeout": 9}}
    (shown,) = play(
        {"ansible.builtin.debug": {"var": "_cluster_roll"}},
        vars=variables | {"cluster_connection": {}, "cluster_api_server": ""},
        vars_files=[str(CHECKOUT / "roles/cluster/vars/main.yml")],
    )
    assert shown["_cluster_roll"] == given | {"lock_timeout": 9}


def test_in_the_collections_playbooks_relative_paths_are_the_callers(sandbox, play, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps(cluster()))
    assert run(play, "cluster", options={"src": "manifest.json", **MOCK}, kubeconfig="admin", wait=False, roll=False)
    assert (tmp_path / "admin").exists()


def test_teardown_needs_a_name_and_honours_check_mode(sandbox, play):
    play(present(cluster()))
    sandbox.writes()
    run(play, "teardown", connection=MOCK, succeeds=False)
    assert "teardown_name" in play.last.output
    assert run(play, "teardown", "--check", name=NAME, connection=MOCK) and sandbox.writes() == []
    assert run(play, "teardown", name=NAME, connection=MOCK) and sandbox.files() == []
