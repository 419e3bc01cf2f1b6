"""The wait after each group's first replacement, in which a fault that shows late can still stop the roll."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from .._common.log import log
from .._model.fleet import Instance


class Soak:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._tried: set[str] = set()
        # The groups whose first replacement is still on trial, each with the time since which it has been healthy.
        self._on_trial: dict[str, float | None] = {}
        # How much longer than usual the roll may go without progress.
        self.allowance = 0.0

    @property
    def is_pending(self) -> bool:
        return bool(self._on_trial)

    @property
    def is_counting(self) -> bool:
        return self.is_pending and None not in self._on_trial.values()

    def observe(self, unsettled: Collection[str], now: float) -> bool:
        """A lapse in a group's health starts its time afresh. Returns whether a trial has ended."""
        before = len(self._on_trial)
        for group, since in list(self._on_trial.items()):
            if group in unsettled:
                self._on_trial[group] = None
            elif since is None:
                log.info("letting %s soak for %g s", group, self._seconds)
                self._on_trial[group], self.allowance = now, self._seconds
            elif now - since >= self._seconds:
                del self._on_trial[group]
        if not self._on_trial:
            self.allowance = 0
        return len(self._on_trial) < before

    def admitted(self, instances: list[Instance]) -> list[Instance]:
        """Returns those that may be drained now."""
        if self.is_pending:
            return []
        firsts = {each.group: each for each in reversed(instances) if self._seconds and each.group not in self._tried}
        return list(firsts.values()) or instances

    def note_started(self, instances: Iterable[Instance]) -> None:
        if self._seconds:
            groups = {instance.group for instance in instances} - self._tried
            self._tried |= groups
            self._on_trial |= dict.fromkeys(groups)
