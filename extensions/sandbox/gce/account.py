"""Google Cloud: leads each request past its discovery document to the service that answers it."""

from __future__ import annotations

import gzip
import re
from collections.abc import Mapping
from urllib.parse import parse_qs, unquote

from .. import releases
from ..cloud import Call, Cloud, EtcdVolume, LaunchFault, Machine, Quirks, Refusal
from ..emulation import Failure, Timeline
from ..messages import Request, Response
from . import credentials, wire
from .compute.api import Compute
from .discovery import Method, document
from .dns import Dns
from .iam import Iam
from .storage import Storage, upload_parts

_SERVICES = ("compute", "storage", "iam", "iamcredentials", "cloudresourcemanager", "dns")
_READS = re.compile(r"get.*|list.*|aggregatedList|wait|generateAccessToken")
_MAY_LAG = re.compile(r".*\.(aggregatedList|getIamPolicy)|iam\..*\.(get|list)")


def _service(request: Request) -> str:
    name = request.host.partition(".")[0]
    return _api_path(request).split("/")[1] if name == "www" else name


def _api_path(request: Request) -> str:
    return re.sub("^/(upload|download)(?=/storage/)", "", request.path)


def _method(request: Request) -> Method:
    if (service := _service(request)) not in _SERVICES:
        raise Failure(403, "accessNotConfigured", f"The sandbox has no {service} API.")
    return document(service).method(request.method, _api_path(request))


class Google(Cloud):
    def __init__(self) -> None:
        self._timeline, iam = Timeline(), Iam()
        self._storage, self._compute = Storage(iam), Compute(iam, self._timeline)
        self._handlers = iam.handlers | self._storage.handlers | Dns(self._timeline).handlers

    def describe(self, request: Request) -> Call:
        service, credential = _service(request), request.headers.get("authorization", "")
        if service == "oauth2":
            return Call(service, "token", write=False)
        try:
            name = _method(request).id
        except Failure:
            return Call(service, request.method, write=False)
        write = not _READS.fullmatch(name.rpartition(".")[2])
        return Call(service, name.partition(".")[2], write, credential, bool(_MAY_LAG.fullmatch(name)))

    def refusal(self, request: Request, reason: Refusal) -> Response:
        return wire.refusal(_service(request), reason)

    def answer(self, request: Request, quirks: Quirks) -> Response:
        service = _service(request)
        if service == "oauth2":
            return credentials.answer(request)
        self._timeline.catch_up()
        try:
            if request.headers.get("authorization", "").startswith("Bearer "):
                return self._answer(request, quirks)
            return self._answer_stranger(request)
        except Failure as failure:
            return Response(304) if failure.status == 304 else wire.error_response(service, failure)

    def _answer_stranger(self, request: Request) -> Response:
        bucket, _slash, key = unquote(request.path[1:]).partition("/")
        is_download = (request.method, _service(request)) == ("GET", "storage")
        if is_download and (data := self._storage.public_object(bucket, key)) is not None:
            return Response(200, data)
        if is_download and bucket not in (*self._storage.buckets, "storage", "download"):
            return releases.answer(request)
        raise Failure(401, "required", "Request is missing required authentication credential.")

    def _answer(self, request: Request, quirks: Quirks) -> Response:
        method, query = _method(request), request.query
        method.check_parameters(query)
        if "paths" in query:  # the one parameter that may be repeated
            query["paths"] = ",".join(parse_qs(request.target.partition("?")[2]).get("paths", ()))
        text = gzip.decompress(request.body) if request.headers.get("content-encoding") == "gzip" else request.body
        media = b""
        if method.id == "storage.objects.insert":
            if not request.path.startswith("/upload/"):
                raise Failure(400, "wrongUrlForUpload", "Uploads must be sent to the upload URL.")
            text, media = upload_parts(request)
        ask = wire.Ask(method.id, unquote(request.path), method.arguments, query, method.body(text), quirks, media)
        handler = (
            self._compute.handler(method.id) if method.id.startswith("compute.") else self._handlers.get(method.id)
        )
        if handler is None:
            raise Failure(400, "notImplemented", f"The sandbox does not play {method.id}.")
        result = handler(ask)
        return result if isinstance(result, Response) else wire.reply(result, query.get("fields", ""))

    def create_bucket(self, name: str) -> None:
        if name not in self._storage.buckets:
            self._storage.add_bucket({"name": name})

    def read(self, bucket: str, key: str) -> bytes | None:
        found = self._storage.buckets[bucket].objects.get(key) if bucket in self._storage.buckets else None
        return found[1] if found else None

    def keys(self, bucket: str) -> list[str]:
        return list(self._storage.buckets[bucket].objects) if bucket in self._storage.buckets else []

    def write(self, bucket: str, key: str, data: bytes) -> None:
        self._storage.put(self._storage.buckets[bucket], key, data, {})

    def delete(self, bucket: str, key: str) -> None:
        self._storage.buckets[bucket].retire(key)

    def etcd_volumes(self, cluster_name: str) -> list[EtcdVolume]:
        return self._compute.instances.etcd_volumes(cluster_name)

    def destroy_volume(self, volume_id: str) -> None:
        self._compute.instances.destroy_disk(volume_id)

    def fail_launches(self, faults: Mapping[tuple[str, str], LaunchFault]) -> None:
        self._compute.managers.fail_launches(faults)

    def machines(self) -> list[Machine]:
        self._timeline.catch_up()
        return self._compute.instances.machines()

    def api_hosts(self, cluster_name: str) -> set[str]:
        return self._compute.balancer_addresses(cluster_name)
