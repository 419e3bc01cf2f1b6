"""Every rule that finds risks in a cluster's plan, for both engines."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..._plan.risks import Risk
from .situation import Situation

_RULES: tuple[Callable[[Situation], Iterable[Risk]], ...] = ()


def risks_of(situation: Situation) -> list[Risk]:
    return [risk for rule in _RULES for risk in rule(situation)]
