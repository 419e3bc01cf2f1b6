"""The options of `kops_etcd_restore`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._common.errors import Problem
from ..._plan.risks import unknown_risk_problems
from ..task import Applying, Task


@dataclass(frozen=True, kw_only=True)
class RestoreTask(Task):
    name: str
    backup: str | None
    source: str | None
    force: bool
    health_timeout: float
    applying: Applying = field(default_factory=Applying)

    @property
    def request(self) -> str:
        return (self.backup or "").strip()

    def problems(self) -> Iterator[Problem]:
        yield from unknown_risk_problems(self.allow_risks)
        if self.health_timeout <= 0:
            yield Problem("health_timeout", "leaves no time to restore; give a number of seconds above 0")
