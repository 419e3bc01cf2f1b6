"""Kubernetes manifests, read as kubectl reads them and checked before any server is asked."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._common.data import Json, without_none
from .._common.errors import Problem, Refused, refuse
from .._plan.redact import REDACTED, stand_ins
from .._spec.parse_yaml import Unquoted, read_documents

API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*")
PATH_SEGMENT = re.compile(r"(?!\.\.?$)[^/%]+")
# An exported object has these, and the server would take them for preconditions.
SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
# The key of a `definition` entry in which the action plugin passes on a file's name and text.
FILE = "kopsible_file"


@dataclass(frozen=True)
class Document:
    # Where it stands, for messages.
    origin: str
    body: Json


def is_secret(body: Json) -> bool:
    return body.get("kind") == "Secret" and body.get("apiVersion") == "v1"


def read_manifests(definition: Any) -> list[Document]:
    """Of text, an object, or a list of either. Refuses with every problem that it finds."""
    problems: list[Problem] = []
    found = []
    values = (each for source, given in _sources(definition) for each in _values(given, source, problems))
    for origin, value in values:
        for place, body in _objects(origin, value):
            faults = [Problem(place, fault) for fault in _faults(body)]
            problems += faults
            found += [] if faults else [Document(place, _normalized(body))]
    refuse(problems)
    return found


def empty_sources(definition: Any, documents: list[Document]) -> list[str]:
    """The files and texts that gave none of the documents."""
    fruitful = {document.origin.rpartition(", document ")[0] for document in documents}
    return [source for source, given in _sources(definition) if isinstance(given, str) and source not in fruitful]


def _sources(given: Any, origin: str = "definition") -> Iterator[tuple[str, Any]]:
    if isinstance(given, list):
        for index, entry in enumerate(given):
            yield from _sources(entry, f"{origin}[{index}]")
    elif isinstance(given, dict) and FILE in given:
        yield from _sources(given["text"], given[FILE])
    else:
        yield origin, given


def _values(given: Any, origin: str, problems: list[Problem]) -> Iterator[tuple[str, Any]]:
    if isinstance(given, str):
        found: list[Problem] = []
        try:
            parsed = _parsed(given.removeprefix("\ufeff"), found)
        except Refused as refusal:
            parsed, found = [], refusal.problems
        problems += [Problem(f"{origin}, {problem.path}", problem.message) for problem in found]
        yield from ((f"{origin}, document {number}", value) for number, value in enumerate(parsed, 1))
    else:
        yield origin, given


def _parsed(text: str, problems: list[Problem]) -> list[Any]:
    if text.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            text = "\n---\n".join(_json_stream(text))
    return [_typed(document) for document in read_documents(text, problems)]


def _json_stream(text: str) -> Iterator[str]:
    """Each JSON value, with the escapes that YAML lacks spelt out. Repeated keys stay."""

    def unescaped(match: re.Match[str]) -> str:
        return match[0] if match[0] == "\\\\" else str(json.loads(f'"{match[0]}"'))

    decoder, space, position = json.JSONDecoder(), re.compile(r"\s*"), 0
    while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        position = decoder.raw_decode(text, start)[1]
        yield re.sub(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..", unescaped, text[start:position])


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    guessed = value.guessed() if isinstance(value, Unquoted) else value
    return int(guessed) if isinstance(guessed, float) and guessed.is_integer() and abs(guessed) < 2**63 else guessed


def _objects(origin: str, value: Any) -> Iterator[tuple[str, Any]]:
    kind = value.get("kind") if isinstance(value, dict) else None
    if isinstance(kind, str) and kind.endswith("List") and isinstance(value.get("items", 0), (list, type(None))):
        # The items of a typed list, such as a PodList, need not repeat their type.
        implied = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")} if kind != "List" else {}
        for index, item in enumerate(value["items"] or ()):
            yield from _objects(f"{origin}, items[{index}]", implied | item if isinstance(item, dict) else item)
    elif value is not None:
        yield origin, value


def _faults(body: Any) -> Iterator[str]:
    if not isinstance(body, dict):
        yield "is no Kubernetes object; give a mapping with apiVersion, kind and metadata (files go in src)"
        return
    metadata = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    namespace = metadata.get("namespace")
    for field, value, pattern, example in (
        ("apiVersion", body.get("apiVersion"), API_VERSION, "apps/v1"),
        ("kind", body.get("kind"), re.compile(r"[A-Za-z][A-Za-z0-9-]*"), "Deployment"),
        ("metadata.name", metadata.get("name"), PATH_SEGMENT, '"web"'),
        ("metadata.namespace", "default" if namespace in (None, "") else namespace, PATH_SEGMENT, '"default"'),
    ):
        if not (isinstance(value, str) and pattern.fullmatch(value)):
            yield f"{field} is {'missing' if value is None else 'not valid'}; give text such as {example}"
    for key in ("labels", "annotations"):
        yield from _text_faults(f"metadata.{key}", metadata.get(key))
    for path in stand_ins(body):
        field = ".".join(map(str, path))
        yield f"{field} holds {REDACTED}; give the real value, which kops_manifest_info returns with show_secrets: true"
    if is_secret(body):
        faults = [*_text_faults("data", body.get("data")), *_text_faults("stringData", body.get("stringData"))]
        yield from faults or _base64_faults(body.get("data") or {})


def _text_faults(field: str, mapping: Any) -> Iterator[str]:
    if isinstance(mapping, dict):
        wrong = (key for key, value in mapping.items() if not isinstance(value, (str, type(None))))
        yield from (f"{field}.{key} is not text; put it in quotes" for key in wrong)
    elif mapping is not None:
        yield f"{field} is no mapping; give keys with their values"


def _base64_faults(data: Json) -> Iterator[str]:
    for key, value in data.items():
        try:
            base64.b64decode(re.sub(r"[\r\n]", "", value or ""), validate=True)
        except ValueError:
            yield f"data.{key} is not base64; encode it, or move it to stringData"


def _normalized(body: Json) -> Json:
    result = {key: value for key, value in body.items() if key != "status"}
    result["metadata"] = {
        key: value for key, value in without_none(body["metadata"]).items() if key not in SET_BY_SERVER
    }
    # The server records no owner for the keys that stringData makes, so it would never remove one.
    if is_secret(result) and (texts := result.pop("stringData", None)):
        encoded = {key: base64.b64encode((text or "").encode(errors="replace")).decode() for key, text in texts.items()}
        result["data"] = (result.get("data") or {}) | encoded
    return result
