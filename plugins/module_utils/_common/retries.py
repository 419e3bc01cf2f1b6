"""What to do about an API's errors that pass by themselves, or that only say that something is not there."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

from .concurrency import Backoff
from .errors import CloudError

T = TypeVar("T")

# Ten pauses bridge about ten seconds without a network, and a wrong address still fails soon.
UNANSWERED = 11


def persevere(
    attempt: Callable[[], T],
    not_yet: Callable[[CloudError], object],
    patience: float = 120,
    attempts: float = math.inf,
    unanswered: float = math.inf,
) -> T:
    """Repeats `attempt` after each error that `not_yet` accepts, and raises the last one when a limit is reached.

    `patience` is in seconds from the first failure, as one stalled request can take longer than all of it.
    `attempts` limits all attempts, and `unanswered` those that got no reply.
    """
    backoff = None
    while True:
        try:
            return attempt()
        except CloudError as error:
            backoff = backoff or Backoff("a request to be accepted", patience)
            attempts -= 1
            unanswered -= error.status == 0
            if not (not_yet(error) and attempts and unanswered and backoff.wait(error.retry_after)):
                raise


def unless_missing(call: Callable[[], T]) -> T | None:
    """No error but a 404 means that something is not there."""
    try:
        return call()
    except CloudError as error:
        if error.status != 404:
            raise
        return None
