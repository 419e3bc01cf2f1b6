"""Makes it safe for threads to import libraries as they first need them."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def one_import_at_a_time() -> Iterator[None]:
    """Python locks each module by itself. Two threads that enter a package by different modules can end up waiting for
    each other, and Python then hands one of them a half-made module. Modules that are already loaded take no lock.
    """
    machinery: Any = sys.modules["_frozen_importlib"]
    load, lock = machinery._find_and_load, threading.RLock()

    def load_alone(*arguments: Any, **named: Any) -> Any:
        with lock:
            return load(*arguments, **named)

    machinery._find_and_load = load_alone
    try:
        yield
    finally:
        machinery._find_and_load = load
