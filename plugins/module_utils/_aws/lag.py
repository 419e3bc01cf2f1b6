"""AWS shows a write only after a while, and a write whose reply was lost is sent again."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TypeVar

from .._common.concurrency import TimedOut, wait_until
from .._common.errors import CloudError
from .._common.retries import persevere

T = TypeVar("T")

# After this many seconds, what a read does not show is taken not to be there.
SHOWS_WITHIN = 10
_ATTEMPTS = 5


def once_shown(read: Callable[[], T | None]) -> T | None:
    """The first true answer, for something that may well not exist."""
    try:
        return wait_until(read, "AWS to show a recent change", SHOWS_WITHIN)
    except TimedOut:
        return None


def write_once(write: Callable[[], T], effect: Callable[[], T | None], repeated: Collection[str]) -> T:
    """After no clear answer, or one of the errors that a `repeated` write gets, looks whether it took effect."""

    def attempt() -> T:
        try:
            return write()
        except CloudError as error:
            if (_is_unclear(error) or error.code in repeated) and (found := once_shown(effect)):
                return found
            raise

    return persevere(attempt, _is_unclear, attempts=_ATTEMPTS)


def _is_unclear(error: CloudError) -> bool:
    return error.status == 0 or error.status >= 500
