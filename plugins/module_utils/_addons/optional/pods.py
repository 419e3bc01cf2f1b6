"""What the pods of several optional add-ons have in common."""

from __future__ import annotations

from ..._common.data import Json
from ..builders.containers import resources

CRITICAL_ONLY = "CriticalAddonsOnly"
DEFAULT_SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}


def sized(options: Json, *, as_numbers: bool = True, **defaults: str | None) -> Json:
    """`defaults` names the spec's fields that count."""

    def quantity(field: str) -> str | None:
        return options.get(field, defaults[field]) if field in defaults else None

    return resources(
        quantity("cpuRequest"),
        quantity("memoryRequest"),
        cpu_limit=quantity("cpuLimit"),
        memory_limit=quantity("memoryLimit"),
        as_numbers=as_numbers,
    )
