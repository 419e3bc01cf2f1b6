"""Threads that take another job when they finish one. A plan has hundreds of short jobs, and starting one is dear.

Unlike those of the standard library's pools, they do not keep the process alive for a read that nobody needs.
"""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator

Job = Callable[[], None]

_IDLE_SECONDS = 0.25
# The inbox of each thread that waits for a job. Whoever takes one out owes that thread a job.
_idle: deque[queue.SimpleQueue[Job]] = deque()
os.register_at_fork(after_in_child=_idle.clear)


def run_aside(job: Job) -> None:
    """`job` must not raise."""
    try:
        _idle.pop().put(job)
    except IndexError:
        threading.Thread(target=_work, args=(job,), daemon=True).start()


def _work(job: Job) -> None:
    inbox: queue.SimpleQueue[Job] = queue.SimpleQueue()
    while True:
        job()
        _idle.append(inbox)
        try:
            job = inbox.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            with contextlib.suppress(ValueError):
                _idle.remove(inbox)
                return
            job = inbox.get()


@contextlib.contextmanager
def switching_rarely() -> Iterator[None]:
    """For hundreds of threads at once: each one that waits for the interpreter wakes up once in every interval."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.05)
    try:
        yield
    finally:
        sys.setswitchinterval(before)
