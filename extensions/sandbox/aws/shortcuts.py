"""The same answers as moto's, without the work that makes an account with many clusters slow."""

from __future__ import annotations

import functools
import re
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from moto.core import responses
from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.models.tags import TagBackend
from moto.s3.models import FakeKey

from ..messages import Request, Response
from .patching import around

_BUCKET_HOST = re.compile(r"([a-z0-9-]+)\.s3\.([a-z0-9-]+\.)?amazonaws\.com")

responses.method_names_from_class = functools.cache(responses.method_names_from_class)


@around(TaggedEC2Resource)
def get_tags(self: Any, _original: Any) -> Any:
    """moto goes through all the region's tags for each resource."""
    tags = self.ec2_backend.tags.get(self.id) if self.id else None
    return TagBackend.describe_tags(SimpleNamespace(tags={self.id: tags})) if tags else []


def plain_download(s3: Any, request: Request) -> Response | None:
    """The commonest call of all. None if there is anything to decide, which is left to moto."""
    host, headers = _BUCKET_HOST.fullmatch(request.host), request.headers
    bucket = s3.buckets.get(host[1]) if host else None
    is_plain = "?" not in request.target and not any(name.startswith(("if-", "range", "origin")) for name in headers)
    if not (request.method == "GET" and is_plain and "authorization" in headers and bucket and not bucket.policy):
        return None
    key = bucket.keys.get(unquote(request.target[1:]))
    if not isinstance(key, FakeKey) or key.multipart or key.storage_class != "STANDARD":
        return None
    reply = {"content-type": "binary/octet-stream", **key.response_dict, **key.metadata}
    if key.checksum_algorithm and "x-amz-checksum-mode" in headers:
        reply[f"x-amz-checksum-{key.checksum_algorithm.lower()}"] = key.checksum_value
    return Response(200, key.value, reply)
