"""A clock time by which a roll's drains must be over."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from .._common.data import dig
from .._kube.client import Client
from .._kube.objects import PODS, must_move

# The colon is required, because YAML reads an unquoted 22:00 as the number 1320.
_CLOCK_TIME = re.compile(r"(?:(\d{4}-\d\d-\d\d)[T ])?(\d?\d):(\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|[+-]\d\d:\d\d)?")
# Kubernetes gives this many seconds to a pod without terminationGracePeriodSeconds.
_DEFAULT_GRACE = 30


def clock_time(text: str, now: datetime) -> datetime | None:
    """Returns None if the text is no time. Without an offset it is local.

    Without a date it is the nearest such time, so that a job which starts late does not gain a whole day.
    """
    if match := _CLOCK_TIME.fullmatch(text.strip()):
        date, hour, rest, offset = match.groups("")
        days = [date] if date else [str(now.date() + timedelta(days=shift)) for shift in range(-2, 3)]
        clock = f"{hour:0>2}:{rest}{offset.replace('Z', '+00:00')}"
        with contextlib.suppress(ValueError, OverflowError):
            moments = [datetime.fromisoformat(f"{day}T{clock}").astimezone() for day in days]
            return min(moments, key=lambda moment: abs(moment - now))
    return None


def longest_grace(client: Client, nodes: Collection[str]) -> float:
    """Returns how long the slowest pod that a drain of these nodes evicts may take to stop."""
    pods = client.items(PODS, keep=lambda pod: dig(pod, "spec.nodeName") in nodes and must_move(pod))
    return max((float(dig(pod, "spec.terminationGracePeriodSeconds", _DEFAULT_GRACE)) for pod in pods), default=0)


@dataclass
class Window:
    # On the monotonic clock.
    end: float = math.inf
    # How long a drain is expected to take.
    drain_time: float = 0

    def note_drain(self, seconds: float) -> None:
        self.drain_time = max(self.drain_time, seconds)

    def fits(self, drains: int, now: float) -> bool:
        return now + drains * self.drain_time < self.end
