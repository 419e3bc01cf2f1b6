"""Keeping secrets out of the API server's messages."""

from __future__ import annotations

import base64

from .._common.data import Json, dig
from .._plan.redact import Scrubber, hidden_texts
from .documents import is_secret


def scrubbed(message: str, *items: Json | None) -> str:
    """Without what is secret in the `items`. A webhook may quote a Secret's values, encoded or not."""
    secrets = list(hidden_texts(items))
    for item in items:
        for encoded in filter(None, dig(item, "data", {}).values() if item and is_secret(item) else ()):
            secrets += ["".join(encoded.split()), base64.b64decode(encoded).decode(errors="replace")]
    return Scrubber(secrets)(message)
