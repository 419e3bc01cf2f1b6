"""What counts when an add-on's stored file is compared with the wanted one."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from .._common.data import Json, dig
from .._node import boot_script
from .._store.formats import Format
from .manifest_text import is_definition, parse, render

_COMMENT = re.compile(r"^\s*#.*$", re.MULTILINE)
_SHELL_OPTIONS = ("-c", "-ec")


def _identity(document: Json) -> str:
    meta = document.get("metadata") or {}
    return f"{document.get('kind')} {meta.get('namespace', '')}/{meta.get('name')}"


def _by_identity(documents: Iterable[Json]) -> Json:
    found = {}
    for document in documents:
        if not isinstance(document, dict) or not isinstance(meta := document.get("metadata") or {}, dict):
            raise ValueError("The file holds something other than Kubernetes objects.")
        key = _identity(document)
        while key in found:
            key += " again"
        found[key] = {
            **document,
            "metadata": {name: item for name, item in meta.items() if name != "creationTimestamp"},
        }
    return found


def _object_meaning(document: Json) -> Any:
    if document.get("kind") == "Secret":  # A space in a password counts.
        return document
    if is_definition(document):
        schema = json.dumps(document.get("spec"), sort_keys=True).encode()
        return {**document, "spec": f"sha256:{hashlib.sha256(schema).hexdigest()}"}
    meant = _without_wording(document)
    if document.get("kind") == "EC2NodeClass" and (script := dig(document, "spec.userData")):
        meant["spec"]["userData"] = boot_script.meaning(script.encode())
    return meant


def _without_wording(value: Any) -> Any:
    """A shell snippet counts by its presence alone. So values from the spec must reach it as variables."""
    if isinstance(value, str):
        return _text_meaning(value)
    if isinstance(value, dict):
        return {key: _without_wording(item) for key, item in value.items()}
    if isinstance(value, list):
        is_shell = bool(value) and str(value[0]).endswith("sh")
        return [
            "(shell snippet)" if is_shell and before in _SHELL_OPTIONS and item != "--" else _without_wording(item)
            for before, item in zip([None, *value], value, strict=False)
        ]
    return value


def _text_meaning(value: str) -> Any:
    if value.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):
            return json.loads(value)
    return " ".join(_COMMENT.sub("", value).split()) if "\n" in value else value


def _meaning(documents: Iterable[Json]) -> Json:
    return {key: _object_meaning(document) for key, document in _by_identity(documents).items()}


GENERATED = Format(parse, render, _meaning)
# In a user's own objects, every character of a text counts.
SUPPLIED = Format(parse, render, _by_identity)
