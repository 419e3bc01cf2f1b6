"""Cuts every list that AWS may page into pages of one item, going by botocore's descriptions of the APIs."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlencode
from xml.etree import ElementTree

import botocore.session
from botocore.exceptions import DataNotFoundError, UnknownServiceError

from ..messages import Request, Response
from . import wire

_MARK = "sandbox-page:"
_SESSION = botocore.session.Session()
_BALANCER_APIS = {"2012-06-01": "elb", "2015-12-01": "elbv2"}


@dataclass(frozen=True)
class _Paging:
    """Names as they are on the wire."""

    input_token: str
    output_token: str
    listing: str
    more: str | None


@functools.cache
def _paging(service: str, operation: str) -> _Paging | None:
    try:
        config = _SESSION.get_paginator_model(service).get_paginator(operation)
    except (ValueError, DataNotFoundError, UnknownServiceError):
        return None
    members = _SESSION.get_service_model(service).operation_model(operation).output_shape.members
    names = [config["output_token"], config["result_key"]]
    if not all(isinstance(name, str) and name in members for name in names):
        return None
    token, listing = (members[name].serialization.get("name", name) for name in names)
    return _Paging(config["input_token"], token, listing, config.get("more_results"))


def _with_page_size(request: Request, service: str) -> Request:
    """moto pages S3 and Route 53 itself."""
    if service == "s3" and request.path.count("/") == 1 and request.query.keys() & {"list-type", "versions"}:
        size = "max-keys"
    elif service == "route53" and request.path.rstrip("/").endswith(("/rrset", "/hostedzone")):
        size = "maxitems"
    else:
        return request
    return replace(request, target=f"{request.path}?{urlencode({**request.query, size: '1'})}")


def _next_token(index: int, count: int, own_token: str) -> str | None:
    """None on the last item, where moto's own token, if any, takes over."""
    return f"{_MARK}{index + 1}:{own_token}" if index + 1 < count else None


def _cut_json(body: bytes, paging: _Paging, index: int, own_token: str) -> bytes:
    reply = json.loads(body)
    items = reply.get(paging.listing, [])
    if token := _next_token(index, len(items), own_token):
        reply[paging.output_token] = token
    return json.dumps({**reply, paging.listing: items[index : index + 1]}).encode()


def _cut_xml(body: bytes, paging: _Paging, index: int, own_token: str) -> bytes:
    root = ElementTree.fromstring(body)
    result = next((child for child in root if child.tag.endswith("Result")), root)
    if (listing := result.find(f"{{*}}{paging.listing}")) is None:
        return body
    if token := _next_token(index, len(listing), own_token):
        for name, text in {paging.output_token: token, **({paging.more: "true"} if paging.more else {})}.items():
            element = result.find(f"{{*}}{name}")
            (ElementTree.SubElement(result, name) if element is None else element).text = text
    listing[:] = listing[index : index + 1]
    return wire.xml_bytes(root)


def one_item_page(ask: Callable[[Request], Response], request: Request) -> Response:
    call, is_json = wire.describe(request), wire.is_json(request)
    if call.operation == request.method:
        return ask(_with_page_size(request, call.service) if request.method == "GET" else request)
    parameters = json.loads(request.body or b"{}") if is_json else wire.form(request)
    service = _BALANCER_APIS[parameters["Version"]] if call.service == "elasticloadbalancing" else call.service
    if call.write or not (paging := _paging(service, call.operation)):
        return ask(request)
    index, own_token = "0", parameters.pop(paging.input_token, "")
    if own_token.startswith(_MARK):
        index, own_token = own_token.removeprefix(_MARK).split(":", 1)
    if own_token:
        parameters[paging.input_token] = own_token
    response = ask(replace(request, body=(json.dumps(parameters) if is_json else urlencode(parameters)).encode()))
    if response.status != 200:
        return response
    body = (_cut_json if is_json else _cut_xml)(response.body, paging, int(index), own_token)
    headers = {name: value for name, value in response.headers.items() if name.lower() != "x-amz-crc32"}
    return Response(200, body, headers)
