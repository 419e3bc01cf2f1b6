"""The one place that reads a task's raw options."""

from __future__ import annotations

from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from .._common.data import Json
from .._operations.task import Applying
from .._sessions.openstack import OpenStackOptions


def typed(kind: Any, params: Json) -> Any:
    """Fills the dataclass `kind` by field name. A field keeps its default if the option is not given.

    A field that is a dataclass itself is filled from its suboptions, or from the same options if it is `Applying`.
    A field whose metadata lists `options` gets those as a map.
    """
    if kind is OpenStackOptions:  # Most of its options go to openstacksdk as they are.
        return OpenStackOptions.of(params)
    values: Json = {}
    for field in fields(kind):
        if "options" in field.metadata:
            values[field.name] = {name: params[name] for name in field.metadata["options"]}
        elif is_dataclass(field.default_factory):
            source = params if field.default_factory is Applying else params.get(field.name) or {}
            values[field.name] = typed(field.default_factory, source)
        elif field.default is MISSING or params.get(field.name) is not None:
            values[field.name] = params[field.name]
    return kind(**values)
