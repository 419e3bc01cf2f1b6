"""The secrets that users supply: what each must hold, and which nodes read it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._common import yaml_text
from .._spec.cluster import Cluster, Group

DOCKER, ENCRYPTION, CILIUM = "dockerconfig", "encryptionconfig", "ciliumpassword"


def readers(cluster: Cluster, name: str) -> list[Group]:
    if name == ENCRYPTION and cluster.get("encryptionConfig"):
        return [group for group in cluster.groups if group.has_api_server]
    if name == DOCKER or (name == CILIUM and cluster.has("networking.cilium")):
        return [group for group in cluster.groups if not group.is_bastion]
    return []


def flaw(name: str, value: bytes) -> str | None:
    """In words of our own, as a parser's message could quote the secret."""
    if not value:
        return "is empty; give the secret's value, or remove it with state: absent"
    if name == DOCKER and _mapping(value, json.loads) is None:
        return "is not a JSON object; give the content of Docker's config.json"
    if name == CILIUM and _mapping(value, yaml_text.load) is None:
        return "is not a YAML mapping; give one with the entry `keys`"
    if name == ENCRYPTION and not _key_lists(value):
        return "is not an EncryptionConfiguration; give YAML with `resources`, each with its `providers`"
    return None


def dropped_encryption_keys(before: bytes, after: bytes, any_may_write: bool = False) -> list[str]:
    """The names of the keys that data is written with today, and that could no longer be read."""
    kept = {key for keys in _key_lists(after) for key in keys}
    writing = {key for keys in _key_lists(before) for key in (keys if any_may_write else keys[:1])}
    return sorted({f"{provider} {name}".strip() for provider, name, _secret in writing - kept})


def _mapping(value: bytes, parse: Any) -> dict[str, Any] | None:
    try:
        parsed = parse(value)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _key_lists(config: bytes) -> list[list[tuple[str, str, str]]]:
    """For each set of resources, its keys. The first one writes. Empty if the configuration is malformed."""
    try:
        lists = [list(_keys(entry["providers"])) for entry in yaml_text.load(config)["resources"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []
    return lists if all(lists) else []


def _keys(providers: Any) -> Iterator[tuple[str, str, str]]:
    for provider in providers:
        for kind, settings in provider.items():
            for key in (settings or {}).get("keys") or [settings or {}]:
                yield kind, str(key.get("name", "")), str(key.get("secret", ""))
