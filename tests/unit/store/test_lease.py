import itertools
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError, KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store import lease, outdated, stored, superseded
from ansible_collections.kopsible.kops.plugins.module_utils._store.cluster_folder import ClusterFolder
from ansible_collections.kopsible.kops.plugins.module_utils._store.own_files import own_bytes
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import Conflict
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores
from support.sandbox import eventually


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
    for _number in range(2):
        stale = view()
        with lease.Lease(view(), "one", 0) as first:
            assert not first.others_wrote
        with lease.Lease(stale, "two", 0) as second:
            assert second.others_wrote


def test_no_update_is_lost_among_many_writers(view):
    def add_one(_number):
        with lease.Lease(view(), "counting", 60):
            folder = view()
            folder.write("count", b"%d" % (int(folder.read("count") or 0) + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(6)))
    assert view().read("count") == b"6"


def test_the_lease_of_a_dead_writer_elsewhere_expires(view, monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY", 0.2)
    view().write(lease.LEASE, json.dumps({"format": 1, "holder": "far away", "token": str(uuid.uuid4())}).encode())
    with lease.Lease(view(), "here", 30) as taken:
        assert taken.others_wrote


def test_a_holder_that_was_overtaken_stops_writing(view, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.01)
    folder = view()
    with lease.Lease(folder, "slow", 0) as held, pytest.raises(KopsError, match="was lost"):
        folder.stores.of(folder.base).write(folder.url(lease.LEASE), b'{"holder": "other"}')
        for _number in range(3000):
            held.check()
            time.sleep(0.01)
    assert b"other" in view().read(lease.LEASE)


def test_a_file_that_changed_since_it_was_read_is_not_overwritten(view):
    late = view()
    view().write("config", b"theirs")
    with pytest.raises(Conflict):
        late.write("config", b"ours")
    assert view().read("config") == b"theirs"


def lose_replies(monkeypatch, folder, count):
    """The next writes take effect, and then fail."""
    store = folder.stores.of(folder.base)
    put, left = store._put, [count]

    def unanswered(*arguments):
        version = put(*arguments)
        left[0] -= 1
        if left[0] >= 0:
            raise CloudError("no reply")
        return version

    monkeypatch.setattr(store, "_put", unanswered)


def test_a_holder_keeps_the_lease_when_replies_to_its_renewals_are_lost(view, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.01)
    folder = view()
    with lease.Lease(folder, "a roll", 0) as held:
        lose_replies(monkeypatch, folder, 3)
        eventually(lambda: json.loads(view().read(lease.LEASE))["renewals"] > 6)
        held.check()
    assert json.loads(view().read(lease.LEASE))["holder"] is None


def test_the_lease_is_released_after_an_unanswered_renewal(view, monkeypatch):
    folder = view()
    with lease.Lease(folder, "a roll", 0) as held:
        lose_replies(monkeypatch, folder, 1)
        with pytest.raises(CloudError):
            held._write("a roll")
    assert json.loads(view().read(lease.LEASE))["holder"] is None


def test_a_run_that_could_not_let_go_does_not_hold_up_the_next_one_here(view, monkeypatch):
    monkeypatch.setattr(lease, "SETTLING", 0)
    folder = view()
    lose_replies(monkeypatch, folder, 1)
    with pytest.raises(CloudError):
        lease.Lease(folder, "unlucky", 0).__enter__()
    with lease.Lease(view(), "next", 0) as taken:
        assert taken.others_wrote


def test_a_writer_that_keeps_renewing_is_not_overtaken(view, monkeypatch):
    waiter, clock = lease.Lease(view(), "waiting", 0), itertools.count(step=lease.EXPIRY / 3)
    monkeypatch.setattr(lease, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    for renewals in range(9):
        view().write(lease.LEASE, own_bytes({"holder": "far away", "token": "t", "renewals": renewals}))
        assert not waiter._try_to_take()
    assert any(waiter._try_to_take() for _number in range(4))


@pytest.mark.parametrize(
    ("path", "read"),
    [
        (lease.LEASE, lambda folder: lease.Lease(folder, "a change", 0).__enter__()),
        (stored.SETTINGS, stored.read_settings),
        (superseded.SUPERSEDED, superseded.superseded_specs),
        (outdated.OUTDATED, outdated.read_marks),
    ],
)
def test_a_file_of_a_newer_format_is_named_and_left_alone(view, path, read):
    view().write(path, b'{"format": 2}')
    with pytest.raises(KopsError, match=f"{path}: .*upgrade the collection"):
        read(view())
    assert view().read(path) == b'{"format": 2}'
