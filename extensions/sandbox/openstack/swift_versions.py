"""The old versions in a container that has X-Versions-Enabled. A version's ID is the time at which it was written."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ..emulation import Json, md5, timestamp
from ..messages import Response, json_response
from .wire import Ask

_DELETED = "application/x-deleted;swift_versions_deleted=1"


@dataclass
class Stored:
    data: bytes
    headers: dict[str, str]
    entry: Json


def deletion_marker(name: str) -> Stored:
    entry = {"name": name, "hash": md5(b"").hex(), "bytes": 0, "last_modified": timestamp()[:-1]}
    return Stored(b"", {"x-timestamp": f"{time.time():.5f}"}, entry | {"content_type": _DELETED})


@dataclass
class Versions:
    kept: list[Stored] = field(default_factory=list)

    def get(self, name: str, version: str) -> Stored | None:
        contents = (each for each in self.kept if each.entry["content_type"] != _DELETED)
        return next(
            (each for each in contents if (each.entry["name"], each.headers["x-timestamp"]) == (name, version)), None
        )

    def listing(self, ask: Ask, current: dict[str, Stored]) -> Response:
        """By name, and the newest first."""
        query, items, seen = ask.request.query, [], set()
        start = (query.get("marker", ""), -float(query.get("version_marker", 0)))
        for stored in sorted((*self.kept, *current.values()), key=_place):
            name = stored.entry["name"]
            if name.startswith(query.get("prefix", "")) and _place(stored) > start:
                items.append(
                    stored.entry | {"version_id": stored.headers["x-timestamp"], "is_latest": name not in seen}
                )
            seen.add(name)
        return json_response(items[:1] if ask.quirks.one_item_pages else items)


def _place(stored: Stored) -> tuple[str, float]:
    return stored.entry["name"], -float(stored.headers["x-timestamp"])
