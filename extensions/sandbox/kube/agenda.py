"""Runs jobs one at a time, each when it is due, so that they need no locks."""

from __future__ import annotations

import heapq
import itertools
import logging
import threading
import time
from collections.abc import Callable

_ATTEMPTS = 5
Job = Callable[[], None]


class Agenda:
    def __init__(self) -> None:
        self._jobs: list[tuple[float, int, int, Job]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._closed = False

    def add(self, job: Job, delay: float = 0, attempt: int = 1) -> None:
        with self._changed:
            heapq.heappush(self._jobs, (time.monotonic() + delay, next(self._order), attempt, job))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _next(self) -> tuple[int, Job] | None:
        with self._changed:
            while not self._closed:
                wait = self._jobs[0][0] - time.monotonic() if self._jobs else None
                if wait is not None and wait <= 0:
                    return heapq.heappop(self._jobs)[2:]
                self._changed.wait(wait)
            return None

    def run(self) -> None:
        while due := self._next():
            attempt, job = due
            try:
                job()
            except Exception:
                if attempt < _ATTEMPTS:
                    self.add(job, attempt / 2, attempt + 1)
                else:
                    logging.exception("Gave up on %s", job)
