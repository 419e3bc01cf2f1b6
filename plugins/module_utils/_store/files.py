"""Generated files as resources."""

from __future__ import annotations

from typing import Any

from .._plan.resource import Resource
from .._plan.values import Key
from .formats import YAML, Format

FILE = "file"
# Outputs: digests of the bytes that are really stored.
SHA256_BASE64 = "digest"
TRIMMED_SHA256_HEX = "hash"


def stored_file(
    location: str,
    content: Any,
    file_format: Format = YAML,
    *,
    public: bool = False,
    group: str | None = None,
    rolls: bool = False,
    after: tuple[Key, ...] = (),
) -> Resource:
    """`location` is a path below the cluster's `configBase`, or a full URL. `content` is data, and may hold references.

    A stored file that means the same keeps its bytes.
    """
    settings = {"format": file_format, "public": public}
    return Resource(FILE, location, {"content": content}, settings, after, group=group, rolls=rolls)
