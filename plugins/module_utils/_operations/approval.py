"""Whether a task may carry its plan out."""

from __future__ import annotations

from .._common.errors import KopsError, Refused, refuse
from .._common.log import log
from .._plan.plan import Plan
from .._plan.report import digest, report
from .._plan.risks import risk_problems, unapproved, unknown_risk_problems
from .task import Task


def allowed_risks(task: Task) -> list[str]:
    allowed = task.params.get("allow_risks") or []
    refuse(unknown_risk_problems(allowed))
    return list(allowed)


def check_approval(task: Task, plan: Plan) -> None:
    """The plan's own digest approves all its risks. Check mode shows a plan that still needs approval."""
    allowed, approved = allowed_risks(task), task.params.get("plan_digest")
    if approved is not None and plan.changes and digest(plan) != approved:
        raise KopsError(
            "plan_digest: the plan is no longer the approved one, so nothing was written. "
            "Review the plan in this result, and run again with its digest.",
            **report(plan, allowed, with_diff=False) | {"changed": False},
        )
    problems = list(risk_problems(unapproved(plan.risks, allowed))) if approved is None else []
    if task.check_mode:
        for problem in problems:
            log.warning("This plan needs approval. %s", problem)
    elif problems:
        refusal = Refused(problems)
        refusal.result |= report(plan, allowed, with_diff=False) | {"changed": False}
        raise refusal
