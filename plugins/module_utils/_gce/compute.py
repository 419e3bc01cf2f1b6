"""The Compute API: lists across zones, and writes that are operations which end later."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from typing import Any

from .._common.concurrency import wait_until
from .._common.data import Json, dig
from .._common.errors import CloudError
from .._common.retries import persevere, unless_missing
from .._sessions.google import GoogleSession
from .place import API_ROOT, LINK_ROOT, Place, last

_OPERATION_TIMEOUT = 1800
_NOT_YET = (
    "resourceNotReady",
    "RESOURCE_NOT_READY",
    "RESOURCE_OPERATION_RATE_EXCEEDED",
    "RATE_LIMIT_EXCEEDED",
    "INTERNAL_ERROR",
)
# Peered networks take one such change at a time between them, and the refusal has no code of its own.
_PEER_IS_BUSY = re.compile(r"(route|peering) operation in progress")
_UNKNOWN_ACCOUNT = re.compile(r"service.?account.*(does not exist|not found)", re.IGNORECASE)


def account_is_unknown(error: CloudError) -> bool:
    """Other services learn of a new service account only a minute or so after it was made."""
    return error.status in (400, 404) and bool(_UNKNOWN_ACCOUNT.search(str(error)))


def _is_passing(error: CloudError) -> bool:
    return error.code in _NOT_YET or account_is_unknown(error) or bool(_PEER_IS_BUSY.search(str(error)))


def is_in_use(error: CloudError) -> bool:
    return error.code in ("resourceInUseByAnotherResource", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE")


def metadata_of(item: Json) -> dict[str, str]:
    """Of an instance, or of a template's properties."""
    return {entry["key"]: entry.get("value", "") for entry in dig(item, "metadata.items", ())}


def _address(link: str) -> str:
    return link.replace(LINK_ROOT, API_ROOT)


class Compute:
    def __init__(self, session: GoogleSession, place: Place) -> None:
        self.session = session
        self.place = place

    def get(self, link: str) -> Json | None:
        return self.session.optional("GET", _address(link))

    def shown(self, link: str) -> Json:
        """Something that is known to exist, although reads may lag behind."""
        return wait_until(lambda: self.get(link), f"{last(link)} to show", 60)

    def listed(self, collection: str, scope: str | None = None, matching: str | None = None) -> list[Json]:
        """The scope `aggregated` gives what is in the cluster's region and its zones."""
        if scope == "aggregated":
            return self.aggregated(collection, self.place.covers, matching)
        return self.session.items(_address(self.place.collection(collection, scope)), filter=matching)

    def aggregated(self, collection: str, matters: Callable[[str], bool], matching: str | None = None) -> list[Json]:
        """A zone that matters and does not answer is not empty."""
        address, items = _address(self.place.collection(collection, "aggregated")), []
        for page in self.session.pages(address, filter=matching):
            scopes = {last(scope): content for scope, content in page.get("items", {}).items()}
            silent = [scope for scope, content in scopes.items() if dig(content, "warning.code") == "UNREACHABLE"]
            for scope in filter(matters, [*silent, *map(last, page.get("unreachables", ()))]):
                raise CloudError(f"Failed to list {collection}: {scope} is unreachable. Run the task again later.")
            items += [item for scope in filter(matters, scopes) for item in scopes[scope].get(collection, ())]
        return items

    def members(self, manager: str) -> list[Json]:
        """Also those that the manager has yet to create."""
        address = f"{_address(manager)}/listManagedInstances"
        return unless_missing(lambda: self.session.items(address, "managedInstances", "POST")) or []

    def write(self, method: str, link: str, body: Json | None = None, **query: Any) -> None:
        """Returns once the operation has succeeded."""

        def attempt() -> None:
            # With an ID, Google answers a request that is sent twice with the first one's operation.
            self._finish(self.session.call(method, _address(link), body, **{"requestId": str(uuid.uuid4())} | query))

        persevere(attempt, _is_passing, 300)

    def amend(self, link: str, method: str, verb: str, body: Callable[[Json], Json]) -> None:
        """Make a change from the present state, and again if its fingerprint is stale by the time that it arrives."""
        target = f"{link}/{verb}" if verb else link
        persevere(lambda: self.write(method, target, body(self.shown(link))), lambda error: error.status == 412)

    def delete(self, link: str) -> None:
        unless_missing(lambda: self.write("DELETE", link))

    def _finish(self, operation: Json) -> None:
        def ended() -> Json | None:
            reply = self.session.optional("POST", f"{_address(operation['selfLink'])}/wait")
            return reply if reply and reply["status"] == "DONE" else None

        if operation["status"] != "DONE":
            what = f"{operation.get('operationType', 'an operation')} on {last(operation.get('targetLink', ''))}"
            operation = wait_until(ended, what, _OPERATION_TIMEOUT)
        if errors := dig(operation, "error.errors"):
            message = "; ".join(f"{error.get('code')}: {error.get('message')}" for error in errors)
            raise CloudError(message, errors[0].get("code", ""), operation.get("httpErrorStatusCode", 400))
