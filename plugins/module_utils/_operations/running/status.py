"""The use case of `kops_status_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._roll.health import Failure
from ..access import Access, find_access
from ..diagnosis.quoting import diagnosed
from ..engine import engine_of
from ..orchestration.status import status_of, unhealthy
from ..task import Task
from ..workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class StatusTask(Task):
    name: str
    wait: bool
    wait_timeout: float


def cluster_status(task: StatusTask) -> Json:
    name = task.name
    refuse([Problem("wait_timeout", "is negative; give 0 or more seconds")] if task.wait_timeout < 0 else [])
    access = find_access(Workspace(task), name)
    if access and access.is_provisioned:
        return _awaited(task, access) if task.wait else engine_of(task).watch_health(access, 0)
    cause = "is stored, but has not been applied" if access else "is not in the state store"
    failure = Failure("Cluster", name, f"cluster {name} {cause}")
    status = status_of(name, [failure], [], {}) | {"exists": access is not None, "api_server": None}
    if task.wait:
        raise unhealthy(f"{name} is not healthy:", status)
    return status


def _awaited(task: StatusTask, access: Access) -> Json:
    with diagnosed(task, task.name):
        status = engine_of(task).watch_health(access, task.wait_timeout)
        if not status["healthy"]:
            raise unhealthy(f"{task.name} is not healthy after {task.wait_timeout:g} s:", status)
    return status
