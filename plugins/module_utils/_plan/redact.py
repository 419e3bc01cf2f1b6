"""Hiding secrets in what a plan shows. It goes by where a value stands, so old values are hidden too."""

from __future__ import annotations

import functools
import re
from typing import Any

from .diff import Path

REDACTED = "(redacted)"

_SECRET_NAME = re.compile(
    r"(password|passwd|secret|token|(secret|private|access|api)[_-]?(access[_-]?)?key([_-]?id)?|credential_(id|secret)"
    r"|webhook_?url|secret_?secondary)$",
    re.IGNORECASE,
)
# Users put anything into files, scripts and hooks for their nodes.
_FREE_TEXT_IN = re.compile(r"fileAssets|additionalUserData|hooks|parts|containerd\w*", re.IGNORECASE)
_FREE_TEXT = {"content", "manifest", "environment", "command", "configOverride", "configAdditions"}
_SECRET_DATA = ("data", "stringData")
_PASSWORD_IN_URL = re.compile(r"(://[^/\s:@]*:)[^/\s]+@")
_SECRET_ASSIGNMENT = re.compile(
    r"((?:password|secret(?:-secondary)?|token|webhook[_-]?url|access[_-]?key(?:[_-]?id)?)=)\S+", re.IGNORECASE
)


@functools.lru_cache(maxsize=4096)
def _is_secret(path: Path) -> bool:
    names = [step for step in path if isinstance(step, str)]
    for index, name in enumerate(names):
        below = set(names[index + 1 : index + 3])
        if name.startswith("Secret ") and below & set(_SECRET_DATA):
            return True
        if below & _FREE_TEXT and _FREE_TEXT_IN.fullmatch(name):
            return True
    return bool(names and _SECRET_NAME.search(names[-1]))


def _has_secret_value(item: dict[Any, Any]) -> bool:
    """An environment variable, as a pod spells it."""
    return bool(_SECRET_NAME.search(str(item.get("name", ""))))


def shown(value: Any, path: Path = ()) -> Any:
    """As plain data, with each secret replaced."""
    if isinstance(value, dict):
        hidden: tuple[str, ...] = _SECRET_DATA if value.get("kind") == "Secret" else ()
        hidden += ("value",) if "value" in value and _has_secret_value(value) else ()
        return {str(key): REDACTED if key in hidden else shown(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return [shown(item, path) for item in sorted(value, key=repr)]
    if isinstance(value, (list, tuple)):
        return [shown(item, path) for item in value]
    if isinstance(value, bytes):
        return REDACTED
    if isinstance(value, str):
        if value and _is_secret(path):
            return REDACTED
        value = _PASSWORD_IN_URL.sub(rf"\1{REDACTED}@", value) if "@" in value else value
        return _SECRET_ASSIGNMENT.sub(rf"\1{REDACTED}", value) if "=" in value else value
    return value
