"""The one place that chooses who does a task's cloud work: the built-in engine, or the user's kops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._common.data import Json

if TYPE_CHECKING:
    from .by_kops.engine import KopsEngine


def uses_kops(params: Json) -> bool:
    return params.get("engine") == "kops"


def kops_engine(params: Json) -> type[KopsEngine] | None:
    """None for the built-in engine. Most tasks use that, and should not pay for importing the other."""
    if not uses_kops(params):
        return None
    from .by_kops.engine import KopsEngine

    return KopsEngine
