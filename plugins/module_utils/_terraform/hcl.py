"""Writing HCL, laid out as `tofu fmt` would.

A body is a dict. In it, a dict is a nested block and a list of dicts is a repeated one. None and empty lists are
left out. Every string is literal text; only an `Expression` is evaluated.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._common.data import Json

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")

_LONGEST_LIST = 80
# https://github.com/hashicorp/hcl/blob/main/hclsyntax/spec.md#template-expressions
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\", "${": "$${", "%{": "%%{"}
# A sign directly before an escaped one would pair up with the wrong neighbour, so it is spelt by its number.
_SPECIAL = re.compile(r'[$%]\{|[$%](?=[$%]{1,2}\{)|["\\\x00-\x1f\x7f]')


@dataclass(frozen=True, order=True)
class Expression:
    text: str


@dataclass(frozen=True)
class Map:
    """An argument whose value is a map, such as tags."""

    entries: Mapping[str, Any]


def quoted(text: str) -> str:
    return '"' + _SPECIAL.sub(lambda match: _ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04x}", text) + '"'


def label(name: str) -> str:
    """As kOps makes one (`sanitizeName` in terraformWriter), with an underscore for what kOps would leave invalid."""
    name = f"prefix_{name}" if name[0].isdigit() else name
    return re.sub(r"[^\w-]", "_", name.replace(".", "-").replace("/", "--"))


def inline(value: Any) -> str:
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    return str(value).lower()


def block(header: str, body: Json) -> str:
    return "\n".join(_block(header, body)) + "\n"


def _block(header: str, body: Json) -> list[str]:
    lines = _body(body)
    return [f"{header} {{", *_indented(lines), "}"] if lines else [f"{header} {{}}"]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" if line else "" for line in lines]


def _aligned(values: Mapping[str, str]) -> list[str]:
    width = max(map(len, values), default=0)
    return [f"{name:<{width}} = {value}" for name, value in values.items()]


def _body(body: Json) -> list[str]:
    """What fits on a line comes first, and everything longer stands apart."""
    short: dict[str, str] = {}
    paragraphs: list[list[str]] = []
    for name, value in body.items():
        if value is None or value == []:
            continue
        if longer := list(_paragraphs(name, value)):
            paragraphs += longer
        elif not isinstance(value, Map):
            short[name] = inline(value)
    return [line for lines in (_aligned(short), *paragraphs) if lines for line in ("", *lines)][1:]


def _paragraphs(name: str, value: Any) -> Iterator[list[str]]:
    if isinstance(value, dict):
        yield _block(name, value)
    elif isinstance(value, Map) and value.entries:
        entries = {quoted(key): inline(item) for key, item in sorted(value.entries.items())}
        yield [f"{name} = {{", *_indented(_aligned(entries)), "}"]
    elif isinstance(value, list) and isinstance(value[0], dict):
        yield from (_block(name, item) for item in value)
    elif isinstance(value, list) and len(value) > 1 and len(inline(value)) > _LONGEST_LIST:
        yield [f"{name} = [", *(f"  {inline(item)}," for item in value), "]"]
