"""What the user changed in the spec, field by field."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..._common.data import Json
from ..._store.files import FILE
from ..._store.kinds import SPEC
from ..._store.stored import COMPLETED, CONFIG, GROUPS, OBJECTS, SETTINGS
from .markdown import code, listing

_MOST_GROUPS = 4
_OTHER_FILES = {OBJECTS: "The manifest's Kubernetes objects", SETTINGS: "The collection's settings"}
_VERBS = {"create": "added", "update": "changed", "delete": "removed"}


def spec_edits(changes: Sequence[Json]) -> list[str]:
    """Groups with the same edit share a line."""
    of_cluster: list[str] = []
    groups_by_edit: dict[str, list[str]] = defaultdict(list)
    others: list[str] = []
    edited = [change for change in changes if change["kind"] == SPEC]
    for change in edited or _stored_earlier(changes):
        name = change["name"]
        if name == CONFIG:
            of_cluster += _edits(change)
        elif name == COMPLETED:
            of_cluster += (f"In the completed spec, {edit}" for edit in _edits(change))
        elif name.startswith(GROUPS):
            for edit in _edits(change):
                groups_by_edit[edit].append(name.removeprefix(GROUPS))
        elif name == SETTINGS:
            others += _protection(change)
        else:
            others.append(f"{_OTHER_FILES.get(name, 'An SSH key')}: {_VERBS[change['action']]}")
    of_groups = [
        f"Group{'s' * (len(names) > 1)} {listing(names, _MOST_GROUPS)}: {edit}"
        for edit, names in groups_by_edit.items()
    ]
    return [*of_cluster, *of_groups, *dict.fromkeys(others)]


def _stored_earlier(changes: Sequence[Json]) -> list[Json]:
    """What was stored with `apply: false`, or by kops, shows only in the completed spec."""
    return [each for each in changes if (each["action"], each["kind"], each["name"]) == ("update", FILE, COMPLETED)]


def _edits(change: Json) -> Iterator[str]:
    if change["action"] == "update":
        yield from (field_edit(item) for item in change["fields"])
    elif change["action"] == "delete":
        yield "The cluster is deleted" if change["name"] == CONFIG else "removed"
    else:
        spec = change["fields"][0]["after"]["spec"]
        is_cluster = change["name"] == CONFIG
        chief = ("cloudProvider", "kubernetesVersion") if is_cluster else ("role", "machineType", "minSize", "maxSize")
        facts = ", ".join(f"{key} {_value(spec[key])}" for key in chief if key in spec)
        yield f"{'A new cluster' if is_cluster else 'added'}{facts and f', with {facts}'}"


def _protection(change: Json) -> Iterator[str]:
    """The other settings are our own bookkeeping."""
    for item in change["fields"]:
        if item["field"].endswith("deletion_protection"):
            yield f"`deletion_protection`: {'on' if item['after'] else 'off'}"
        elif isinstance(item["after"], dict) and item["after"].get("deletion_protection"):
            yield "`deletion_protection`: on"


def field_edit(item: Json) -> str:
    field, before, after = code(item["field"].removeprefix("content.")), item["before"], item["after"]
    if before == after:  # Both sides are hidden.
        return f"{field}: changed"
    if before is None:
        return f"{field}: set to {_value(after)}"
    if after is None:
        return f"{field}: removed, was {_value(before)}"
    if isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
        before, after = before.splitlines(), after.splitlines()
    if isinstance(before, list) and isinstance(after, list):
        return f"{field}: {_list_edit(before, after)}"
    return f"{field}: {_value(before)} → {_value(after)}"


def _list_edit(before: list[Any], after: list[Any]) -> str:
    """Two long lists would be cut off before the place where they differ."""
    old, new = (dict.fromkeys(map(_text, side)) for side in (before, after))
    moves = {"adds": [each for each in new if each not in old], "drops": [each for each in old if each not in new]}
    return "; ".join(f"{verb} {listing(items, 3)}" for verb, items in moves.items() if items) or "reordered"


def _text(value: Any) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False, default=str)


def _value(value: Any) -> str:
    return code(_text(value))
