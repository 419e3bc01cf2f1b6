"""What tests ask of the nodes, and the log of what the nodes did."""

from __future__ import annotations

import time
from typing import Any

from ..settings import Settings
from .boot import Boot

_FLAWS = ("no_join", "unhealthy_etcd")


class Script:
    def __init__(self) -> None:
        self.settings = Settings()
        self.events: list[dict[str, Any]] = []
        self._flaws: dict[tuple[str, str], list[str]] = {}

    def spoil(self, cluster: str, group: str, count: int, how: str) -> None:
        if how not in _FLAWS:
            raise ValueError(f"how must be one of: {', '.join(_FLAWS)}")
        self._flaws[cluster, group] = [how] * count

    def next_flaw(self, boot: Boot) -> str | None:
        flaws = self._flaws.get((boot.cluster, boot.group))
        return flaws.pop() if flaws else None

    def record(self, event: str, boot: Boot, node: str, **details: Any) -> None:
        entry = {"time": time.time(), "event": event, "cluster": boot.cluster, "group": boot.group, "node": node}
        self.events.append({**entry, **details})

    def clear(self) -> None:
        self.events.clear()
        self._flaws.clear()
