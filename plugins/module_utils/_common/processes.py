"""Spreading read-only work over several cores, which threads alone cannot use."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

from .concurrency import background
from .errors import KopsError
from .log import log

R = TypeVar("R")

# A container's CPU limit does not show in the count of cores, and each process takes memory.
_MOST_PROCESSES = 4
# On macOS, looking up a proxy or a host's name crashes a forked process (github.com/ansible/ansible/issues/32554).
CAN_FORK = sys.platform != "darwin"


def usable_processes() -> int:
    """One while other threads run, as a fork would keep their locks held for ever."""
    return min(os.cpu_count() or 1, _MOST_PROCESSES) if CAN_FORK and threading.active_count() == 1 else 1


def in_processes(function: Callable[[int], R], count: int) -> list[R]:
    """`function(0)` runs here, and each further number in a fork, which needs its own connections and may be killed."""
    children: dict[int, Connection] = {}
    try:
        for number in range(1, count):
            receiver, sender = Pipe(duplex=False)
            if (pid := os.fork()) == 0:
                receiver.close()
                _work(partial(function, number), sender)
            sender.close()
            children[pid] = receiver
        results: list[Future[R]] = [background(partial(_collect, receiver)) for receiver in children.values()]
        return [function(0), *(result.result() for result in results)]
    finally:
        for pid in children:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _work(function: Callable[[], object], sender: Connection) -> NoReturn:
    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            sender.send((record.levelno, record.getMessage()))

    log.handlers = [relay := Relay()]
    try:
        try:
            outcome: tuple[str, object] = ("result", function())
        except Exception as error:
            outcome = ("failure", str(error) if isinstance(error, KopsError) else traceback.format_exc())
        relay.acquire()  # a straggling thread's line must not cut into the outcome
        sender.send(outcome)
    finally:
        os._exit(0)


def _collect(receiver: Connection) -> Any:
    with receiver:
        while True:
            try:
                kind, content = receiver.recv()
            except EOFError:
                raise KopsError("A process of the task died. Check the machine's memory, and run it again.") from None
            if kind == "result":
                return content
            if kind == "failure":
                raise KopsError(content)
            log.log(kind, "%s", content)
