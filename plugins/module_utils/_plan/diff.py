"""Field-by-field differences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field as attribute
from typing import Any

from .secret_places import Place

Path = tuple[str | int, ...]  # pylint: disable=unsupported-binary-operation


@dataclass(frozen=True)
class Difference:
    """None stands for unset. Only `redact.shown_sides` may show the values."""

    path: Path
    before: Any
    after: Any
    # What the whole documents say about this part of them, such as that it belongs to a Secret.
    place: Place | None = attribute(default=None, compare=False)

    @property
    def field(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path).removeprefix(".")


def differences(before: Any, after: Any, path: Path = ()) -> Iterator[Difference]:
    """Lists have an order; use a set where there is none."""
    return _differences(before, after, Place.at(path))


def _differences(before: Any, after: Any, place: Place) -> Iterator[Difference]:
    """Each part is marked by both of its holders on the way down, so taking it out of them shows no secret."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys(), key=str):
            if before.get(key) != after.get(key):
                yield from _differences(before.get(key), after.get(key), place.below(key, before, after))
    elif _are_records(before) and _are_records(after) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            item = place.below(index)
            if "value" in old or "value" in new:  # a name with its value makes sense only whole
                yield from [Difference(item.path, old, new, item)] * (old != new)
            else:
                yield from _differences(old, new, item)
    else:
        yield Difference(place.path, before, after, place)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
