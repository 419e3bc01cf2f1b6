"""Keeping the values of Secrets out of results and messages."""

from __future__ import annotations

import base64
import json
import re

from .._common.data import Json, dig
from .._plan.diff import Path
from .._plan.redact import REDACTED, shown
from .documents import is_secret

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Other tools keep a copy of the whole object in annotations of their own.
_COPY = re.compile(r'"(data|stringData)"\s*:')
# Anything shorter is hidden only where it stands alone, as it is part of too many words.
_DISTINCTIVE = 6


def _is_copy(key: object, value: object) -> bool:
    return key == _LAST_APPLIED or (isinstance(value, str) and bool(_COPY.search(value)))


def concealed(item: Json) -> Json:
    """A Secret keeps its keys. Other objects stay as they are."""
    if not is_secret(item):
        return item
    result = item | ({"data": dict.fromkeys(item["data"], REDACTED)} if item.get("data") else {})
    if notes := dig(item, "metadata.annotations"):
        kept = {key: REDACTED if _is_copy(key, value) else value for key, value in notes.items()}
        result["metadata"] = item["metadata"] | {"annotations": kept}
    return result


def shown_field(item: Json, path: Path, value: object) -> object:
    """A part of `item` as a plan shows it. What looks like a password is hidden in any kind."""
    if isinstance(value, dict) and path[0] in ("data", "metadata"):
        return {key: shown_field(item, (*path, key), inner) for key, inner in value.items()}
    is_data = is_secret(item) and path[0] == "data"
    is_copy = path[:2] == ("metadata", "annotations") and _is_copy(path[-1], value)
    return REDACTED if value is not None and (is_data or is_copy) else shown(value, path)


def scrubbed(message: str, *items: Json | None) -> str:
    """Without the values of those `items` that are Secrets. A webhook may quote them, encoded or not."""
    spellings = set()
    for item in items:
        for encoded in filter(None, dig(item, "data", {}).values() if item and is_secret(item) else ()):
            text = base64.b64decode(encoded).decode(errors="replace")
            spellings |= {"".join(encoded.split()), text.strip(), json.dumps(text, ensure_ascii=False)[1:-1]}
    for spelling in sorted(filter(None, spellings), key=len, reverse=True):
        pattern = re.escape(spelling)
        message = re.sub(pattern if len(spelling) >= _DISTINCTIVE else rf"(?<!\w){pattern}(?!\w)", REDACTED, message)
    return message
