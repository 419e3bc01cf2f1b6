"""The use case of `kops_backup`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..task import Task
from .archive import Lock
from .reading_back import read_back
from .saving import save


@dataclass(frozen=True, kw_only=True)
class BackupTask(Task):
    name: str
    dest: str | None
    src: str | None
    passphrase: str | None = field(repr=False)
    recipients: list[str] | None
    identity: str | None = field(repr=False)
    snapshots: bool
    force: bool

    def problems(self) -> Iterator[Problem]:
        """An empty variable must not pass for a key."""
        if not (self.src or self.dest):
            yield Problem("dest", "is missing or empty; give the archive to write, or src to read one")
        key = "identity" if self.src else "recipients"
        if bool((self.passphrase or "").strip()) == bool(getattr(self, key)):
            yield Problem("passphrase", f"exactly one of passphrase and {key} is needed, and it must not be empty")


def manage_backup(task: BackupTask) -> Json:
    refuse(task.problems())
    lock = Lock(task.passphrase if (task.passphrase or "").strip() else None, task.recipients, task.identity)
    return read_back(task, task.src, lock) if task.src else save(task, task.dest or "", lock)
