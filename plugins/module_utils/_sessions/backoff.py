"""Repeating a request after throttling, a server error or a broken connection."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import TypeVar

from .._common.concurrency import pause
from .._common.errors import CloudError

T = TypeVar("T")

# A request without a reply may have cost a whole time-out.
_ATTEMPTS, _ATTEMPTS_WITHOUT_REPLY = 12, 7
_LONGEST_PAUSE = 20


def with_backoff(send: Callable[[], T], is_transient: Callable[[CloudError], bool]) -> T:
    attempt = unanswered = 0
    while True:
        attempt += 1
        try:
            return send()
        except CloudError as error:
            unanswered += error.status == 0
            if not is_transient(error) or attempt == _ATTEMPTS or unanswered == _ATTEMPTS_WITHOUT_REPLY:
                raise
        pause(random.uniform(0.5, 1) * min(0.1 * 2**attempt, _LONGEST_PAUSE))
