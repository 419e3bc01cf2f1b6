"""Running calls side by side, and waiting on conditions."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from .errors import KopsError
from .log import log

T = TypeVar("T")
R = TypeVar("R")
K = TypeVar("K", bound=Hashable)

WORKERS = 32
_REPORT_EVERY = 15.0
_THREAD_NAME = "kopsible"

# Set when the task is told to stop, so that no thread sits out a long wait.
stopping = threading.Event()


def parallel(function: Callable[[T], R], items: Iterable[T], workers: int = WORKERS) -> list[R]:
    """Like `map`, side by side. The first failure is raised, and what has not started is dropped."""
    listed = list(items)
    if len(listed) < 2:
        return [function(item) for item in listed]
    pool = ThreadPoolExecutor(workers, _THREAD_NAME)
    try:
        return list(pool.map(function, listed))
    finally:
        pool.shutdown(cancel_futures=True)


def background(function: Callable[[], R]) -> Future[R]:
    """Starts a call now, to be collected later.

    Each has a thread of its own, because calls that wait for each other could block a shared pool.
    """
    pool = ThreadPoolExecutor(1, _THREAD_NAME)
    future = pool.submit(function)
    pool.shutdown(wait=False)
    return future


def end_background_calls() -> None:
    """Stops the calls that nobody collected at their next pause, and waits for them."""
    stopping.set()
    while left := [each for each in threading.enumerate() if each.name.startswith(_THREAD_NAME) and each.is_alive()]:
        left[0].join()
    stopping.clear()


def settle(future: Future[R], function: Callable[[], R]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


def _settle_aside(future: Future[R], function: Callable[[], R]) -> None:
    background(lambda: settle(future, function))


class Memo(Generic[K, R]):
    """Calls `function` once for each key, however many threads ask."""

    def __init__(self, function: Callable[[K], R]) -> None:
        self._function = function
        self._futures: dict[K, Future[R]] = {}

    def _future(self, key: K, run: Callable[[Future[R], Callable[[], R]], None]) -> Future[R]:
        if key not in self._futures:
            mine: Future[R] = Future()
            if self._futures.setdefault(key, mine) is mine:
                run(mine, lambda: self._function(key))
        return self._futures[key]

    def start(self, key: K) -> Future[R]:
        return self._future(key, _settle_aside)

    def __call__(self, key: K) -> R:
        return self._future(key, settle).result()

    def has_started(self, key: K) -> bool:
        return key in self._futures


class TimedOut(KopsError):
    pass


def pause(seconds: float) -> None:
    if stopping.wait(seconds):
        raise KopsError("The task was stopped. Run it again to finish.")


class Backoff:
    """Pauses that grow until `timeout` seconds have passed. `what` follows "waiting for"."""

    def __init__(self, what: str, timeout: float, longest_pause: float = 5.0) -> None:
        self._what, self._timeout, self._longest_pause = what, timeout, longest_pause
        self._start = self._reported = time.monotonic()
        self._delay = 0.1

    def wait(self, at_least: float = 0) -> bool:
        """Returns False, without a pause, if there is no time left."""
        now = time.monotonic()
        left = self._start + self._timeout - now
        if left <= at_least:
            return False
        if now - self._reported >= _REPORT_EVERY:
            log.info("waiting for %s (%d s)", self._what, now - self._start)
            self._reported = now
        # Threads that were throttled together must not come back together.
        pause(max(at_least, min(self._delay * random.uniform(0.8, 1.2), left)))
        self._delay = min(self._delay * 1.5, self._longest_pause)
        return True


def wait_until(probe: Callable[[], T | None], what: str, timeout: float, longest_pause: float = 5.0) -> T:
    """Asks at once, and then less and less often, until `probe` gives something true."""
    backoff = Backoff(what, timeout, longest_pause)
    while not (answer := probe()):
        if not backoff.wait():
            raise TimedOut(f"Gave up after {timeout:g} s of waiting for {what}.")
    return answer
