"""Taking back a manifest that an info module has redacted: each hidden value stands for the stored one."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, TypeVar

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._plan.redact import REDACTED, shown
from ..._spec.cluster import Cluster, Group
from ..._spec.parse import Manifest

D = TypeVar("D", Cluster, Group)

# In a value's repr: a whole text, or the secret part of an assignment or URL. Elsewhere the word is the user's own.
_HIDDEN = re.compile(f"['=:/]{re.escape(REDACTED)}")


def unredacted(manifest: Manifest, stored: Cluster | None) -> Manifest:
    problems: list[Problem] = []

    def restore(given: Any, before: Any, visible: Any, where: str) -> Any:
        """`visible` is what an info module shows of `before`."""
        if given == before or not _HIDDEN.search(repr(given)):
            return given
        if given == visible:
            return before
        if isinstance(given, dict):
            old, seen = (before, visible) if isinstance(visible, dict) else ({}, {})
            return {key: restore(item, old.get(key), seen.get(key), f"{where}.{key}") for key, item in given.items()}
        if isinstance(given, list):
            pairs = list(zip(before, visible, strict=True)) if isinstance(visible, list) else []
            return [restore(item, *_counterpart(item, pairs), f"{where}[{at}]") for at, item in enumerate(given)]
        remedy = "give the real value, which the info modules return with reveal: true"
        problems.append(Problem(where, f"holds {REDACTED}, and no stored value is known to be meant; {remedy}"))
        return given

    def document(given: D, before: D | None, prefix: str) -> D:
        if REDACTED not in str(given.document()):
            return given
        old = before.document() if before else {}
        seen = shown(old)
        parts = ("metadata", "spec")
        return replace(
            given,
            **{part: restore(getattr(given, part), old.get(part), seen.get(part), prefix + part) for part in parts},
        )

    groups, objects = (stored.groups_by_name, list(stored.objects)) if stored else ({}, [])
    restored = replace(
        manifest,
        cluster=manifest.cluster and document(manifest.cluster, stored, ""),
        groups=tuple(document(each, groups.get(each.name), f"InstanceGroup[{each.name}].") for each in manifest.groups),
        objects=tuple(restore(list(manifest.objects), objects, shown(objects), "objects")),
    )
    refuse(problems)
    return restored


def _counterpart(item: Any, pairs: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    """In a list that was edited, only its name or being the only one like it tells which entry is meant."""
    name = _identity(item)
    matches = [pair for pair in pairs if pair[1] == item or (any(name) and _identity(pair[1]) == name)]
    return matches[0] if len(matches) == 1 else (None, None)


def _identity(item: Any) -> tuple[Any, ...]:
    entry: Json = item if isinstance(item, dict) else {}
    metadata = entry.get("metadata") or entry
    return entry.get("kind"), metadata.get("namespace"), metadata.get("name")
