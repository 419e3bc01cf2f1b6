"""An add-on's file as text. Custom resource definitions run to megabytes, which YAML is slow to read and write."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable

from .._common import yaml_text
from .._common.data import Json

_SEPARATOR = re.compile(rb"^---[ \t]*(?:#.*)?\r?\n", re.MULTILINE)
_JSON_DEFINITION = b'{"apiVersion":"apiextensions.k8s.io/'


def is_definition(document: Json) -> bool:
    return document.get("kind") == "CustomResourceDefinition"


def sections(data: bytes) -> list[bytes]:
    return _SEPARATOR.split(data)


def render(documents: Iterable[Json]) -> str:
    """Definitions are written as JSON, which is YAML too."""
    return "---\n".join(
        json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False) + "\n"
        if is_definition(document)
        else yaml_text.dump(document)
        for document in documents
    )


@functools.lru_cache(maxsize=512)
def _documents(section: bytes) -> list[Json]:
    """Remembered, as the clusters of a fleet have most sections in common."""
    return [json.loads(section)] if section.startswith(_JSON_DEFINITION) else yaml_text.load_all(section)


def parse(data: bytes) -> list[Json]:
    """Callers share the result, and must not change it. Raises ValueError if the text is no YAML."""
    return [document for section in sections(data) for document in _documents(section)]
