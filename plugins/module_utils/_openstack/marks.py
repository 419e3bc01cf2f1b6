"""The marks by which a server tells what about it can be changed in place. Nova keeps no template to compare with."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Mapping

from .._model.blueprint import Blueprint, named

TAGS = "tags"
# A digest of all that it was made from, except for its tags and its nodeup configuration.
BOOT_KEY = "kopsible_boot"
_CONFIG_KEY = "kopsible_config"
# Tells the spec's tags from other people's metadata. Their names would not fit into a value, so it holds digests.
_TAGS_KEY = "kopsible_tags"
_VALUE_LIMIT, _WIDTH = 255, 5


def _short(key: str) -> str:
    return base64.b64encode(hashlib.sha256(key.encode()).digest()).decode()[:_WIDTH]


def boot_marks(boot: str, config: str, tags: Iterable[str]) -> dict[str, str]:
    """A server with more than 51 tags gets none, so any change replaces it."""
    listed = "".join(sorted(map(_short, tags)))
    return {BOOT_KEY: boot, _CONFIG_KEY: config, _TAGS_KEY: listed} if len(listed) <= _VALUE_LIMIT else {}


def blueprint_of(metadata: Mapping[str, str]) -> Blueprint:
    listed = metadata.get(_TAGS_KEY, "")
    own = {listed[start : start + _WIDTH] for start in range(0, len(listed), _WIDTH)}
    tags = {key: value for key, value in metadata.items() if _short(key) in own}
    return Blueprint(metadata.get(_CONFIG_KEY, ""), named(TAGS, tags))
