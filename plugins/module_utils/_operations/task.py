"""A task's options as typed values. `_ansible/typed.py` fills each field from the option of the same name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._common.data import Json
from .._sessions.options import ConnectionOptions


@dataclass(frozen=True, kw_only=True)
class Task(ConnectionOptions):
    """What many modules share. A use case adds its own options in a subclass."""

    check_mode: bool = False
    diff: bool = False
    engine: str = "builtin"
    lock_timeout: int = 120
    reason: str | None = None
    plan_digest: str | None = None
    allow_risks: Sequence[str] = ()

    @property
    def uses_kops(self) -> bool:
        return self.engine == "kops"


@dataclass(frozen=True, kw_only=True)
class Applying:
    """How a spec is applied. The defaults hold where a module lacks the option."""

    # Without it, the spec is only stored.
    apply: bool = True
    cloud_only: bool = False
    lifecycle_overrides: Json | None = None
    kops_version: str = ""
    allow_kops_upgrade: bool = False
    allow_kops_downgrade: bool = False
    drain_timeout: float = 900
    settle_timeout: float = 60
    target: str | None = None
    out: str | None = None

    @property
    def writes_terraform(self) -> bool:
        return self.apply and self.target == "terraform"
