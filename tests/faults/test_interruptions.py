"""Single moments that the life cycle's samples do not hit. They are the same on every cloud, so one is enough."""

import contextlib
from collections import Counter

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.module_utils._operations.transaction import Proposal, transact
from ansible_collections.kopsible.kops.plugins.module_utils._operations.workspace import Workspace
from ansible_collections.kopsible.kops.plugins.module_utils._plan.plan import Plan
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from ansible_collections.kopsible.kops.plugins.module_utils._store.lease import Lease
from support.disturbed_life import succeed
from support.life_cycle import CLOUDS
from support.manifests import NAME

AWS = CLOUDS["aws"]


def test_a_delete_takes_what_a_first_run_stored_before_config(sandbox):
    control("faults", deny=True, only="^s3 PUT .*/config$", latency=0.2)
    assert AWS.start("create", apply=False).result()["done"]
    control("faults")
    assert succeed(AWS.start("delete"))["changed"]
    assert sandbox.files() == []


def test_without_config_a_folder_that_has_keys_is_left_alone(sandbox):
    succeed(AWS.start("create", apply=False))
    sandbox.write("pki/private/kubernetes-ca/keyset.yaml", b"keys")
    sandbox.aws("s3").delete_object(Bucket="kops-state", Key=f"{NAME}/config")
    assert not succeed(AWS.start("delete"))["changed"]
    assert "instancegroup/nodes" in sandbox.files()


def test_a_run_straight_after_a_kill_waits_until_the_last_write_shows(sandbox):
    control("faults", lag=4, only=" CreateVpc ", hold_at_write=1)
    run = AWS.start("create")
    assert control("wait_for_hold", timeout=300)
    run.kill()
    control("release")
    succeed(AWS.start("create"))
    control("faults")
    assert len([vpc for vpc in sandbox.aws("ec2").describe_vpcs()["Vpcs"] if not vpc["IsDefault"]]) == 1


def test_keys_that_have_expired_are_not_tried_for_minutes(sandbox):
    control("faults", expire_at_call=1, only="^s3 ")
    assert "ExpiredToken" in AWS.start("delete").result()["msg"]
    assert max(Counter(call["path"] for call in control("calls") if call["fault"]).values()) <= 3


def test_an_error_before_or_after_the_changes_says_what_was_done(sandbox):
    succeed(AWS.start("create"))
    control("faults", deny=True, only="PUT .*/superseded.json")
    before = AWS.start("change").result()
    assert before["failed"] and before["done"] == []
    control("faults", deny=True, only="^s3 (DELETE|POST) ")
    after = AWS.start("change").result()
    control("faults")
    assert after["failed"] and after["changed"] and "update spec config" in after["done"]
    assert succeed(AWS.start("change"))["plan"]["changes"] == []


@pytest.mark.parametrize("others_wrote", [True, False])
def test_what_vanishes_while_another_writer_works_is_looked_for_again(tmp_path, others_wrote):
    workspace, attempts = Workspace(Task(state_store=str(tmp_path), lock_timeout=0)), []

    def propose(folder):
        attempts.append(folder.paths())
        if len(attempts) > 1:
            return Proposal(Plan({}))
        if others_wrote:
            with Lease(workspace.folder(NAME), "a delete", 0):
                pass
        raise CloudError("LoadBalancerNotFound", status=400)

    with contextlib.nullcontext() if others_wrote else pytest.raises(CloudError):
        transact(workspace, NAME, propose)
    assert len(attempts) == 1 + others_wrote
