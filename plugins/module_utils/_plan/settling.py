"""Waiting out errors that nobody has listed. A cloud's services learn of a new resource one by one."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from .._common.errors import CloudError
from .._common.retries import persevere

T = TypeVar("T")

# In seconds: how long a resource counts as new, and how long a write that depends on one is repeated.
NEW_FOR = 60
PATIENCE = 30

# Waiting gives nobody a permission or a larger quota. Not every API has a status of its own for these.
_FINAL_STATUSES = (401, 402, 403, 413)
_FINAL_CODE = re.compile(r"denied|unauthori[sz]ed|forbidden|authfailure|optin|quota|limit_?exceeded|toomany", re.I)
_FINAL_TEXT = re.compile(r"not authori[sz]ed|(access|permission) denied|quota.* exceeded|exceed.* quota", re.I)

_made: ContextVar[dict[Hashable, Any]] = ContextVar("made")


def may_pass(error: CloudError) -> bool:
    is_final = error.status in _FINAL_STATUSES or _FINAL_CODE.search(error.code) or _FINAL_TEXT.search(str(error))
    return 400 <= error.status < 500 and not is_final


def write_patiently(write: Callable[[], T], needs_something_new: Callable[[], bool]) -> T:
    """Repeats the whole write, so each of its calls must be repeatable or go through `only_once`."""
    made: dict[Hashable, Any] = {}
    token = _made.set(made)
    try:
        return persevere(write, lambda error: may_pass(error) and (made or needs_something_new()), PATIENCE)
    finally:
        _made.reset(token)


def only_once(step: Hashable, make: Callable[[], T]) -> T:
    """For a call that would make a second resource. A repeated write gets the first one's result instead."""
    made = _made.get({})
    if step not in made:
        made[step] = make()
    return cast(T, made[step])
