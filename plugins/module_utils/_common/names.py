"""kOps's way of fitting a name into a length limit."""

from __future__ import annotations

import base64

_FNV_OFFSET, _FNV_PRIME = 0x811C9DC5, 0x01000193


def fnv_hash(text: str) -> int:
    """The text's 32-bit FNV-1a hash."""
    value = _FNV_OFFSET
    for byte in text.encode():
        value = (value ^ byte) * _FNV_PRIME % 2**32
    return value


def short_hash(text: str, length: int = 6) -> str:
    """The start of that hash, in lower-case base32hex."""
    return base64.b32hexencode(fnv_hash(text).to_bytes(4, "big")).decode().lower()[:length]


def with_hash(name: str, limit: int) -> str:
    """As much of the name as fits, then a hash of all of it."""
    suffix = f"-{short_hash(name)}"
    return name[: limit - len(suffix)] + suffix


def truncated(name: str, limit: int) -> str:
    """The name itself if it fits."""
    return name if len(name) <= limit else with_hash(name, limit)
