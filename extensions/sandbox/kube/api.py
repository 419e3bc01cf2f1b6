"""A small client for a sandbox cluster's API server."""

from __future__ import annotations

import json
import secrets
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import urllib3

from ..proxy import LOOPBACK
from .boot import Json

# Under this name the server shows a certificate that no key rotation touches.
INTERNAL_NAME = "sandbox.invalid"


class ApiError(Exception):
    pass


class Api:
    def __init__(self, port: int, ca_file: Path) -> None:
        self.token = secrets.token_hex(16)
        self._pool = urllib3.HTTPSConnectionPool(
            LOOPBACK,
            port,
            maxsize=4,
            retries=False,
            ssl_context=ssl.create_default_context(cafile=ca_file),
            server_hostname=INTERNAL_NAME,
        )

    def _request(
        self, method: str, path: str, body: Json | None = None, kind: str = "", **options: Any
    ) -> urllib3.BaseHTTPResponse:
        kind = kind or ("strategic-merge-patch+json" if method == "PATCH" else "json")
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        return self._pool.urlopen(method, path, json.dumps(body, default=str) if body else None, headers, **options)

    def is_ready(self) -> bool:
        try:
            paths = ("/readyz", "/api/v1/namespaces/kube-system")
            return all(self._request("GET", path, timeout=5).status == 200 for path in paths)
        except urllib3.exceptions.HTTPError:
            return False

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        """An object that is already there, already gone or replaced is no error."""
        reply = self._request(method, f"/api/v1/{path}", body, timeout=30)
        if reply.status >= 400 and reply.status not in ((409,) if method == "POST" else (404, 409)):
            raise ApiError(f"{method} {path}: {reply.status} {reply.data.decode()}")
        return dict(json.loads(reply.data))

    def call(self, method: str, path: str, body: Json | None = None, kind: str = "") -> Json:
        """For any API group, by the whole path. Every refusal is an error."""
        reply = self._request(method, path, body, kind, timeout=30)
        if reply.status >= 400:
            raise ApiError(f"{method} {path}: {reply.status} {reply.data.decode()}")
        return dict(json.loads(reply.data))

    def apply(self, path: str, item: Json) -> Json:
        """A server-side apply, in kOps's name."""
        return self.call("PATCH", f"{path}?fieldManager=kops&force=true", item, "apply-patch+yaml")

    def watch(self, resource: str) -> Iterator[tuple[str, Json]]:
        """Starts with all that exists, and ends when the server hangs up."""
        try:
            path = f"/api/v1/{resource}?watch=1&resourceVersion=0"
            for line in self._request("GET", path, preload_content=False, timeout=None):
                if (event := json.loads(line)).get("type") in ("ADDED", "MODIFIED", "DELETED"):
                    yield event["type"], event["object"]
        except urllib3.exceptions.HTTPError:
            return
