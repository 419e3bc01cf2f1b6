"""The same answers as moto's, without the work that makes an account with many clusters slow."""

from __future__ import annotations

import functools
import re
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote, unquote

from moto.core import responses
from moto.ec2.models.security_groups import SecurityGroupBackend
from moto.ec2.models.tags import TagBackend
from moto.s3.models import FakeKey

from ..messages import Request, Response
from .patching import around

_BUCKET_HOST = re.compile(r"([a-z0-9-]+)\.s3\.([a-z0-9-]+\.)?amazonaws\.com")
_PLAIN_LISTING = re.compile(r"/\?list-type=2&prefix=([^&]*)&encoding-type=url")
_PAGE = 1000

responses.method_names_from_class = functools.cache(responses.method_names_from_class)


def _plain_ids(filters: Any, name: str) -> list[str]:
    """The filter's values, unless one has a wildcard."""
    values = (filters or {}).get(name, [])
    return [] if any("*" in value or "?" in value for value in values) else list(values)


@around(TagBackend)
def describe_tags(self: Any, original: Any, filters: Any = None) -> Any:
    """moto goes through all the region's tags for each resource."""
    if not (ids := _plain_ids(filters, "resource-id")) or len(filters) > 1:
        return original(filters)
    return original.func(SimpleNamespace(tags={each: self.tags[each] for each in ids if each in self.tags}))


@around(SecurityGroupBackend)
def describe_security_group_rules(self: Any, original: Any, sg_rule_ids: Any, filters: Any) -> Any:
    """moto copies all the region's rules before it filters them."""
    if sg_rule_ids or not (ids := _plain_ids(filters, "group-id")):
        return original(sg_rule_ids, filters)
    groups = {vpc: {each: held[each] for each in ids if each in held} for vpc, held in self.groups.items()}
    return original.func(SimpleNamespace(groups=groups), sg_rule_ids, filters)


def _plainly_read_bucket(s3: Any, request: Request) -> Any:
    """None if there is anything to decide, which is left to moto."""
    host, headers = _BUCKET_HOST.fullmatch(request.host), request.headers
    bucket = s3.buckets.get(host[1]) if host else None
    is_plain = request.method == "GET" and not any(name.startswith(("if-", "range", "origin")) for name in headers)
    return bucket if is_plain and "authorization" in headers and bucket and not bucket.policy else None


def plain_download(s3: Any, request: Request) -> Response | None:
    """The commonest call of all."""
    bucket = _plainly_read_bucket(s3, request)
    key = bucket.keys.get(unquote(request.target[1:])) if bucket and "?" not in request.target else None
    if not isinstance(key, FakeKey) or key.multipart or key.storage_class != "STANDARD":
        return None
    reply = {"content-type": "binary/octet-stream", **key.response_dict, **key.metadata}
    if key.checksum_algorithm and "x-amz-checksum-mode" in request.headers:
        reply[f"x-amz-checksum-{key.checksum_algorithm.lower()}"] = key.checksum_value
    return Response(200, key.value, reply)


def plain_listing(s3: Any, request: Request) -> Response | None:
    """Of one folder, on one page. moto reads every key of the bucket for it."""
    bucket, asked = _plainly_read_bucket(s3, request), _PLAIN_LISTING.fullmatch(request.target)
    if not (bucket and asked):
        return None
    prefix = unquote(asked[1])
    latest = (bucket.keys[name] for name in sorted(dict.keys(bucket.keys)) if name.startswith(prefix))
    keys = [key for key in latest if isinstance(key, FakeKey)]
    if len(keys) > _PAGE:
        return None
    contents = "".join(
        f"<Contents><Key>{quote(key.name)}</Key><LastModified>{key.last_modified_ISO8601}</LastModified>"
        f"<ETag>{key.etag}</ETag><Size>{key.size}</Size><StorageClass>{key.storage_class}</StorageClass>"
        + f"<ChecksumAlgorithm>{key.checksum_algorithm}</ChecksumAlgorithm>" * bool(key.checksum_algorithm)
        + "</Contents>"
        for key in keys
    )
    body = (
        f"<ListBucketResult><Name>{bucket.name}</Name><Prefix>{quote(prefix)}</Prefix><MaxKeys>{_PAGE}</MaxKeys>"
        f"<KeyCount>{len(keys)}</KeyCount><IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>"
        f"{contents}</ListBucketResult>"
    )
    return Response(200, body.encode(), {"content-type": "application/xml"})
