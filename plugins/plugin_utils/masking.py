"""Hides the values of `no_log` options. Ansible's own function for that is deprecated from ansible-core 2.22 on."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any


def masked(value: Any, secrets: Collection[str]) -> Any:
    if not secrets:
        return value
    if isinstance(value, dict):
        return {key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item, secrets) for item in value]
    if isinstance(value, str):
        # The longest first, as one may contain another.
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            value = value.replace(secret, "********")
    return value
