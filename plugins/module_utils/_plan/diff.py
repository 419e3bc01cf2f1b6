"""Field-by-field differences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Path = tuple[str | int, ...]  # pylint: disable=unsupported-binary-operation


@dataclass(frozen=True)
class Difference:
    """None stands for unset."""

    path: Path
    before: Any
    after: Any

    @property
    def field(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path).removeprefix(".")


def differences(before: Any, after: Any, path: Path = ()) -> Iterator[Difference]:
    """Lists have an order; use a set where there is none."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys(), key=str):
            yield from differences(before.get(key), after.get(key), (*path, key))
    elif _are_records(before) and _are_records(after) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            if "value" in old or "value" in new:  # a name with its value makes sense only whole
                yield from [Difference((*path, index), old, new)] * (old != new)
            else:
                yield from differences(old, new, (*path, index))
    else:
        yield Difference(path, before, after)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
