"""Replies that the sandbox does not give."""

import json
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.resources import servers, slow
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import Conflict
from ansible_collections.kopsible.kops.plugins.module_utils._store.swift import SwiftStore

MISSING = CloudError("no such thing", status=404)


class Scripted:
    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def request(self, method, service, path, query=None, **content):
        self.requests.append((method, query or content.get("json")))
        reply = self.replies.pop(0)
        if isinstance(reply, CloudError):
            raise reply
        return SimpleNamespace(status_code=202, headers={}, content=json.dumps(reply), json=lambda: reply)


def test_a_request_that_outlives_its_proxy_is_not_repeated():
    session, sightings = Scripted(CloudError("Gateway Time-out", status=504)), [None, None, {"id": "made"}]
    assert api.Api(session).create(api.NETWORKS, {"name": "n"}, lambda: sightings.pop(0)) == {"id": "made"}
    assert len(session.requests) == 1


def test_server_groups_are_paged_by_offset():
    session = Scripted({"server_groups": [{}] * 1000}, {"server_groups": [{}]})
    assert len(api.Api(session).listed(api.SERVER_GROUPS)) == 1001
    assert session.requests[1] == ("GET", {"offset": 1000})


def test_a_soft_deleted_server_is_made_to_let_go():
    session = Scripted({"server": {"status": "SOFT_DELETED"}}, {}, MISSING)
    servers.await_server_gone(api.Api(session), "1")
    assert session.requests[1] == ("POST", {"forceDelete": None})


@pytest.mark.parametrize(
    ("status", "updated_at", "replaced"),
    [
        ("error", "2026-01-01T00:00:09.000000", True),
        ("error", None, True),
        ("error", "2026-01-01T00:05:00.000000", False),
        ("error_extending", "2026-01-01T00:00:09.000000", False),
        ("available", "2026-01-01T00:00:09.000000", False),
    ],
)
def test_only_what_cannot_hold_data_is_replaced(status, updated_at, replaced):
    volume = {"status": status, "created_at": "2026-01-01T00:00:00.000000", "updated_at": updated_at}
    assert slow.broke_when_new(volume) is replaced


def test_a_write_that_swift_drops_is_a_conflict():
    with pytest.raises(Conflict):
        SwiftStore(Scripted({}, MISSING)).write("swift://state/file", b"text")
