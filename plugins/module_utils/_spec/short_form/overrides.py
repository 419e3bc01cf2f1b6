"""`set` and `unset`: changes to single fields of a cluster's or a group's spec, by their paths."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..._common.data import Json, without_none
from ..._common.errors import Problem, refuse
from ..parse import settle_counts
from ..parse_values import Typist, folded
from ..schema.types import LIST, MAP, STRUCTS, fields_of

_STEP = re.compile(r"\.?([^.\[]+)|\[(\d{1,9}|\*)\]")


def overridden(spec: Json, to_set: Mapping[str, Any], to_unset: Sequence[str], struct: str = "ClusterSpec") -> Json:
    """Only the new values are checked, since a stored spec may hold fields that the schema does not know."""
    problems: list[Problem] = []
    changes = [*(("unset", path, None) for path in to_unset), *(("set", *change) for change in to_set.items())]
    for option, path, value in changes:
        within_spec = re.sub(r"^(cluster\.)?spec\.", "", str(path))
        try:
            if not within_spec:
                raise ValueError("names no field; write a path like kubelet.maxPods")
            spec = _Override(f"spec.{within_spec}", value, problems).applied(spec, struct, within_spec)
        except ValueError as error:
            problems.append(Problem(f"{option}[{path}]", str(error)))
    refuse(problems)
    if spec.get("rollingUpdate"):
        spec = spec | {"rollingUpdate": dict(spec["rollingUpdate"])}
        settle_counts(spec["rollingUpdate"])
    return spec


class _Override:
    """One new value, or None to remove a field. It copies what it changes."""

    def __init__(self, where: str, value: Any, problems: list[Problem]) -> None:
        self._where, self._value = where, value
        self._typist = Typist(problems, keep_unknown=False)

    def applied(self, node: Any, kind: str, path: str) -> Any:
        if not path:
            return None if self._value is None else self._typist.typed(self._value, kind, self._where)
        if kind.startswith(MAP):
            return self._in_map(node, kind, path.removeprefix("."))
        step = _STEP.match(path)
        if step and step[2] and kind.startswith(LIST):
            return self._in_list(list(node or ()), kind[2:], step[2], path[step.end() :])
        if step and step[1] and kind in STRUCTS:
            return self._in_struct(node, kind, step[1], path[step.end() :])
        raise ValueError(f"cannot go on with {path}; write a path like etcdClusters[0].manager.logLevel")

    def _in_map(self, node: Json | None, kind: str, key: str) -> Json:
        """The rest of the path is one key, since labels contain dots."""
        if self._value is None:
            return {name: item for name, item in (node or {}).items() if name != key}
        return {**(node or {}), **self._typist.typed({key: self._value}, kind, self._where.removesuffix(f".{key}"))}

    def _in_struct(self, node: Json | None, struct: str, key: str, path: str) -> Json | None:
        fields = fields_of(struct)
        name = next((name for name in fields if folded(name) == folded(key)), None)
        if name is None and node and key in node and self._value is None and not path:
            return without_none({**node, key: None})
        if name is None:
            raise ValueError(f"{key} is not a field there; spell the path as in a v1alpha2 manifest")
        changed = self.applied((node or {}).get(name), fields[name].type, path)
        return None if node is None and self._value is None else without_none({**(node or {}), name: changed})

    def _in_list(self, items: list[Any], kind: str, index: str, path: str) -> list[Any]:
        if index != "*" and self._value is None:
            if not path and int(index) < len(items) - 1:
                raise ValueError("would remove the next entry on the next run; give the whole list in `set` instead")
        elif index != "*" and int(index) > len(items):
            raise ValueError(f"the list has {len(items)} entries, so the highest index is {len(items)}, which adds one")
        elif index == str(len(items)):
            items.append(None)
        changed = [self.applied(item, kind, path) if index in ("*", str(at)) else item for at, item in enumerate(items)]
        return [item for item in changed if item is not None]
