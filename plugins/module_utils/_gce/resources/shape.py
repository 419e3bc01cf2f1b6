"""Comparing what Google stores with what was asked for. It adds defaults, leaves out what is empty, and reorders."""

from __future__ import annotations

import json
from typing import Any

from ..place import API_ROOT, LINK_ROOT


def shaped(value: Any, wanted: Any) -> Any:
    """`value` with only the keys that `wanted` has, in a fixed order, and None for whatever is empty."""
    if isinstance(value, dict) and isinstance(wanted, dict):
        parts = {key: shaped(value.get(key), model) for key, model in wanted.items()}
        return {key: part for key, part in parts.items() if part is not None} or None
    if isinstance(value, list):
        models = wanted if isinstance(wanted, list) else []
        model = {key: part for item in models if isinstance(item, dict) for key, part in item.items()} or None
        items = [shaped(item, model) for item in value]
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) or None
    if isinstance(value, str):
        return value.replace(API_ROOT, LINK_ROOT) or None
    return None if value is False else value


def sent(value: Any) -> Any:
    """Without the None and [] that stand for "must be unset"."""
    if isinstance(value, dict):
        return {key: sent(part) for key, part in value.items() if part is not None and part != []}
    return list(map(sent, value)) if isinstance(value, list) else value
