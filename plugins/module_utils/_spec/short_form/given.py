"""Which options a task names. A template leaves a null or an empty text where its variable is empty."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from ..._common.data import Json
from ..._common.errors import Problem, refuse


def is_blank(value: Any) -> bool:
    """Ansible makes a list with one empty entry of an empty text."""
    if isinstance(value, list):
        return bool(value) and all(map(is_blank, value))
    return value is None or (isinstance(value, str) and not value.strip())


def named_options(params: Json, options: Iterable[str], may_be_empty: Collection[str]) -> Json:
    """An empty list or map counts only for the options in `may_be_empty`, where it means "none"."""
    given = {option: params[option] for option in options if not is_blank(params.get(option))}
    refuse(
        Problem(option, "has an empty entry, perhaps from an empty variable; fill it in or remove it")
        for option, value in given.items()
        if isinstance(value, list) and any(map(is_blank, value))
    )
    return {option: value for option, value in given.items() if value not in ([], {}) or option in may_be_empty}
