"""Finds a request's method in Google's discovery documents, and holds the request to it."""

from __future__ import annotations

import functools
import importlib.util
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..emulation import Failure, Json

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}
_QUERY_PATTERNS = {"integer": r"-?\d+", "boolean": "(?i)true|false"}
_LONG = ("int64", "uint64")


def invalid(field: str, value: object, why: str) -> Failure:
    return Failure(400, "invalid", f"Invalid value for field '{field}': '{str(value)[:200]}'. {why}")


def required(field: str) -> Failure:
    return Failure(400, "required", f"Required field '{field}' not specified")


def _check_text(schema: Json, value: str, field: str) -> None:
    if "enum" in schema and value not in schema["enum"]:
        raise invalid(field, value, f"Must be one of {', '.join(schema['enum'])}")
    pattern = r"-?\d+" if schema.get("format") in _LONG else schema.get("pattern")
    if pattern and not re.fullmatch(pattern, value):
        raise invalid(field, value, f"Must be a match of regex '{pattern}'")


@dataclass(frozen=True)
class Method:
    document: Json
    description: Json
    # The variable parts of the path.
    arguments: dict[str, str]

    @property
    def id(self) -> str:
        return str(self.description["id"])

    def check_parameters(self, query: dict[str, str]) -> None:
        known = self.document["parameters"] | self.description.get("parameters", {})
        for name, schema in known.items():
            if schema.get("required") and schema["location"] == "query" and name not in query:
                raise required(name)
            if name in self.arguments:
                _check_text(schema, self.arguments[name], name)
        for name, value in query.items():
            if known.get(name, {}).get("location") != "query":
                raise Failure(400, "invalidParameter", f'Unknown name "{name}": Cannot bind query parameter.')
            if (name, value) != ("alt", "media"):
                _check_text({"pattern": _QUERY_PATTERNS.get(known[name]["type"])} | known[name], value, name)

    def body(self, text: bytes) -> Json:
        """As Google reads it: without output-only fields, and with 64-bit numbers as text."""
        try:
            value = json.loads(text.strip() or "{}") or {}
        except ValueError as error:
            raise Failure(400, "parseError", f"Invalid JSON payload received. {error}") from None
        return dict(self._read(self.description.get("request", {"type": "object"}), value, "resource"))

    def _read(self, schema: Json, value: Any, field: str) -> Any:
        schema = self.document["schemas"][schema["$ref"]] if "$ref" in schema else schema
        if value is None or schema["type"] == "any":
            return value
        if schema.get("format") in _LONG and isinstance(value, int) and not isinstance(value, bool):
            value = str(value)
        if type(value) not in _TYPES[schema["type"]]:
            raise invalid(field, value, f"Must be of type {schema['type']}")
        if isinstance(value, list):
            given = ((index, item) for index, item in enumerate(value) if item is not None)
            return [self._read(schema["items"], item, f"{field}[{index}]") for index, item in given]
        if isinstance(value, dict):
            return dict(self._members(schema, value, field))
        if value == "" and "enum" in schema:  # Terraform's provider sends these for "not set".
            return None
        if isinstance(value, str):
            _check_text(schema, value, field)
        return value

    def _members(self, schema: Json, value: Json, field: str) -> Iterator[tuple[str, Any]]:
        properties = schema.get("properties", {})
        # The documents also demand fields of patches, which the services do not.
        if self.id.endswith(".insert"):
            for name, member in properties.items():
                if self.id in member.get("annotations", {}).get("required", ()) and value.get(name) is None:
                    raise required(f"{field}.{name}")
        for name, item in value.items():
            member = properties.get(name, schema.get("additionalProperties"))
            if member is None:
                raise Failure(400, "invalid", f"Invalid JSON payload received. Unknown name \"{name}\" at '{field}'")
            if not member.get("readOnly"):
                yield name, self._read(member, item, f"{field}.{name}")


def _methods(node: Json) -> Iterator[Json]:
    yield from node.get("methods", {}).values()
    for child in node.get("resources", {}).values():
        yield from _methods(child)


def _arguments(template: list[str], segments: list[str]) -> dict[str, str] | None:
    found = {}
    for expected, segment in zip(template, segments, strict=True):
        if expected.startswith("{"):
            name, _brace, verb = expected[1:].partition("}")
            if not segment or not segment.endswith(verb):
                return None
            found[name] = unquote(segment.removesuffix(verb))
        elif expected != segment:
            return None
    return found


class Document:
    def __init__(self, service: str) -> None:
        package = importlib.util.find_spec("googleapiclient")
        if package is None or package.origin is None:
            raise Failure(
                400, "sandbox", "The sandbox needs google-api-python-client; install requirements-sandbox.txt"
            )
        self._content = json.loads(
            (Path(package.origin).parent / f"discovery_cache/documents/{service}.v1.json").read_bytes()
        )
        self._routes: defaultdict[tuple[str, int], list[tuple[list[str], Json]]] = defaultdict(list)
        paths = [(method.get("flatPath") or method["path"], method) for method in _methods(self._content)]
        # A fixed word wins over a variable.
        for path, method in sorted(paths, key=lambda entry: (entry[0].count("{"), "}:" not in entry[0])):
            template = f"/{self._content['servicePath']}{path}".split("/")
            self._routes[method["httpMethod"], len(template)].append((template, method))

    def method(self, verb: str, path: str) -> Method:
        segments = path.split("/")
        for template, description in self._routes.get((verb, len(segments)), ()):
            if (arguments := _arguments(template, segments)) is not None:
                return Method(self._content, description, arguments)
        # Not a 404, which a client would take for a resource that is absent.
        raise Failure(400, "badRequest", f"The {self._content['name']} API has no method {verb} {path}")


document = functools.cache(Document)
