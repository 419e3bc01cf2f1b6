"""Replies that the sandbox does not give."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._gce.compute import Compute
from ansible_collections.kopsible.kops.plugins.module_utils._gce.place import Place
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.google import GoogleSession

PENDING = {"status": "RUNNING", "selfLink": "operation"}
DONE = {"status": "DONE"}


class Scripted(GoogleSession):
    def __init__(self, replies):
        self.replies, self.queries = list(replies), []

    def call(self, method, url, body=None, /, **query):
        self.queries.append(query)
        return self.replies.pop(0)


def compute(*replies):
    return Compute(Scripted(replies), Place("p", "us-east1", "p", "net"))


def failed(code, message="no"):
    return DONE | {"httpErrorStatusCode": 400, "error": {"errors": [{"code": code, "message": message}]}}


def test_an_operation_that_fails_late_fails_the_write():
    with pytest.raises(CloudError, match="QUOTA_EXCEEDED: out of CPUs"):
        compute(PENDING, PENDING, failed("QUOTA_EXCEEDED", "out of CPUs")).write("POST", "link")


@pytest.mark.parametrize(
    "failure",
    [
        failed("RESOURCE_NOT_READY"),
        failed("INVALID", "Service account a@b does not exist"),
        failed("BAD_REQUEST", "There is a peering operation in progress on the local or peer network."),
    ],
)
def test_a_passing_failure_is_sent_again_as_a_new_request(failure):
    api = compute(failure, DONE)
    api.write("POST", "link")
    assert len({query["requestId"] for query in api.session.queries}) == 2


def test_only_the_clusters_region_has_to_answer():
    def page(silent):
        return {"items": {"zones/us-east1-b": {"disks": [{"name": "d"}]}}, "unreachables": [f"zones/{silent}"]}

    assert compute({"nextPageToken": "1"}, page("us-east10-a")).listed("disks", "aggregated") == [{"name": "d"}]
    with pytest.raises(CloudError, match="us-east1-c is unreachable"):
        compute(page("us-east1-c")).listed("disks", "aggregated")
