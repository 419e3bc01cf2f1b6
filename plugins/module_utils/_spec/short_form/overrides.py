"""`set` and `unset`: changes to single fields of the cluster's spec, by their paths."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..parse_values import folded
from ..schema.types import LIST, MAP, STRUCTS, fields_of

_STEP = re.compile(r"\.?([^.\[]+)|\[(\d+|\*)\]")


def overridden(spec: Json, to_set: Mapping[str, Any], to_unset: Sequence[str]) -> Json:
    """Values are left for the parser to check, and it drops those that are None."""
    changes = [*(("unset", path, None) for path in to_unset), *(("set", *change) for change in to_set.items())]
    for option, path, value in changes:
        try:
            spec = _changed(spec, "ClusterSpec", re.sub(r"^(cluster\.)?spec\.", "", str(path)), deepcopy(value))
        except ValueError as error:
            raise Refused([Problem(f"{option}[{path}]", str(error))]) from None
    return spec


def _changed(node: Any, kind: str, path: str, value: Any) -> Any:
    if not path:
        return value
    if kind.startswith(MAP):
        # The rest of the path is one key, since labels contain dots.
        entries = {**(node or {}), path.removeprefix("."): value}
        return {key: item for key, item in entries.items() if item is not None}
    step = _STEP.match(path)
    if step and step[2] and kind.startswith(LIST):
        return _changed_items(list(node or ()), kind[2:], step[2], path[step.end() :], value)
    if not (step and step[1] and kind in STRUCTS):
        raise ValueError(f"cannot go on with {path}; write a path like etcdClusters[0].manager.logLevel")
    fields = fields_of(kind)
    name = next((name for name in fields if folded(name) == folded(step[1])), None)
    if name is None:
        raise ValueError(f"{step[1]} is not a field there; spell the path as in a v1alpha2 manifest")
    if node is None and value is None:
        return None
    return {**(node or {}), name: _changed((node or {}).get(name), fields[name].type, path[step.end() :], value)}


def _changed_items(items: list[Any], kind: str, index: str, path: str, value: Any) -> list[Any]:
    if index != "*" and int(index) > len(items):
        raise ValueError(f"the list has {len(items)} entries, so the highest index is {len(items)}, which adds one")
    if index == str(len(items)):
        items.append(None)
    changed = [_changed(item, kind, path, value) if index in ("*", str(at)) else item for at, item in enumerate(items)]
    return [item for item in changed if item is not None]
