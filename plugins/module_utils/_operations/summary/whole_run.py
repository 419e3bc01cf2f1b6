"""The use case of `kops_summary_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._common.log import log
from ..task import Task
from .ending import upgrade_warning
from .nodes import remaining_instances, waiting_groups
from .summary import summary_of


@dataclass(frozen=True, kw_only=True)
class SummaryTask(Task):
    name: str
    results: list[Json]


def sum_up(task: SummaryTask) -> Json:
    try:
        results = [_as_done(each) for result in task.results for each in result.get("results", [result])]
        remaining, waiting = remaining_instances(results), waiting_groups(results)
        summary = summary_of(task.name, results, planned=task.check_mode)
    except (AttributeError, LookupError, TypeError):
        remedy = "give what this collection's tasks have registered, unchanged"
        raise Refused([Problem("results", f"holds something that is no task's result; {remedy}")]) from None
    stops_midway = bool(waiting) and not task.check_mode
    if stops_midway:
        log.warning("%s", upgrade_warning(task.name, waiting, remaining))
    finished = not (remaining or stops_midway or any(result.get("failed") for result in results))
    return {"summary": summary, "finished": finished, "remaining": remaining, "waiting_groups": waiting}


def _as_done(result: Json) -> Json:
    """A refusal holds a plan, of which nothing was done."""
    if result.get("failed") and not result.get("changed"):
        return {"failed": True, "remaining": result.get("remaining", [])}
    return result
