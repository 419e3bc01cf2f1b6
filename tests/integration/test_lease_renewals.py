"""The lease on the clouds' stores, with stalled requests and versioned buckets."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store import lease
from ansible_collections.kopsible.kops.plugins.module_utils._store.cluster_folder import ClusterFolder
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores
from ansible_collections.kopsible.kops.plugins.modules import kops_state_store
from support.runs import run_here
from support.sandbox import eventually


def folder_in(store):
    return ClusterFolder(Stores(Sessions()), f"{store}/a.k8s.local")


@pytest.mark.parametrize("scheme", ["s3", "gs", "swift"])
def test_a_stalled_renewal_is_given_up_and_repeated(sandbox, monkeypatch, scheme):
    monkeypatch.setattr(lease, "RENEWAL", 0.3)
    monkeypatch.setattr(lease, "RENEWAL_TIMEOUT", 1)
    with lease.Lease(folder_in(f"{scheme}://kops-state"), "a roll", 0) as held:
        # From now on, no write gets an answer.
        sandbox.control("calls", clear=True)
        sandbox.control("faults", hold_at_write=1, hold_before_effect=True)
        eventually(lambda: sum(call["write"] for call in sandbox.control("calls")) >= 2, timeout=50)
        stalled_at = held._renewed
        sandbox.control("faults")
        eventually(lambda: held._renewed > stalled_at)
        held.check()


@pytest.mark.parametrize("store", ["s3://versioned", "gs://versioned"])
def test_the_leases_old_versions_do_not_pile_up(sandbox, monkeypatch, store):
    project = {"project": "sandbox-project"} if store.startswith("gs") else {}
    assert run_here(kops_state_store, state_store=store, **project)["changed"]
    monkeypatch.setattr(lease, "RENEWAL", 0.05)
    monkeypatch.setattr(lease, "_RENEWALS_KEPT", 3)
    folder = folder_in(store)
    files, url = folder.stores.of(store), folder.url(lease.LEASE)
    for text in (b"one", b"two"):
        files.write(url + ".bak", text)
    with lease.Lease(folder, "a roll", 0) as held:
        eventually(lambda: held._renewals > 10 and len(files.old_versions(url)) < 6)
        held.discard = True
    assert [version.url for version in files.old_versions(url)] == [url + ".bak"]
