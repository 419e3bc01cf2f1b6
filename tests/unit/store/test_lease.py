import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store import lease
from ansible_collections.kopsible.kops.plugins.module_utils._store.cluster_folder import ClusterFolder
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import Conflict
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores


@pytest.fixture
def view(tmp_path):
    def open_folder():
        folder = ClusterFolder(Stores(Sessions()), f"file://{tmp_path}/c.k8s.local")
        folder.paths()
        return folder

    return open_folder


def test_a_second_writer_fails_naming_the_first(view):
    with lease.Lease(view(), "a roll", 0), pytest.raises(KopsError, match=r"being changed by a roll on .*process"):
        lease.Lease(view(), "a change", 0).__enter__()


def test_a_writer_learns_whether_its_view_is_still_fresh(view):
    for _ in range(2):
        stale = view()
        with lease.Lease(view(), "one", 0) as first:
            assert not first.others_wrote
        with lease.Lease(stale, "two", 0) as second:
            assert second.others_wrote


def test_no_update_is_lost_among_many_writers(view):
    def add_one(_):
        with lease.Lease(view(), "counting", 60):
            folder = view()
            folder.write("count", b"%d" % (int(folder.read("count") or 0) + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(6)))
    assert view().read("count") == b"6"


def test_the_lease_of_a_dead_writer_elsewhere_expires(view, monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY", 0.2)
    view().write(lease.LEASE, json.dumps({"holder": "far away", "token": str(uuid.uuid4())}).encode())
    with lease.Lease(view(), "here", 30) as taken:
        assert taken.others_wrote


def test_a_holder_that_was_overtaken_stops_writing(view, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.01)
    folder = view()
    with lease.Lease(folder, "slow", 0) as held, pytest.raises(KopsError, match="was lost"):
        folder.stores.of(folder.base).write(folder.url(lease.LEASE), b'{"holder": "other"}')
        for _ in range(3000):
            held.check()
            time.sleep(0.01)
    assert b"other" in view().read(lease.LEASE)


def test_a_file_that_changed_since_it_was_read_is_not_overwritten(view):
    late = view()
    view().write("config", b"theirs")
    with pytest.raises(Conflict):
        late.write("config", b"ours")
    assert view().read("config") == b"theirs"
