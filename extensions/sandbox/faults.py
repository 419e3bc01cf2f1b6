"""Decides which calls go wrong. The same seed spoils the same repetitions of each operation, in any order of calls."""

from __future__ import annotations

import random
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from .cloud import Call, Quirks, Refusal
from .messages import Hangup, Request, Response

_LONGEST_STREAK = 4
_Identity = tuple[str, str, str, bytes]


@dataclass(frozen=True)
class Faults:
    seed: int = 0
    latency: float = 0
    # A pattern for "service operation host/path". The faults below, but for lag and pages, spare other calls.
    only: str = ""
    throttle: float = 0
    server_error: float = 0
    lost_reply: float = 0
    late_failure: float = 0
    deny: bool = False
    expire_at_call: int = 0
    hold_at_write: int = 0
    hold_before_effect: bool = False
    lag: float = 0
    one_item_pages: bool = False
    no_internet: bool = False

    def __post_init__(self) -> None:
        for name in ("throttle", "server_error", "lost_reply", "late_failure"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} is a share of the calls, from 0 to 1")
        for name in ("latency", "lag", "expire_at_call", "hold_at_write"):
            if getattr(self, name) < 0:
                raise ValueError(f"{name} cannot be negative")


@dataclass(frozen=True)
class Fate:
    refusal: Refusal | None = None
    loses_reply: bool = False
    fails_late: bool = False
    holds_before: bool = False
    holds_after: bool = False


def _identity(request: Request) -> _Identity:
    return request.method, request.host, request.target, request.body


class Injector:
    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.quirks = Quirks(faults.one_item_pages, faults.lag)
        self.holding = threading.Event()
        self._only = re.compile(faults.only)
        self._released = threading.Event()
        self._drops_held = True
        self._lock = threading.Lock()
        self._repetitions: Counter[str] = Counter()
        self._calls = self._writes = 0
        self._early_credentials: set[str] = set()
        self._write_times: defaultdict[str, list[float]] = defaultdict(list)
        self._earlier_replies: dict[_Identity, tuple[int, Response]] = {}
        # How many times in a row chance has spoiled a request.
        self._streaks: dict[_Identity, int] = {}

    def fate(self, call: Call, request: Request) -> Fate:
        faults, operation = self.faults, f"{call.service} {call.operation}"
        with self._lock:
            if call.write and 0 < faults.hold_at_write <= self._writes and not self._released.is_set():
                return Fate(holds_before=True)
            if not self._only.search(f"{operation} {request.host}{request.path}"):
                return Fate()
            self._calls += 1
            self._repetitions[operation] += 1
            dice = random.Random(f"{faults.seed} {operation} {self._repetitions[operation]}")
            key = _identity(request)
            streak = self._streaks.pop(key, 0)

            def happens(share: float) -> bool:
                """However calls interleave, chance alone never uses up a client's attempts."""
                happened = dice.random() < share and (share == 1 or streak < _LONGEST_STREAK)
                if happened:
                    self._streaks[key] = streak + 1
                return happened

            if refusal := self._refusal(call, happens):
                return Fate(refusal)
            if not call.write:
                return Fate()
            self._writes += 1
            if self._writes == faults.hold_at_write:
                return Fate(holds_before=faults.hold_before_effect, holds_after=not faults.hold_before_effect)
            return Fate(loses_reply=happens(faults.lost_reply), fails_late=dice.random() < faults.late_failure)

    def _refusal(self, call: Call, happens: Callable[[float], bool]) -> Refusal | None:
        if self._calls <= self.faults.expire_at_call and call.credential:
            self._early_credentials.add(call.credential)
        if self._calls >= self.faults.expire_at_call and call.credential in self._early_credentials:
            return "expired"
        if self.faults.deny:
            return "denied"
        if happens(self.faults.throttle):
            return "throttled"
        return "server_error" if happens(self.faults.server_error) else None

    def hold(self) -> None:
        self.holding.set()
        self._released.wait()
        if self._drops_held:
            raise Hangup

    def release(self, drop: bool) -> None:
        if not self._released.is_set():
            self._drops_held = drop
            self._released.set()

    def lagging(self, call: Call, request: Request, answer: Callable[[], Response]) -> Response:
        """A repeated read gets its earlier reply until the first write since then is `lag` seconds old."""
        if not self.faults.lag:
            return answer()
        writes = self._write_times[call.service]
        if call.write:
            writes.append(time.monotonic())
        if not call.may_lag:
            return answer()
        key = _identity(request)
        seen, reply = self._earlier_replies.get(key, (len(writes), None))
        if reply is None or seen == len(writes) or time.monotonic() - writes[seen] >= self.faults.lag:
            reply = answer()
            self._earlier_replies[key] = (len(writes), reply)
        return reply
