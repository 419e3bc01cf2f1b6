"""What a run says when it ends with work left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..._common.data import Json
from .markdown import counted, listing

_MOST_GROUPS = 10


def budget_warning(name: str, budget: str, remaining: Sequence[Json], planned: bool) -> str:
    stopped = "would stop" if planned else "stopped"
    return f"The roll of {name} {stopped} at {budget}. {_left(remaining)} Run it again to go on."


def upgrade_warning(name: str, waiting: Sequence[str], remaining: Sequence[Json]) -> str:
    groups = f"These groups still have the old version: {listing(waiting, _MOST_GROUPS, str)}."
    left = f"{_left(remaining)} " if remaining else ""
    return f"The upgrade of {name} is not finished. {left}{groups} Roll the control plane and apply again to go on."


def _left(remaining: Sequence[Json]) -> str:
    groups = (f"{count} of {group}" for group, count in Counter(each["group"] for each in remaining).items())
    verb = "remains" if len(remaining) == 1 else "remain"
    return f"{counted(len(remaining), 'instance')} {verb} to be replaced: {listing(groups, _MOST_GROUPS, str)}."
