"""How a secret is stored."""

from __future__ import annotations

import base64
import json
import secrets
import string

from .._common.errors import KopsError


def render_secret(value: bytes) -> bytes:
    return json.dumps({"Data": base64.b64encode(value).decode()}, separators=(",", ":")).encode()


def parse_secret(name: str, data: bytes) -> bytes:
    try:
        return base64.b64decode(json.loads(data)["Data"] or "")
    except (ValueError, KeyError, TypeError):
        raise KopsError(f"The stored secret {name} is damaged. Store it again.") from None


def new_token() -> bytes:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _position in range(32)).encode()
