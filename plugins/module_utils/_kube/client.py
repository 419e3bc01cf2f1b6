"""A small client for the Kubernetes API, safe across threads. Objects are JSON data, and paths start with a slash."""

from __future__ import annotations

import copy
import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from .._common.concurrency import pause
from .._common.data import Json, without_none
from .._common.log import log
from .connection import Connection, Credentials, Endpoint, NoReply
from .errors import KubeError, from_reply

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
FIELD_MANAGER = "kopsible"

_PAGE_SIZE = 500
_LONGEST_PAUSE = 5.0

Query = Mapping[str, Any]


def resource_path(api_version: str, plural: str, namespace: str | None = None, name: str | None = None) -> str:
    """Of a collection, or with `name` of one object."""
    parts = [*(("namespaces", namespace) if namespace else ()), plural, *((name,) if name else ())]
    root = "apis" if "/" in api_version else "api"
    return f"/{root}/{quote(api_version)}/" + "/".join(quote(part, safe="") for part in parts)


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

    A request that meets no server, or one that is not ready, is repeated for `patience` seconds. Where the address is
    that of one machine, `relocate` finds the next when it falls silent.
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
        repeatable: bool | None = None,
    ) -> bytes:
        """Query values that are None are left out. Unless `repeatable`, a POST that may have had effect is final."""
        arguments = urlencode(without_none(query or {}))
        target, what = f"{path}?{arguments}" if arguments else path, f"Kubernetes {method} {path}"
        data = None if body is None else json.dumps(body).encode()
        all_headers = {**({} if data is None else {"Content-Type": "application/json"}), **(headers or {})}
        repeatable = method != "POST" if repeatable is None else repeatable
        deadline, delay = time.monotonic() + self._patience, 0.1
        rejected: Connection | None = None
        while True:
            log.debug("%s", what)
            connection = self._login.connection(rejected)
            try:
                reply = connection.send(method, target, data, all_headers)
            except NoReply as silence:
                error = KubeError(what, f"no answer from {self.endpoint.url}: {silence}")
                again, wait = not silence.hopeless and (repeatable or not silence.sent), delay
                if self._relocate:
                    self._login.move(self._relocate())
            else:
                if 200 <= reply.status < 300:
                    return reply.body
                if reply.status == 401 and rejected is None:
                    rejected = connection
                    continue
                error = from_reply(what, reply.status, reply.body)
                again, wait = error.is_passing and (repeatable or reply.status == 429), max(delay, reply.retry_after)
            if not again or time.monotonic() + wait > deadline:
                raise error
            pause(wait)
            delay = min(delay * 2, _LONGEST_PAUSE)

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

    def optional(self, method: str, path: str, body: Any = None, query: Query | None = None) -> Json | None:
        """None only if the server says that there is no such thing."""
        try:
            return self.request(method, path, body, query)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    def get(self, path: str) -> Json | None:
        return self.optional("GET", path)

    def items(self, path: str, labels: str | None = None, fields: str | None = None) -> list[Json]:
        """Of every page. `labels` and `fields` are selectors."""
        query: Json = {"labelSelector": labels or None, "fieldSelector": fields or None, "limit": _PAGE_SIZE}
        found: list[Json] = []
        while True:
            try:
                page = self.request("GET", path, query=query)
            except KubeError as error:
                if error.status != 410 or "continue" not in query:
                    raise
                # The list's snapshot has expired. One without pages cannot.
                found, query = [], {key: query[key] for key in ("labelSelector", "fieldSelector")}
                continue
            found += page.get("items") or ()
            if not (token := page.get("metadata", {}).get("continue")):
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
            self.send(method, path, body, repeatable=True)
        except KubeError as error:
            if error.status == 404 or (error.status == 409 and "UID" in error.detail):
                return False
            raise
        return True
