"""The use case of `kops_rolling_update`."""

from __future__ import annotations

import math
import time

from ..._common.data import Json
from ..._common.errors import refuse
from ..._store.lease import Lease
from ..access import open_access
from ..engine import engine_of
from ..orchestration.roll import RollTask
from ..workspace import Workspace


def rolling_update(task: RollTask) -> Json:
    refuse(task.problems())
    deadline = math.inf if task.max_duration is None else time.monotonic() + task.max_duration
    workspace, engine = Workspace(task), engine_of(task)
    roll = engine.planned_roll(open_access(workspace, task.name), task)
    if task.check_mode or not roll.has_work:
        return roll.preview()
    with Lease(roll.access.folder, "a rolling update", task.lock_timeout) as lease:
        if lease.others_wrote:
            roll = engine.planned_roll(open_access(workspace, task.name), task)
        return roll.carry_out(lease.check, deadline) if roll.has_work else roll.preview()
