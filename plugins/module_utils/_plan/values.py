"""Values that are known only once another resource exists."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Key(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Ref:
    """One output of another resource. With `many`, the output is a list."""

    kind: str
    name: str
    output: str = "id"
    many: bool = False

    @property
    def key(self) -> Key:
        return Key(self.kind, self.name)

    @property
    def stand_in(self) -> str | list[str]:
        """What a plan shows until the value is known. It is the same in every run, so the plan's digest is too."""
        text = f"({self.output} of {self.key}, known after apply)"
        return [text] if self.many else text


class Derived:
    """`function(*inputs)`, where the inputs hold references. While planning it may be given their stand-ins."""

    def __init__(self, function: Callable[..., Any], *inputs: Any) -> None:
        self.function = function
        self.inputs = inputs


_CONTAINERS = (list, tuple, set, frozenset)


def references(value: Any) -> Iterator[Ref]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):  # most are
            continue
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, _CONTAINERS):
            pending.extend(item)
        elif isinstance(item, Derived):
            pending.extend(item.inputs)
        elif isinstance(item, Ref):
            yield item


def resolve(value: Any, outputs: Mapping[Key, Mapping[str, Any]]) -> Any:
    """Replace each reference by its value, or by its stand-in if `outputs` lacks it."""
    if isinstance(value, dict):
        return {key: item if isinstance(item, str) else resolve(item, outputs) for key, item in value.items()}
    if isinstance(value, _CONTAINERS):
        return type(value)([item if isinstance(item, str) else resolve(item, outputs) for item in value])
    if isinstance(value, Derived):
        return value.function(*resolve(value.inputs, outputs))
    if isinstance(value, Ref):
        return outputs[value.key].get(value.output, value.stand_in)
    return value
