"""Requests, routes, and the error envelope of each service."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qs

from ..cloud import Quirks
from ..emulation import SETTLING_TIME, Failure, Json
from ..messages import Request, Response, json_response, text_response

_FAULT_NAMES = {400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest", 429: "overLimit"}


def bad_request(message: str) -> Failure:
    return Failure(400, "BadRequest", message)


@dataclass(frozen=True)
class Ask:
    request: Request
    # The variable parts of the path.
    arguments: dict[str, str]
    quirks: Quirks

    @property
    def body(self) -> Json:
        try:
            return dict(json.loads(self.request.body))
        except (ValueError, TypeError):
            raise bad_request("Malformed request body") from None

    def part(self, name: str) -> Json:
        if not isinstance(part := self.body.get(name), dict):
            raise bad_request(f"Unable to find '{name}' in request body")
        return part

    @property
    def parameters(self) -> dict[str, list[str]]:
        return parse_qs(self.request.target.partition("?")[2], keep_blank_values=True)

    @property
    def microversion(self) -> int:
        """Its minor number."""
        headers = self.request.headers
        text = headers.get("openstack-api-version") or headers.get("x-openstack-nova-api-version") or "2.1"
        return 999 if text.endswith("latest") else int(text.rpartition(".")[2])

    @property
    def delay(self) -> float:
        return SETTLING_TIME + self.quirks.lag


@dataclass(frozen=True)
class Route:
    service: str
    method: str
    # Below the service's version. {name} stands for one segment, and {name*} for the rest.
    path: str
    operation: str
    answer: Callable[[Ask], Response]

    @property
    def pattern(self) -> str:
        return re.sub(r"{(\w+)(\*?)}", lambda part: f"(?P<{part[1]}>{'.+' if part[2] else '[^/]+'})", self.path) + "/?"


def constant(service: str, path: str, reply: Json) -> Route:
    return Route(service, "GET", path, path, lambda _ask: json_response(reply))


def error_response(service: str, failure: Failure) -> Response:
    status, message = failure.status, failure.message
    envelopes: dict[str, Json] = {
        "neutron": {"NeutronError": {"type": failure.code, "message": message, "detail": ""}},
        "octavia": {"faultcode": "Client" if status < 500 else "Server", "faultstring": message, "debuginfo": None},
        "designate": {"code": status, "type": failure.code, "message": message},
        **{
            name: {_FAULT_NAMES.get(status, "computeFault"): {"code": status, "message": message}}
            for name in ("nova", "cinder")
        },
    }
    if service == "keystone" or status == 401:
        return json_response(
            {"error": {"code": status, "title": HTTPStatus(status).phrase, "message": message}}, status
        )
    return json_response(envelopes[service], status) if service in envelopes else text_response(message, status)
