"""Helpers for JSON-shaped data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]


def dig(data: Mapping[str, Any] | None, path: str, default: Any = None) -> Any:
    """The value at a dotted path. Only an unset one gives `default`; false, zero and `{}` are values."""
    value: Any = data
    for key in path.split("."):
        if value is None:
            break
        value = value.get(key)
    return default if value is None else value


def without_none(mapping: Mapping[str, Any]) -> Json:
    return {key: value for key, value in mapping.items() if value is not None}


def without_empty(mapping: Mapping[str, Any]) -> Json:
    """Also drops false, zero and empty values, as Go's `omitempty` does for fields that are not pointers."""
    return {key: value for key, value in mapping.items() if value}


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> Json:
    """Maps merge at every depth; for anything else the override wins."""
    result = dict(base)
    for key, value in override.items():
        both_maps = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both_maps else value
    return result
