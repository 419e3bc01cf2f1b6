"""How kOps serialises a value of one of its types."""

from __future__ import annotations

import functools
from typing import Any

from ..._common.data import Json
from .types import LIST, MAP, STRUCTS, fields_of, type_at
from .units import SPELLINGS

_ZERO = {"string": "", "bool": False, "int32": 0, "int64": 0}


def canonical(value: Any, path_or_type: str) -> Any:
    """A copy without the unset, empty and retired fields that kOps leaves out, and with its spelling of units.

    `path_or_type` is as for `type_at`. What the schema does not know, or does not expect, is kept as it is.
    """
    return _canonical(value, type_at(path_or_type))


def _canonical(value: Any, kind: str) -> Any:
    if isinstance(value, dict):
        if kind in STRUCTS:
            return _struct(value, kind)
        if kind.startswith(MAP):
            return {key: _canonical(item, kind[2:]) for key, item in value.items()}
    elif isinstance(value, (list, tuple)) and kind.startswith(LIST):
        return [_canonical(item, kind[2:]) for item in value]
    elif kind in SPELLINGS and value is not None:
        return _spelled(str(value), kind)
    return value


def _struct(given: Json, struct: str) -> Json:
    fields = fields_of(struct)
    result = {name: _canonical(zero, fields[name].type) for name, zero in _always_stored(struct).items()}
    for name, value in given.items():
        field = fields.get(name)
        if field is None:
            result[name] = value
        elif value is not None and not field.retired and (value or field.optional or field.always_stored):
            result[name] = _canonical(value, field.type)
    return result


@functools.cache
def _always_stored(struct: str) -> Json:
    return {
        name: {} if field.type in STRUCTS else _ZERO.get(field.type)
        for name, field in fields_of(struct).items()
        if field.always_stored or (field.type in STRUCTS and not field.optional)
    }


@functools.lru_cache(maxsize=1024)
def _spelled(text: str, kind: str) -> str:
    try:
        return SPELLINGS[kind](text)
    except ValueError:
        return text
