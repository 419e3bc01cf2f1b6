"""Listing backups, and refusing those that cannot be restored. No Kubernetes is needed for either."""

import gzip

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.concurrency import parallel
from ansible_collections.kopsible.kops.plugins.module_utils._operations.restore import snapshots
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_etcd_backup_info, kops_etcd_restore
from support import manifests
from support.backups import Shelf, snapshot
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.runs import run_here


@pytest.mark.parametrize("count", [40, pytest.param(3000, marks=pytest.mark.thorough)])
@pytest.mark.parametrize("cloud", [*CLOUDS, "local"])
def test_backups_are_listed_newest_first_with_few_reads(sandbox, tmp_path, cloud, count):
    store = CLOUDS[cloud].store if cloud in CLOUDS else f"file://{tmp_path}"
    shelf = Shelf(store)
    # One stands out in the middle, where no sampling would look.
    versions = ["3.5.9" if minute == 7 else "3.5.21" if minute < 30 else "3.6.4" for minute in range(count)]
    etcds = ["main", "events"] * (count // 2)
    names = parallel(lambda minute: shelf.add(etcds[minute], minute, versions[minute]), range(count), 8)
    shelf.add("main", count, version=None)
    sandbox.writes()

    listed = run_here(kops_etcd_backup_info, name=NAME, state_store=store)["backups"]
    assert len(sandbox.control("calls")) < 25
    assert listed[::-1] == [
        {"etcd_cluster": etcd, "name": name, "time": name[:20], "size": len(snapshot()), "etcd_version": version}
        for etcd, name, version in zip(etcds, names, versions, strict=True)
    ]
    assert (
        run_here(kops_etcd_backup_info, name=NAME, state_store=store, etcd_cluster="events")["backups"] == listed[::2]
    )
    assert (
        "use events or main" in run_here(kops_etcd_backup_info, name=NAME, state_store=store, etcd_cluster="x")["msg"]
    )
    assert "check the name" in run_here(kops_etcd_backup_info, name="other.k8s.local", state_store=store)["msg"]


@pytest.mark.thorough
def test_what_a_request_means_and_what_is_refused(sandbox):
    assert run_here(kops_cluster, definition=manifests.cluster())["changed"]
    shelf = Shelf(CLOUDS["aws"].store)

    def ask(backup, **options):
        return run_here(kops_etcd_restore, name=NAME, backup=backup, **options)

    def pair(backup):
        return [each["name"] for each in ask(backup, check_mode=True)["backups"]]

    assert "has no finished backup" in ask("latest")["msg"]
    first = shelf.add("main", 0)
    assert pair("latest") == [first]
    second, early, late = shelf.add("main", 15), shelf.add("events", 2), shelf.add("events", 16)
    shelf.add("main", 30, version=None)
    assert pair(" latest\n") == pair(second) == pair(late) == pair("2026-03-01T00:15:00Z") == [second, late]
    assert pair("2026-03-01T01:14:59+01:00") == pair("2026-03-01 00:10") == [first, early]

    whole = snapshot()
    refusals = {
        "": "is missing",
        "yesterday": "neither a backup's name nor a time",
        "2026-02-28T00:00:00Z": f"the oldest is {first}",
        "2026-03-01T00:30:00Z-000030": "no finished backup",
        shelf.add("main", 40, data=whole[:-9]): f"the one before it is {second}",
        shelf.add("main", 41, data=gzip.compress(b"x" + gzip.decompress(whole)[1:])): "checksum does not fit",
        shelf.add("main", 42, data=b""): "is damaged",
        shelf.add("main", 43, version="new"): "names no version",
        shelf.add("main", 44, version="3.9.0"): "runs the older",
        shelf.add("main", 45, version="3.4.13"): "the nodes have only",
        shelf.add("main", 46, data=snapshot(b"k8s:enc:aescbc:v1:key1:...")): "is encrypted with key1",
    }
    sandbox.writes()
    for backup, words in refusals.items():
        assert words in ask(backup)["msg"]
    assert "no longer the approved one" in ask(first, plan_digest=ask(second, check_mode=True)["plan_digest"])["msg"]
    assert sandbox.writes() == []

    sandbox.write("backups/etcd/main/control/2026-03-02T00:00:00Z-000000/_command.json", "{}")
    assert "another restore waits there" in ask(first)["msg"]


@pytest.mark.parametrize("chunk", [1, 31, 33, 4100, 5000])
def test_a_snapshot_reads_the_same_in_pieces_of_any_size(monkeypatch, chunk):
    monkeypatch.setattr(snapshots, "_CHUNK", chunk)
    found = snapshots.examine(snapshot(b"k8s:enc:kms:v2:vault:x signature"), ["begin\nsignature\nend\n-----"])
    assert found == snapshots.Snapshot("", frozenset(["vault"]), knows_certificate=True)
