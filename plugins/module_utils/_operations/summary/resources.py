"""What a run deletes, by name, and how many other things it changes."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ..._common.data import Json
from ..._store.files import FILE
from ..._store.kinds import SPEC
from .markdown import code, counted, listing, prose

_MOST_NAMES, _MOST_KINDS = 6, 8
_TAG_FIELD = re.compile(r"(metadata\.)?(\w*tags|labels)\b", re.IGNORECASE)
# The sections on the spec and on nodes have these kinds.
_TOLD_ABOVE = (SPEC, "drain", "instances")
_HEADINGS = {"create": "Create", "update": "Update"}


def deletion_lines(changes: Sequence[Json]) -> list[str]:
    """A recreated object is deleted first. Files come last, as they hold the least."""
    names: dict[str, list[str]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change["kind"] == FILE):
        if change["action"] in ("delete", "recreate") and change["kind"] != SPEC:
            label = change["kind"] + ", to be made anew" * (change["action"] == "recreate")
            names[label].append(change["name"])
    return [f"{prose(label)}: {listing(each, _MOST_NAMES)}" for label, each in names.items()]


def count_lines(changes: Sequence[Json]) -> list[str]:
    rest = [change for change in changes if change["action"] in _HEADINGS and change["kind"] not in _TOLD_ABOVE]
    retagged = [change for change in rest if _only_tags(change)]
    lines = []
    for action, heading in _HEADINGS.items():
        if alike := [change for change in rest if change["action"] == action and not _only_tags(change)]:
            lines.append(f"{heading} {len(alike)}: {_by_kind(alike)}")
    if retagged:
        tags = listing(sorted({item["field"] for change in retagged for item in change["fields"]}), _MOST_NAMES)
        lines.append(f"Only the tags of {counted(len(retagged), 'resource')}: {tags}")
    return lines


def _only_tags(change: Json) -> bool:
    fields = change["fields"] if change["action"] == "update" else ()
    return bool(fields) and all(_TAG_FIELD.match(item["field"]) for item in fields)


def _named(change: Json) -> str:
    fields = [item["field"].removeprefix("content.") for item in change["fields"] if change["action"] == "update"]
    name = f"{prose(change['kind'])} {code(change['name'])}"
    return f"{name} (in {listing(fields, 3)})" if fields else name


def _by_kind(changes: Sequence[Json]) -> str:
    """A few are named, and more are counted."""
    if len(changes) <= 3:
        return ", ".join(map(_named, changes))
    counts = Counter(change["kind"] for change in changes).most_common()
    listed = ", ".join(f"{count} {prose(kind)}" for kind, count in counts[:_MOST_KINDS])
    others = sum(count for _kind, count in counts[_MOST_KINDS:])
    return f"{listed} and {counted(others, 'other')}" if others else listed
