"""What tests ask of the nodes, and the log of what the nodes did."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from .. import consoles
from ..settings import Settings
from .boot import Boot

_FLAWS = ("no_join", "unhealthy_etcd")


class Holders(NamedTuple):
    """The volumes that hold an etcd cluster's data, and how many members it counts."""

    volumes: frozenset[str]
    size: int


class Script:
    def __init__(self) -> None:
        self.settings = Settings()
        self.events: list[dict[str, Any]] = []
        # By cluster and etcd cluster.
        self.etcd_holders: dict[tuple[str, str], Holders] = {}
        self._flaws: dict[tuple[str, str], list[str]] = {}

    def spoil(self, cluster: str, group: str, count: int, how: str) -> None:
        if how not in _FLAWS:
            raise ValueError(f"how must be one of: {', '.join(_FLAWS)}")
        self._flaws[cluster, group] = [how] * count

    def next_flaw(self, boot: Boot) -> str | None:
        flaws = self._flaws.get((boot.cluster, boot.group))
        return flaws.pop() if flaws else None

    def record(self, event: str, boot: Boot, node: str, **details: Any) -> None:
        self.note(event, boot.cluster, group=boot.group, node=node, **details)

    def note(self, event: str, cluster: str, **details: Any) -> None:
        entry = {"time": time.time(), "event": event, "cluster": cluster, "group": None, "node": None}
        self.events.append({**entry, **details})

    def clear(self) -> None:
        self.events.clear()
        self._flaws.clear()
        self.etcd_holders.clear()
        consoles.clear()
