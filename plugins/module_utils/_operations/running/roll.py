"""The use case of `kops_rolling_update`."""

from __future__ import annotations

import math
import time

from ..._common.data import Json
from ..._common.errors import KopsError, refuse
from ..._common.log import log
from ..access import open_access
from ..diagnosis.quoting import diagnosed
from ..engine import engine_of
from ..history.recording import RecordingLease
from ..orchestration.roll import PlannedRoll, RollTask
from ..summary.ending import budget_warning
from ..summary.summary import with_summary
from ..workspace import Workspace


def rolling_update(task: RollTask) -> Json:
    refuse(task.problems())
    deadline = math.inf if task.max_duration is None else time.monotonic() + task.max_duration
    try:
        with diagnosed(task, task.name, asks_api=not task.applying.cloud_only):
            roll, result = _roll(task, deadline)
    except KopsError as error:
        if "replaced" in error.result:
            error.result = with_summary(task.name, error.result, planned=task.check_mode) | {"finished": False}
        raise
    is_late = time.monotonic() >= deadline and not task.check_mode
    if result["remaining"] and (budget := _spent_budget(task, roll, is_late)):
        log.warning("%s", budget_warning(task.name, budget, result["remaining"], task.check_mode))
    return with_summary(task.name, result | {"finished": not result["remaining"]}, planned=task.check_mode)


def _spent_budget(task: RollTask, roll: PlannedRoll, is_late: bool) -> str | None:
    if roll.misses_deadline:
        return f"deadline ({task.deadline_time:%Y-%m-%d %H:%M:%S %z})"
    if is_late:
        return f"max_duration ({task.max_duration:g} s)"
    # With 0, the task asks only for tidying up.
    return f"max_nodes ({task.max_nodes})" if roll.exceeds_max_nodes and task.max_nodes else None


def _roll(task: RollTask, deadline: float) -> tuple[PlannedRoll, Json]:
    workspace, engine = Workspace(task), engine_of(task)
    roll = engine.planned_roll(open_access(workspace, task.name), task)
    if task.check_mode or not roll.has_work:
        return roll, roll.preview()
    with RecordingLease(workspace, roll.access.folder, "a rolling update", roll.access.cluster) as lease:
        if lease.others_wrote:
            roll = engine.planned_roll(open_access(workspace, task.name), task)
        if not roll.has_work:
            return roll, roll.preview()
        planned = with_summary(task.name, roll.intended(), planned=True)
        with lease.recording(roll.access.folder, roll.access.cluster, "roll", planned) as recorded:
            try:
                result = roll.carry_out(lease.check, deadline)
            except KopsError as error:
                if "replaced" in error.result:
                    recorded |= with_summary(task.name, error.result, planned=False)
                raise
            recorded |= with_summary(task.name, result, planned=False)
        return roll, result
