"""The two languages of a list's `filter`: regular expressions with eq and ne, and comparisons."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ...emulation import Json
from ..discovery import invalid

Test = Callable[[Json], bool]
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_BY_PATTERN = re.compile(r"\s*([\w.-]+) (eq|ne) (.+?)\s*")
_COMPARISON = re.compile(rf"([\w.-]+)\s*(!=|=|:)\s*({_QUOTED}|[^\s()]+)")


def _text(item: Any, path: str) -> str | None:
    for name in path.split("."):
        item = item.get(name) if isinstance(item, dict) else None
    return None if item is None else str(item).lower() if isinstance(item, bool) else str(item)


def _test(path: str, operator: str, literal: str) -> Test:
    value = literal[1:-1] if re.fullmatch(_QUOTED, literal) else literal
    pattern = re.compile(value if operator in ("eq", "ne") else ".*".join(map(re.escape, value.split("*"))))
    wanted = operator not in ("ne", "!=")
    return lambda item: ((text := _text(item, path)) is not None and bool(pattern.fullmatch(text))) == wanted


def _clauses(text: str) -> list[list[Test]]:
    """All clauses must hold, and one test of each. OR binds tighter than AND."""
    groups = re.split(r"\)\s*\(", text[1:-1]) if text.startswith("(") and text.endswith(")") else [text]
    if all(matches := [_BY_PATTERN.fullmatch(group) for group in groups]):
        return [[_test(*match.groups())] for match in matches if match]
    *pieces, tail = _COMPARISON.split(text)
    clauses: list[list[Test]] = []
    for joint, *comparison in zip(*[iter(pieces)] * 4, strict=True):
        word = joint.strip("() ")
        if word == "OR" and clauses:
            clauses[-1].append(_test(*comparison))
        elif word in ("", "AND"):
            clauses.append([_test(*comparison)])
        else:
            raise ValueError(word)
    if tail.strip(") "):
        raise ValueError(tail)
    return clauses


def parse_filter(text: str) -> Test:
    try:
        clauses = _clauses(text.strip())
    except (ValueError, re.error):
        raise invalid("filter", text, "Invalid list filter expression.") from None
    return lambda item: all(any(test(item) for test in clause) for clause in clauses)
