"""Whether a task may carry its plan out."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from .._common.data import Json
from .._common.errors import KopsError, Refused, refuse
from .._common.log import log
from .._plan.plan import Change, Plan
from .._plan.report import digest, report
from .._plan.risks import Risk, described_risks, risk_problems, unapproved, unknown_risk_problems
from .._store.approved import Grant, read_grant, state_of
from .._store.cluster_folder import ClusterFolder
from .._store.kinds import SPEC
from .changes import OUTPUT_FILE, OUTPUT_RECORD, TERRAFORM_BLOCK, group_of, is_cloud_resource
from .task import Task

_APPLYING_OUTPUT = "apply the Terraform output"


@dataclass(frozen=True)
class Approval:
    digest: str
    # To be stored once the plan is applied. None without a `plan_digest`, or if there is nothing new to store.
    grant: Grant | None = None


def allowed_risks(task: Task) -> list[str]:
    refuse(unknown_risk_problems(task.allow_risks))
    return list(task.allow_risks)


def bound_digest(place: str, intent: object) -> str:
    """A digest that fits this intent only at this place, so that one cluster's approves nothing in another."""
    return hashlib.sha256(json.dumps([place, intent]).encode()).hexdigest()


def risk_name(risk: Risk) -> str:
    return f"{risk.hazard.value} {risk.resource}"


def wrong_digest(result: Json) -> KopsError:
    return KopsError(
        "plan_digest: the plan is no longer the approved one, so nothing was written. "
        "Review the plan in this result, and run again with its digest.",
        **result | {"changed": False},
    )


def check_risks(task: Task, risks: Iterable[Risk], grant: Grant | None, result: Json) -> None:
    """Refuses those that neither `allow_risks` nor the grant covers. Check mode only warns of them."""
    granted = grant.risks if grant else ()
    pending = [risk for risk in unapproved(risks, allowed_risks(task)) if risk_name(risk) not in granted]
    if task.check_mode:
        for problem in risk_problems(pending):
            log.warning("This plan needs approval. %s", problem)
    elif pending:
        refusal = Refused(risk_problems(pending))
        refusal.result |= result | {"changed": False}
        raise refusal


def check_approval(
    task: Task, folder: ClusterFolder, plan: Plan, waiting: Collection[str], covers_roll: bool
) -> Approval:
    """The plan's own digest approves all its risks. `waiting` names the groups that an upgrade holds back.

    With `covers_roll`, the digest also depends on the stored secrets and keys, as those outdate instances too.
    """
    allowed, given = allowed_risks(task), task.plan_digest
    own = bound_digest(state_of(folder) if covers_roll else folder.base, digest(plan))
    if given == own:
        return Approval(
            own, _extended(Grant(own), plan, waiting) if plan.changes or plan.delegated or waiting else None
        )
    grant = read_grant(folder, given) if given else None
    is_wrong = given is not None and not (grant and all(_continues(grant, plan, change) for change in plan.changes))
    if is_wrong:
        raise wrong_digest(report(plan, allowed, with_diff=False) | {"plan_digest": own})
    # Ansible prints all of a failed result after its message, so the changes would bury the cause.
    check_risks(task, plan.risks, grant, {"plan": described_risks(plan.risks, allowed), "plan_digest": own})
    return Approval(own, _extended(grant, plan, waiting) if grant and plan.changes else None)


def _change_name(change: Change) -> str:
    return f"{change.action} {change.key}"


def _continues(grant: Grant, plan: Plan, change: Change) -> bool:
    """Whether the change belongs to an upgrade's last stage, or makes an instance that a killed roll has ended."""
    group = group_of(change)
    is_left_to_do_in_place = change.action == "update" and plan.kinds[change.key.kind].transient
    if is_left_to_do_in_place or _change_name(change) in grant.postponed:
        return True
    if change.key.kind == SPEC:
        return False
    if change.key.kind == TERRAFORM_BLOCK:
        return _APPLYING_OUTPUT in grant.postponed
    if change.key.kind in (OUTPUT_FILE, OUTPUT_RECORD):
        return any(name.startswith(f"update {OUTPUT_FILE} ") for name in grant.postponed)
    if group in grant.waiting:
        return group in grant.resized or not plan.resizes(change)
    return group in grant.groups and change.action == "create" and is_cloud_resource(change)


def _extended(grant: Grant, plan: Plan, waiting: Collection[str]) -> Grant:
    """The grant as it stands once the plan is applied."""
    if TERRAFORM_BLOCK in plan.kinds:  # Applying the output leaves the later stages as they are.
        return grant
    postponed = [change for change in plan.skipped if group_of(change)] if waiting else []
    postponed += (change for change in plan.skipped if change.key.kind == OUTPUT_FILE)
    # kops does not list what it postpones, so there only a group's new spec tells that its size may change.
    edited = (change.group for change in plan.changes if change.key.kind == SPEC)
    return replace(
        grant,
        groups=sorted({*grant.groups, *plan.rolls, *waiting}),
        waiting=sorted({*waiting, *filter(None, map(group_of, postponed))}),
        resized=sorted({*grant.resized, *filter(None, edited)}),
        postponed=sorted([*map(_change_name, postponed), *[_APPLYING_OUTPUT] * (OUTPUT_FILE in plan.kinds)]),
        risks=sorted({*grant.risks, *map(risk_name, plan.risks)}),
    )
