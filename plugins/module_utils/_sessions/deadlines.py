"""How long a request may wait for its reply."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

CONNECT_TIMEOUT = 10.0
_limit: ContextVar[float | None] = ContextVar("limit", default=None)


def timeouts(for_reply: float) -> tuple[float, float]:
    """The seconds to wait for a connection and for a reply, unless this thread has asked for less."""
    limit = _limit.get()
    return (limit, limit) if limit else (CONNECT_TIMEOUT, for_reply)


@contextlib.contextmanager
def timing_out_after(seconds: float) -> Iterator[None]:
    """This thread's requests are given up, and so repeated, sooner than usual."""
    before = _limit.set(seconds)
    try:
        yield
    finally:
        _limit.reset(before)
