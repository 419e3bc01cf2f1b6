"""A rolling update's options, and an engine's part in it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._roll.deadline import clock_time
from ..._roll.selection import ROLES, Selection
from ..access import Access
from ..task import Applying, Task
from .roll_approval import RollApproval

_ROLES_BY_SPELLING = {role.lower(): role for role in ROLES} | {"master": "ControlPlane"}


def _role(spelling: str) -> str | None:
    return _ROLES_BY_SPELLING.get(spelling.lower().replace("-", "").replace("_", ""))


def _roles(spellings: Sequence[str]) -> set[str]:
    return set(filter(None, map(_role, spellings)))


@dataclass(frozen=True, kw_only=True)
class RollTask(Task):
    name: str
    instance_groups: list[str] | None
    roles: list[str] | None
    instances: list[str] | None
    exclude_instance_groups: Sequence[str] = ()
    exclude_roles: Sequence[str] = ()
    approved_instances: Sequence[str] = ()
    boot_ahead: list[str] | None = None
    force: bool
    parallel_groups: int
    max_nodes: int | None
    max_duration: float | None
    deadline: str | None = None
    soak_time: float = 0
    health_timeout: float
    control_plane_stable_time: float
    applying: Applying = field(default_factory=Applying)

    def problems(self) -> Iterator[Problem]:
        for option, spellings in {"roles": self.roles or (), "exclude_roles": self.exclude_roles}.items():
            for spelling in (each for each in spellings if not _role(each)):
                yield Problem(option, f"{spelling!r} is no role; use {', '.join(ROLES)}")
        amounts = {
            "max_nodes": self.max_nodes or 0,
            "max_duration": self.max_duration or 0,
            "soak_time": self.soak_time,
            "drain_timeout": self.applying.drain_timeout,
            "settle_timeout": self.applying.settle_timeout,
            "health_timeout": self.health_timeout,
            "control_plane_stable_time": self.control_plane_stable_time,
        }
        yield from (Problem(option, "is negative; give 0 or more") for option in amounts if not amounts[option] >= 0)
        if self.parallel_groups < 1:
            yield Problem("parallel_groups", "would let no group drain; give 1 or more")
        if self.deadline is not None and self.deadline_time is None:
            remedy = 'give one in quotes, such as "05:30" or "2030-01-31T05:30+01:00"'
            yield Problem("deadline", f"{self.deadline!r} is no clock time; {remedy}")

    @cached_property
    def deadline_time(self) -> datetime | None:
        return clock_time(self.deadline or "", datetime.now().astimezone())

    @property
    def selection(self) -> Selection:
        return Selection(
            groups=self.instance_groups,
            roles=None if self.roles is None else _roles(self.roles),
            excluded_groups=self.exclude_instance_groups,
            excluded_roles=_roles(self.exclude_roles),
            instances=self.instances,
            boot_ahead=self.boot_ahead or (),
            force=self.force,
            max_nodes=self.max_nodes,
        )


class PlannedRoll(ABC):
    """The work that one look at the cluster finds, checked against the task's approval."""

    # A subclass sets it when it is made.
    has_work: bool
    # Whether `max_nodes` leaves instances for a later run.
    exceeds_max_nodes = False
    # Whether the `deadline` option does.
    misses_deadline = False

    def __init__(self, access: Access, task: RollTask) -> None:
        self.access, self._task = access, task
        refuse(task.selection.problems(access.cluster))
        if not access.is_provisioned:
            raise Refused([Problem("name", f"{access.cluster.name} is only stored; apply it with kops_cluster first")])
        # The roll's own digest depends on these options too.
        settings = [task.force, task.applying.cloud_only, task.max_nodes]
        self._approval = RollApproval(task, access.folder, task.approved_instances, settings)

    @abstractmethod
    def intended(self) -> Json:
        """Returns the result that carrying it out would have."""

    def preview(self) -> Json:
        """The same, with warnings of what would stand in the way."""
        return self.intended()

    @abstractmethod
    def carry_out(self, guard: Callable[[], None], deadline: float) -> Json:
        """It runs under the lease. `deadline` is a time of `time.monotonic`."""

    def _result(self, replaced: list[Json], remaining: list[Json], diff_lines: Sequence[str]) -> Json:
        result = {
            "changed": bool(replaced),
            "name": self.access.cluster.name,
            "replaced": replaced,
            "remaining": remaining,
            "restored": [],
            **self._approval.result,
        }
        if self._task.diff and replaced:
            result["diff"] = {"prepared": "".join(f"-{line}\n" for line in diff_lines)}
        return result
