"""A small client for the Kubernetes API, safe across threads. Objects are JSON data, and paths start with a slash."""

from __future__ import annotations

import copy
import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from .._common.data import Json, dig, without_none
from .._common.errors import CloudError
from .._common.log import log
from .._common.retries import persevere, unless_missing
from .connection import Connection, Credentials, Endpoint, NoReply
from .errors import KubeError, from_reply
from .objects import without_managers

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
FIELD_MANAGER = "kopsible"

_PAGE_SIZE = 500

Query = Mapping[str, Any]


def resource_path(api_version: str, plural: str, namespace: str | None = None, name: str | None = None) -> str:
    """Of a collection, or with `name` of one object."""
    parts = [*(("namespaces", namespace) if namespace else ()), plural, *((name,) if name else ())]
    root = "apis" if "/" in api_version else "api"
    return f"/{root}/{quote(api_version)}/" + "/".join(quote(part, safe="") for part in parts)


def _encoded(body: Any) -> bytes:
    """JSON that is also YAML, as which the server reads an apply patch.

    YAML has no surrogate pairs, in which JSON would escape an emoji, and it forbids some other characters unescaped.
    """
    text = json.dumps(body, ensure_ascii=False)
    return re.sub(r"[\x7f-\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def _may_pass(error: CloudError) -> bool:
    if isinstance(error.__cause__, NoReply):
        return not error.__cause__.hopeless
    return isinstance(error, KubeError) and error.is_passing


class _Login:
    """Keeps a connection whose credentials are fresh."""

    def __init__(self, endpoint: Endpoint, credentials: Callable[[], Credentials]) -> None:
        self.endpoint, self._credentials = endpoint, credentials
        self._connection: Connection | None = None
        self._lock = threading.Lock()

    def connection(self, rejected: Connection | None) -> Connection:
        with self._lock:
            current = self._connection
            if current is None or current is rejected or time.time() >= current.renew_at:
                current = self._connection = Connection(self.endpoint, self._credentials())
            return current

    def move(self, endpoint: Endpoint) -> None:
        with self._lock:
            if endpoint != self.endpoint:
                self.endpoint, self._connection = endpoint, None


class Client:
    """`credentials` is called for the first request, when its last answer is due for renewal, and after a 401.

    A request that meets no server, or one that is not ready, is repeated for `patience` seconds, so each must be safe
    to repeat. Where the address is that of one machine, `relocate` finds the next when it falls silent.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        credentials: Callable[[], Credentials],
        patience: float = 30,
        relocate: Callable[[], Endpoint] | None = None,
    ) -> None:
        self._login = _Login(endpoint, credentials)
        self._patience = patience
        self._relocate = relocate

    @property
    def endpoint(self) -> Endpoint:
        return self._login.endpoint

    def with_patience(self, seconds: float) -> Client:
        """Shares this client's connections."""
        other = copy.copy(self)
        other._patience = seconds
        return other

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        """Query values that are None are left out."""
        arguments = urlencode(without_none(query or {}))
        target, what = f"{path}?{arguments}" if arguments else path, f"Kubernetes {method} {path}"
        data = None if body is None else _encoded(body)
        all_headers = {**({} if data is None else {"Content-Type": "application/json"}), **(headers or {})}
        rejected: Connection | None = None

        def attempt() -> bytes:
            nonlocal rejected
            log.debug("%s", what)
            connection = self._login.connection(rejected)
            try:
                reply = connection.send(method, target, data, all_headers)
            except NoReply as silence:
                error = KubeError(what, f"no answer from {self.endpoint.url}: {silence}")
                if self._relocate:
                    self._login.move(self._relocate())
                raise error from silence
            if 200 <= reply.status < 300:
                return reply.body
            if reply.status == 401 and rejected is None:
                rejected = connection
                return attempt()
            error = from_reply(what, reply.status, reply.body)
            error.retry_after = reply.retry_after
            raise error

        return persevere(attempt, _may_pass, self._patience)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """Like `send`, with the reply parsed."""
        reply = self.send(method, path, body, query, headers)
        try:
            return dict(json.loads(reply))
        except (ValueError, TypeError):
            detail = f"{self.endpoint.url} does not answer like an API server; check the address"
            raise KubeError(f"Kubernetes {method} {path}", detail) from None

    def get(self, path: str) -> Json | None:
        """None only if the server says that there is no such thing."""
        return unless_missing(lambda: self.request("GET", path))

    def items(
        self, path: str, labels: str | None = None, fields: str | None = None, keep: Callable[[Json], object] = bool
    ) -> list[Json]:
        """Of every page, without their `managedFields`. `labels` and `fields` are selectors.

        `keep` is asked page by page, as all the pods of a large cluster would fill gigabytes.
        """
        query: Json = {"labelSelector": labels or None, "fieldSelector": fields or None, "limit": _PAGE_SIZE}
        found: list[Json] = []
        while True:
            try:
                page = self.request("GET", path, query=query)
            except KubeError as error:
                if error.status != 410 or not error.next_page:
                    raise
                query["continue"] = error.next_page
                continue
            found += map(without_managers, filter(keep, page.get("items") or ()))
            if not (token := dig(page, "metadata.continue")):
                return found
            query["continue"] = token

    def patch(self, path: str, changes: Json) -> Json:
        """A merge patch. With `metadata.resourceVersion` in it, it fails with 409 if the object has changed."""
        return self.request("PATCH", path, changes, {"fieldManager": FIELD_MANAGER}, {"Content-Type": MERGE_PATCH})

    def apply(
        self, path: str, document: Json, manager: str = FIELD_MANAGER, force: bool = False, dry_run: bool = False
    ) -> Json:
        """Server-side apply, with unknown fields refused."""
        query = {
            "fieldManager": manager,
            "fieldValidation": "Strict",
            "force": "true" if force else None,
            "dryRun": "All" if dry_run else None,
        }
        return self.request("PATCH", path, document, query, {"Content-Type": APPLY_PATCH})

    def delete(self, path: str, uid: str | None = None, propagation: str = "Background", dry_run: bool = False) -> bool:
        """Whether it was there. With `uid`, a later object of the same name is left alone."""
        options = {
            "propagationPolicy": propagation,
            "preconditions": {"uid": uid} if uid else None,
            "dryRun": ["All"] if dry_run else None,
        }
        return self._unless_gone("DELETE", path, without_none(options))

    def evict(self, pod: Json) -> bool:
        """Whether it was there. If a budget forbids it, the error says `is_budget`."""
        namespace, name, uid = (pod["metadata"][key] for key in ("namespace", "name", "uid"))
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            "deleteOptions": {"preconditions": {"uid": uid}},
        }
        return self._unless_gone("POST", resource_path("v1", "pods", namespace, name) + "/eviction", eviction)

    def _unless_gone(self, method: str, path: str, body: Json) -> bool:
        try:
            self.send(method, path, body)
        except KubeError as error:
            if error.status == 404 or (error.status == 409 and "UID" in error.detail):
                return False
            raise
        return True
