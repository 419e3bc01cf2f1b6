"""What the Kubernetes API says when it says no."""

from __future__ import annotations

import json

from .._common.data import Json, dig
from .._common.errors import CloudError


class KubeError(CloudError):
    """`code` is the Status's reason, such as NotFound. `detail` is its message, and `causes` are its causes."""

    def __init__(self, what: str, detail: str, code: str = "", status: int = 0, causes: tuple[Json, ...] = ()) -> None:
        super().__init__(f"{what}: {code}: {detail}" if code else f"{what}: {detail}", code, status)
        self.detail = detail
        self.causes = causes

    @property
    def is_budget(self) -> bool:
        """Whether a disruption budget refused an eviction."""
        return any(cause.get("reason") == "DisruptionBudget" for cause in self.causes)

    @property
    def is_passing(self) -> bool:
        """Whether the server is only busy, starting, stopping, or without an etcd leader for the moment."""
        if self.status == 500:
            return self.code == "ServerTimeout" or self.detail.startswith(("etcdserver:", "rpc error:"))
        return self.status in (429, 502, 503, 504) and not self.is_budget


def from_reply(what: str, status: int, body: bytes) -> KubeError:
    try:
        document = dict(json.loads(body))
    except (ValueError, TypeError):  # a load balancer or a health check answers in plain text
        document = {"message": body[:300].decode(errors="replace").strip()}
    detail = document.get("message") or f"HTTP {status}"
    return KubeError(what, detail, document.get("reason", ""), status, tuple(dig(document, "details.causes", ())))
