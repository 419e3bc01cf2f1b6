"""A part of a document that knows its own path, so that rules stay short."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ParamSpec

from ..._common.data import Json, dig
from ..._common.errors import Problem
from ..cluster import Group

P = ParamSpec("P")


class UnknownValue(Exception):
    """A rule has read a field whose key or value is faulty, and reported as such."""


def rule(check: Callable[P, None]) -> Callable[P, None]:
    """Ends a check where it comes to depend on a faulty value, so that one mistake gives one message."""

    @functools.wraps(check)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> None:
        with suppress(UnknownValue):
            check(*arguments, **keywords)

    return guarded


def path_of(group: Group) -> str:
    return f"InstanceGroup[{group.name}]"


@dataclass(frozen=True)
class Section:
    data: Json
    path: str
    problems: list[Problem]

    def get(self, path: str, default: Any = None) -> Any:
        return dig(self.data, path, default)

    def has(self, path: str) -> bool:
        return self.get(path) is not None

    def at(self, path: str) -> Section:
        return Section(self.get(path, {}), f"{self.path}.{path}", self.problems)

    def each(self, path: str) -> Iterator[Section]:
        for index, item in enumerate(self.get(path, ())):
            yield Section(item, f"{self.path}.{path}[{index}]", self.problems)

    def report(self, path: str, message: str) -> None:
        self.problems.append(Problem(f"{self.path}.{path}" if path else self.path, message))

    def fault(self, condition: object, path: str, message: str) -> None:
        if condition:
            self.report(path, message)

    def require(self, paths: str) -> None:
        for path in paths.split():
            with suppress(UnknownValue):
                self.fault(not self.get(path), path, "is missing; set it")

    @rule
    def forbid(self, paths: str, reason: str) -> None:
        for path in paths.split():
            self.fault(self.has(path), path, f"{reason}; remove it")

    @rule
    def needs(self, path: str, condition: object, what: str) -> None:
        """If the field is set and not false, the condition must hold."""
        self.fault(self.get(path) not in (None, False) and not condition, path, f"needs {what}")

    @rule
    def unique(self, path: str, key: str = "") -> None:
        """No two entries of a list are the same, or have the same `key`."""
        seen = set()
        for index, item in enumerate(self.get(path, ())):
            value = item.get(key) if key else item
            if value and value in seen:
                self.report(f"{path}[{index}].{key}".rstrip("."), f"{value} is listed twice; keep one")
            seen.add(value)
