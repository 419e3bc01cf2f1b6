"""kOps's way of fitting a name into a length limit."""

from __future__ import annotations

import base64

_FNV_OFFSET, _FNV_PRIME = 0x811C9DC5, 0x01000193


def short_hash(text: str, length: int = 6) -> str:
    """The start of the text's 32-bit FNV-1a hash, in lower-case base32hex."""
    value = _FNV_OFFSET
    for byte in text.encode():
        value = (value ^ byte) * _FNV_PRIME % 2**32
    return base64.b32hexencode(value.to_bytes(4, "big")).decode().lower()[:length]


def with_hash(name: str, limit: int) -> str:
    """As much of the name as fits, then a hash of all of it."""
    suffix = f"-{short_hash(name)}"
    return name[: limit - len(suffix)] + suffix


def truncated(name: str, limit: int) -> str:
    """The name itself if it fits."""
    return name if len(name) <= limit else with_hash(name, limit)
