"""What to do about an API's errors that pass by themselves, or that only say that something is not there."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from .concurrency import TimedOut, wait_until
from .errors import CloudError

T = TypeVar("T")


def persevere(attempt: Callable[[], T], not_yet: Callable[[CloudError], object], patience: float = 120) -> T:
    """Repeat after errors that pass by themselves. When patience runs out, the last of them is raised."""
    errors: list[CloudError] = []

    def probe() -> list[T] | None:
        try:
            return [attempt()]
        except CloudError as error:
            if not not_yet(error):
                raise
            errors.append(error)
            return None

    try:
        return wait_until(probe, "the cloud to accept a change", patience)[0]
    except TimedOut:
        if not errors:
            raise
        raise errors[-1] from None


def unless_missing(call: Callable[[], T]) -> T | None:
    """No error but a 404 means that something is not there."""
    try:
        return call()
    except CloudError as error:
        if error.status != 404:
            raise
        return None
