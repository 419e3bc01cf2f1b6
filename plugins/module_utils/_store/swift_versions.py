"""Earlier contents in a Swift container, in each of Swift's three ways to keep them.

The facts are from Swift's middleware versioned_writes, in object_versioning.py and legacy.py.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from urllib.parse import unquote

from .._common.data import Json
from .store import Event

_DELETED = "application/x-deleted;swift_versions_deleted=1"


def archive_of(headers: Json) -> str | None:
    """The container into which the two older ways copy a file before it changes."""
    return unquote(headers.get("X-History-Location") or headers.get("X-Versions-Location") or "") or None


def _event(container: str, name: str, version: str, stamp: str, item: Json) -> Event:
    time = datetime.fromtimestamp(float(stamp.partition("_")[0]), timezone.utc)
    return Event(f"swift://{container}/{name}", None if item["content_type"] == _DELETED else version, time)


def listed_events(container: str, items: Iterable[Json]) -> Iterator[Event]:
    """From a listing with `versions`. An ID is a time, except that of a file from before versioning."""
    for item in items:
        if item["content_type"] == _DELETED or not item["is_latest"]:
            yield _event(container, item["name"], item["version_id"], item["version_id"], item)


def archived_events(container: str, prefix: str, items: Iterable[Json]) -> Iterator[Event]:
    """A copy is named by the length of its file's name in three hexadecimal digits, that name, a slash and a time."""
    for item in items:
        name, _slash, stamp = item["name"][3:].rpartition("/")
        if name.startswith(prefix) and item["name"].startswith(f"{len(name):03x}"):
            yield _event(container, name, stamp, stamp, item)


def archived_name(name: str, version: str) -> str:
    return f"{len(name):03x}{name}/{version}"
