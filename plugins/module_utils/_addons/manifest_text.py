"""An add-on's file as text. Custom resource definitions run to megabytes, which YAML is slow to read and write."""

from __future__ import annotations

import functools
import json
import pickle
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
def _frozen(section: bytes) -> bytes:
    """Remembered, as the clusters of a fleet have most sections in common. Pickled, so that no caller can spoil it."""
    return pickle.dumps(yaml_text.load_all(section))


def _documents(section: bytes) -> list[Json]:
    return [json.loads(section)] if section.startswith(_JSON_DEFINITION) else pickle.loads(_frozen(section))


def parse(data: bytes) -> list[Json]:
    """Raises ValueError if the text is no YAML."""
    return [document for section in sections(data) for document in _documents(section)]
