"""Habits of Google Cloud that terraform-provider-google knows of."""

import json
from types import SimpleNamespace

import pytest
import requests
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._gce.compute import Compute
from ansible_collections.kopsible.kops.plugins.module_utils._gce.place import Place
from ansible_collections.kopsible.kops.plugins.module_utils._gce.resources.iam import ServiceAccounts
from ansible_collections.kopsible.kops.plugins.module_utils._gce.resources.managers import Managers
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Resource
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.google import GoogleOptions, GoogleSession
from support.aws_replies import no_waiting  # noqa: F401  # pylint: disable=unused-import

pytestmark = pytest.mark.usefixtures("no_waiting")

DONE = (200, {"status": "DONE"})
PER_MINUTE = "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service 'compute'"


def refusal(status, reason, message="no", **more):
    return status, {"error": {"message": message, "errors": [{"reason": reason}], **more}}


class Scripted(GoogleSession):
    def __init__(self, *replies):
        super().__init__(GoogleOptions())
        self.left = list(replies)

    def _authorised(self):
        def request(*_arguments, **_named):
            reply = requests.Response()
            reply.status_code, body = self.left.pop(0)
            reply._content = json.dumps(body).encode()
            return reply

        return SimpleNamespace(request=request)

    def kind(self, kind):
        place = Place("p", "us-east1", "p", "net")
        return kind(SimpleNamespace(session=self, cluster=None, place=place, compute=Compute(self, place)))


@pytest.mark.parametrize(
    "busy",
    [
        refusal(403, "quotaExceeded", PER_MINUTE),
        refusal(403, "quotaExceeded", details=[{}, {"reason": "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED"}]),
        refusal(409, "operationInProgress"),
    ],
)
def test_a_busy_service_is_asked_again(busy):
    assert Scripted(busy, busy, DONE).call("POST", "link") == DONE[1]


@pytest.mark.parametrize("message", ["Quota 'CPUS' exceeded.", PER_MINUTE.replace("minute", "day")])
def test_a_quota_that_does_not_come_back_soon_fails_at_once(message):
    with pytest.raises(CloudError, match="Quota"):
        Scripted(refusal(403, "quotaExceeded", message), DONE).call("POST", "link")


def test_a_group_is_deleted_although_its_backend_service_lets_go_late():
    session = Scripted(refusal(400, "resourceInUseByAnotherResource"), DONE)
    session.kind(Managers).delete(Found("nodes", outputs={"link": "link"}))
    assert session.left == []


def test_a_new_service_account_is_awaited():
    session = Scripted((200, {}), refusal(403, "forbidden"), refusal(404, "notFound"), (200, {}))
    session.kind(ServiceAccounts).create(Resource("service-account", "node@p.iam.gserviceaccount.com"))
    assert session.left == []
