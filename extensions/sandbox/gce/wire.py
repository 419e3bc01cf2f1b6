"""Conventions of all Google APIs: errors, pages, and replies cut down to `fields`."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..cloud import Quirks, Refusal
from ..emulation import Failure, Json, md5, page_after
from ..messages import Response, json_response
from .discovery import invalid

_STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    412: "FAILED_PRECONDITION",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
# Only these add the older list of reasons to an error.
_WITH_REASONS = ("compute", "storage", "dns")
_REFUSALS: dict[Refusal, tuple[int, str, str]] = {
    "throttled": (429, "rateLimitExceeded", "Rate Limit Exceeded"),
    "server_error": (503, "backendError", "The service is currently unavailable."),
    "expired": (401, "authError", "Request had invalid authentication credentials."),
    "denied": (403, "forbidden", "The caller does not have permission"),
}


@dataclass(frozen=True)
class Ask:
    """A request that fits its method's description."""

    method_id: str
    path: str
    arguments: dict[str, str]
    query: dict[str, str]
    body: Json
    quirks: Quirks
    media: bytes = b""

    def page(self, keys: Iterable[str], most: int, size_parameter: str = "maxResults") -> tuple[list[str], Json]:
        """This page's keys, and the reply's field that leads to the next page."""
        size = 1 if self.quirks.one_item_pages else min(int(self.query.get(size_parameter, 0)) or most, most)
        try:
            marker = bytes.fromhex(self.query.get("pageToken", "")).decode()
        except ValueError:
            raise invalid("pageToken", self.query["pageToken"], "Must be a token from an earlier page") from None
        chosen, more = page_after(keys, marker, size)
        return chosen, {"nextPageToken": chosen[-1].encode().hex()} if more else {}


Handlers = dict[str, Callable[[Ask], Json | Response]]


def error_response(service: str, failure: Failure) -> Response:
    status = _STATUS_NAMES.get(failure.status) or ("ABORTED" if failure.code == "aborted" else "ALREADY_EXISTS")
    error: Json = {"code": failure.status, "message": failure.message}
    if service in _WITH_REASONS:
        error["errors"] = [{"message": failure.message, "domain": "global", "reason": failure.code}]
    else:
        error["status"] = status
    return json_response({"error": error}, failure.status)


def refusal(service: str, reason: Refusal) -> Response:
    status, code, message = _REFUSALS[reason]
    if service == "oauth2":
        body = {"error": "access_denied" if reason == "denied" else "temporarily_unavailable"}
        return json_response(body | {"error_description": message}, status)
    return error_response(service, Failure(403 if (service, status) == ("compute", 429) else status, code, message))


def fingerprint(value: Any) -> str:
    return base64.b64encode(md5(json.dumps(value, sort_keys=True).encode())[:8]).decode()


def project_number(project: str) -> str:
    return str(10**11 + int.from_bytes(md5(project.encode())[:4], "big"))


def without_empty_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_empty_lists(item) for name, item in value.items() if item not in (None, [])}
    return [without_empty_lists(item) for item in value] if isinstance(value, list) else value


def _selection(tokens: Iterator[str]) -> Json:
    tree: Json = {}
    node = tree
    for token in tokens:
        if token == ")":
            break
        if token == "(":
            node |= _selection(tokens)
        else:
            node = tree if token == "," else node.setdefault(token, {})
    return tree


def _selected(value: Any, tree: Json) -> Any:
    if isinstance(value, list):
        return [_selected(item, tree) for item in value]
    if not tree or not isinstance(value, dict):
        return value
    branches = {name: tree.get(name, tree.get("*")) for name in value}
    return {name: _selected(value[name], branch) for name, branch in branches.items() if branch is not None}


def reply(value: Json, fields: str) -> Response:
    return json_response(_selected(without_empty_lists(value), _selection(iter(re.findall(r"[\w*]+|[(),]", fields)))))
