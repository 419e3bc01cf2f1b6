"""What the pods of several optional add-ons have in common."""

from __future__ import annotations

from ..._common.data import Json
from ..builders.containers import resources

CRITICAL_ONLY = "CriticalAddonsOnly"
DEFAULT_SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}


def sized(options: Json, *, as_numbers: bool = True, **defaults: str | None) -> Json:
    """`defaults` names the spec's fields that count. Most of kOps's add-ons hold a whole quantity as a number."""

    def quantity(field: str) -> str | int | None:
        value = options.get(field, defaults[field]) if field in defaults else None
        return int(value) if as_numbers and value is not None and str(value).isdigit() else value

    return resources(
        quantity("cpuRequest"),
        quantity("memoryRequest"),
        cpu_limit=quantity("cpuLimit"),
        memory_limit=quantity("memoryLimit"),
    )
