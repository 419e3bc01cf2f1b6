"""How AWS words requests and errors."""

from __future__ import annotations

import json
import re
from urllib.parse import parse_qsl
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from ..cloud import Call, Refusal
from ..messages import Request, Response

_READS = ("Describe", "Get", "List", "GET", "HEAD", "AssumeRole")
# For each reason: the usual status and code, and those of the services that differ.
_ERRORS: dict[Refusal, dict[str, tuple[int, str]]] = {
    "throttled": {"": (400, "Throttling"), "ec2": (503, "RequestLimitExceeded"), "s3": (503, "SlowDown")},
    "server_error": {"": (500, "InternalFailure"), "ec2": (500, "InternalError"), "s3": (500, "InternalError")},
    "expired": {"": (403, "ExpiredToken"), "ec2": (400, "RequestExpired"), "s3": (400, "ExpiredToken")},
    "denied": {"": (403, "AccessDenied"), "ec2": (403, "UnauthorizedOperation")},
}


def is_json(request: Request) -> bool:
    return "x-amz-target" in request.headers


def form(request: Request) -> dict[str, str]:
    """The parameters of the services that take a form, such as EC2."""
    if "urlencoded" not in request.headers.get("content-type", ""):
        return {}
    return dict(parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True))


def describe(request: Request) -> Call:
    """S3 and Route 53 name no operation, so theirs is the HTTP method."""
    scope = re.search(r"Credential=([^/]+)/\d+/[^/]*/([^/]+)/", request.headers.get("authorization", ""))
    key, service = scope.groups() if scope else ("", "sts" if request.host.startswith("sts.") else "s3")
    operation = request.headers.get("x-amz-target", "").rpartition(".")[2]
    operation = operation or form(request).get("Action", request.method)
    write = not operation.startswith(_READS)
    credential = "" if operation.startswith("AssumeRole") else key
    return Call(service, operation, write, credential, may_lag=not write and service not in ("s3", "sts"))


def error(request: Request, status: int, code: str, message: str) -> Response:
    if is_json(request):
        body = json.dumps({"__type": code, "message": message})
        return Response(status, body.encode(), {"content-type": "application/x-amz-json-1.1"})
    envelopes = {"s3": "{}", "ec2": "<Response><Errors>{}</Errors><RequestID>sandbox</RequestID></Response>"}
    envelope = envelopes.get(describe(request).service, "<ErrorResponse>{}</ErrorResponse>")
    body = envelope.format(f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>")
    return Response(status, body.encode(), {"content-type": "text/xml"})


def refusal(request: Request, reason: Refusal) -> Response:
    status, code = _ERRORS[reason].get(describe(request).service, _ERRORS[reason][""])
    return error(request, status, code, f"The sandbox injected this fault: {reason}.")


def xml_bytes(root: ElementTree.Element) -> bytes:
    """Without namespaces, which clients ignore and ElementTree would turn into prefixes."""
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return bytes(ElementTree.tostring(root))
