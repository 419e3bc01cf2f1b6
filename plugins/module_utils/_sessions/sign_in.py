"""Signing in to a cloud from many threads."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator


class SignInLock:
    """Those who waited for an attempt share its failure. A refusal is final, as repeating it can lock the account."""

    def __init__(self, is_refusal: Callable[[Exception], bool]) -> None:
        self._is_refusal = is_refusal
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        earlier = self._failure
        with self._lock:
            if self._failure and (self._failure is not earlier or self._is_refusal(self._failure)):
                raise self._failure
            try:
                yield
            except Exception as error:
                self._failure = error
                raise
