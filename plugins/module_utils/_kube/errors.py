"""What the Kubernetes API says when it says no."""

from __future__ import annotations

import json
import re

from .._common.data import Json, dig
from .._common.errors import CloudError

# A 500 also stands for a manifest's unknown field and for overlapping budgets, so only its text tells these apart.
_ETCD_OR_LOAD = re.compile(
    r"etcdserver:|rpc error:|context deadline exceeded|context canceled|evaluation timed out|connection lost"
)
# Admission refuses these before anything is written: on a server that is starting, and when writers race for a quota.
_NOT_ADMITTED_YET = re.compile(r"not yet ready to handle request|cannot be fulfilled on resourcequotas")


class KubeError(CloudError):
    """`code` is the Status's reason, such as NotFound. `detail` is its message, and `causes` are its causes."""

    def __init__(self, what: str, detail: str, code: str = "", status: int = 0, causes: tuple[Json, ...] = ()) -> None:
        super().__init__(f"{what}: {code}: {detail}" if code else f"{what}: {detail}", code, status)
        self.detail = detail
        self.causes = causes
        # Where a list whose snapshot has expired can go on.
        self.next_page: str | None = None

    @property
    def is_budget(self) -> bool:
        """Whether a disruption budget refused an eviction."""
        return any(cause.get("reason") == "DisruptionBudget" for cause in self.causes)

    @property
    def is_passing(self) -> bool:
        """Whether the server is only busy, starting, stopping, or without an etcd leader for the moment."""
        if self.is_budget or "webhook" in self.detail.partition('"')[0]:  # a webhook chooses any status that it likes
            return False
        if self.status == 500:
            return self.code == "ServerTimeout" or bool(_ETCD_OR_LOAD.search(self.detail))
        return self.status in (408, 429, 502, 503, 504) or bool(_NOT_ADMITTED_YET.search(self.detail))


def from_reply(what: str, status: int, body: bytes) -> KubeError:
    try:
        document = dict(json.loads(body))
    except (ValueError, TypeError):  # a load balancer or a health check answers in plain text
        document = {"message": body[:300].decode(errors="replace").strip()}
    detail = document.get("message") or f"HTTP {status}"
    error = KubeError(what, detail, document.get("reason", ""), status, tuple(dig(document, "details.causes", ())))
    error.next_page = dig(document, "metadata.continue")
    return error
