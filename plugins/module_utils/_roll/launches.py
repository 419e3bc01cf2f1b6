"""Telling when a wait is in vain, because the cloud will not launch an instance until somebody acts."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator

from .._common.errors import Problem
from .._model.fleet import LaunchFailure
from .selection import Target
from .survey import Survey

# Where a cloud does not tell its attempts apart, a failure must stay for this many seconds.
_CONFIRMATION_TIME = 30
LAUNCH_REMEDY = "Waiting will not help. Remove the cause that the cloud gives, and run the task again."


class LaunchWatch:
    """A cloud goes on showing a failure after its cause was removed, until it tries again. So one sight is no proof."""

    def __init__(self) -> None:
        # By group and instance, the attempt that was seen first, and when.
        self._first_seen: dict[tuple[str, str | None], tuple[str, float]] = {}

    def is_in_vain(self, survey: Survey, groups: Collection[str], to_replace: Collection[str] = ()) -> bool:
        """Whether one of these groups is stuck. An instance that is yet to be replaced does not count."""
        excused = survey.instances.keys() & set(to_replace)
        return any(
            self._is_confirmed(group, failure)
            for group in groups
            for failure in survey.launch_failures.get(group, ())
            if failure.instance not in excused
        )

    def _is_confirmed(self, group: str, failure: LaunchFailure) -> bool:
        if failure.outlook != "lasting":
            return failure.outlook == "final"
        now = time.monotonic()
        attempt, since = self._first_seen.setdefault((group, failure.instance), (failure.attempt, now))
        return failure.attempt != attempt if attempt else now - since >= _CONFIRMATION_TIME


def launch_problems(survey: Survey, targets: Iterable[Target]) -> Iterator[Problem]:
    """Groups that would lose an instance and get no other."""
    for name in sorted({target.instance.group for target in targets}):
        if ban := survey.groups[name].launch_ban:
            remedy = "Change that, or leave the group out with exclude_instance_groups"
            yield Problem("instance_groups", f"{name} would get no new instance, as {ban}. {remedy}")
