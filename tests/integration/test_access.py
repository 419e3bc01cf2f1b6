"""The way to a cluster's API."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._operations import access
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_kubeconfig
from support import gce, manifests
from support.runs import run_here

PRIVATE = {"name": "a", "type": "Private", "region": gce.REGION, "cidr": "10.0.16.0/20"}


@pytest.mark.parametrize(
    ("store", "documents", "needs_groups"),
    [
        ("s3://kops-state", manifests.cluster(), False),
        (gce.STORE, gce.cluster(), False),
        (gce.STORE, gce.cluster(api={"loadBalancer": {"type": "Internal"}}, subnets=[PRIVATE]), True),
    ],
    ids=["aws", "gce", "gce-internal"],
)
def test_many_groups_are_read_only_if_the_address_depends_on_them(sandbox, monkeypatch, store, documents, needs_groups):
    assert not run_here(kops_cluster, state_store=store, definition=documents).get("failed")
    monkeypatch.setattr(access, "WORKERS", 1)  # so that two are many
    sandbox.control("calls", clear=True)
    assert run_here(kops_kubeconfig, state_store=store, name=manifests.NAME)["kubeconfig"]
    assert any("instancegroup" in call["path"] for call in sandbox.control("calls")) == needs_groups
