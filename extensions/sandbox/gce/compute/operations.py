"""Every write of Compute is an operation that ends later."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from http import HTTPStatus

from ...emulation import SETTLING_TIME, Json, Timeline, timestamp
from ..discovery import invalid
from ..wire import Ask
from .inventory import not_found
from .links import beside, in_project, scope_of
from .rules import LateFailure

# What is left to do when the operation ends.
Ending = Callable[[], object] | None


def _request_id(ask: Ask) -> uuid.UUID:
    try:
        return uuid.UUID(ask.query["requestId"]) if "requestId" in ask.query else uuid.uuid4()
    except ValueError:
        raise invalid("requestId", ask.query["requestId"], "Must be a UUID.") from None


class Operations:
    def __init__(self, timeline: Timeline, find: Callable[[str], Json | None]) -> None:
        self._timeline, self._find = timeline, find
        self._operations: dict[str, Json] = {}
        self._unfinished: dict[str, tuple[Ending, Json]] = {}
        self._by_request: dict[tuple[uuid.UUID, str], Json] = {}

    def run(self, ask: Ask, target: str, begin: Callable[[], Ending]) -> Json:
        """A request that comes again with the same ID gets the first one's operation."""
        key = (_request_id(ask), target)
        if key in self._by_request:
            return self._by_request[key]
        outcome: Json = {}
        try:
            if ask.quirks.fails_late:
                raise LateFailure(503, "INTERNAL_ERROR", "Internal error. Please try again.")
            ending = begin()
        except LateFailure as failure:
            ending = None
            outcome = {
                "error": {"errors": [{"code": failure.code, "message": failure.message}]},
                "httpErrorStatusCode": failure.status,
                "httpErrorMessage": HTTPStatus(failure.status).phrase.upper(),
            }
        name = f"operation-{uuid.uuid4()}"
        link, scope = beside(target, "operations", name), scope_of(target)
        self._operations[link] = self._by_request[key] = {
            "kind": "compute#operation",
            "name": name,
            "selfLink": link,
            "operationType": ask.method_id.rpartition(".")[2],
            "targetLink": target,
            **({"targetId": item["id"]} if (item := self._find(target)) else {}),
            "status": "RUNNING",
            "progress": 0,
            "insertTime": timestamp(),
            **({} if scope == "global" else {scope.partition("s/")[0]: in_project(target, scope)}),
        }
        self._unfinished[link] = (ending, outcome)
        self._timeline.after(SETTLING_TIME + ask.quirks.lag, lambda: self._finish(link))
        return self._operations[link]

    def _finish(self, link: str) -> None:
        if link in self._unfinished:
            ending, outcome = self._unfinished.pop(link)
            if ending:
                ending()
            self._operations[link].update(outcome, status="DONE", progress=100, endTime=timestamp())

    def get(self, link: str) -> Json:
        if link not in self._operations:
            raise not_found(link)
        return self._operations[link]

    def wait(self, link: str, ask: Ask) -> Json:
        """Skips the time that Google would block for. Under lag it returns early, as Google may."""
        if not ask.quirks.lag:
            self._finish(link)
        return self.get(link)
