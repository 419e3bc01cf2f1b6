"""The one way in which a task changes a cluster: plan, check the approval, take the lease, apply."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from .._common.data import Json
from .._common.errors import CloudError, KopsError
from .._common.log import DETAIL, log
from .._plan.apply import apply_plan
from .._plan.plan import Change, Plan
from .._plan.report import report
from .._store.approved import write_grant
from .._store.cluster_folder import ClusterFolder
from .._store.lease import was_written_since_listing
from .approval import Approval, allowed_risks, check_approval
from .summary.summary import summary_of, with_summary
from .workspace import Workspace

if TYPE_CHECKING:
    from .history.recording import RecordingLease
    from .identity.subject import Subject


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    # Joins the task's result.
    result: Json = field(default_factory=dict)
    # Runs under the lease before the first change, and is given the lease's check.
    prepare: Callable[[Callable[[], None]], None] = lambda guard: None
    # Runs under the lease after the last change.
    finish: Callable[[], None] = lambda: None
    ends_cluster: bool = False
    # Whether it brings lost files back. The spec and the history may be among them, so it is recorded afterwards.
    mends_store: bool = False
    # Whether an interrupted run has left files of ours that must go even if nothing else is to change.
    tidies: bool = False
    # Makes the changes, and is given the lease's check.
    carry_out: Callable[[Plan, Callable[[], None]], None] = apply_plan
    # The cluster whose identity is checked before anything is written.
    subject: Subject | None = None

    def run(self, guard: Callable[[], None]) -> None:
        with _reporting(done=()):
            if self.subject:
                self.subject.places.remember_leaving(self.subject.cluster)
            self.prepare(guard)
        self.carry_out(self.plan, guard)
        with _reporting(done=self.plan.changes):
            self.finish()


@contextlib.contextmanager
def _reporting(done: Iterable[Change]) -> Iterator[None]:
    """Gives an error the result of a failed change, whose write may have had its effect."""
    try:
        yield
    except KopsError as error:
        error.result |= {"changed": True, "done": [f"{change.action} {change.key}" for change in done]}
        raise


def transact(
    workspace: Workspace, name: str, propose: Callable[[ClusterFolder], Proposal], covers_roll: bool = False
) -> Json:
    """With `covers_roll`, the plan's digest also approves the roll that follows it."""
    task = workspace.task

    def approved(proposal: Proposal, folder: ClusterFolder) -> tuple[Proposal, Approval]:
        log.log(DETAIL, "%s: %d changes planned", name, len(proposal.plan.changes))
        waiting = proposal.result.get("waiting_groups", ())
        try:
            return proposal, check_approval(task, folder, proposal.plan, waiting, covers_roll)
        except KopsError as refusal:
            if "changes" in refusal.result.get("plan", ()):
                refusal.result["summary"] = summary_of(name, [refusal.result | proposal.result], planned=True)
            raise

    def reported(proposal: Proposal, approval: Approval) -> Json:
        return {"name": name, **report(proposal.plan, allowed_risks(task), task.diff), "plan_digest": approval.digest}

    def carry_out(proposal: Proposal, approval: Approval, lease: RecordingLease) -> Json:
        plan, subject = reported(proposal, approval), proposal.subject
        with contextlib.ExitStack() as stack:
            result: Json = {}
            if subject and proposal.plan.changes and not (proposal.ends_cluster or proposal.mends_store):
                planned = with_summary(name, plan | proposal.result, planned=True)
                result = stack.enter_context(
                    lease.recording(subject.folder, subject.stored, subject.action, planned, proposal.plan.changes)
                )
            proposal.run(lease.check)
            result |= with_summary(name, plan | proposal.result, planned=False)
        if proposal.mends_store and proposal.plan.changes:
            lease.record_mended(workspace.folder(name), result)
        return result

    folder = workspace.folder(name)
    proposal = _identified(propose(folder)) if task.check_mode else _unless_overtaken(propose, folder)
    if proposal:
        proposal, approval = approved(proposal, folder)
    if proposal is None or ((proposal.plan.changes or proposal.tidies or approval.grant) and not task.check_mode):
        with _lease(workspace, folder, proposal) as lease:
            if proposal is None or lease.others_wrote:
                folder = workspace.folder(name)
                proposal, approval = approved(_identified(propose(folder)), folder)
            result = carry_out(proposal, approval, lease)
            lease.discard = proposal.ends_cluster
            if approval.grant and not proposal.ends_cluster:
                with _reporting(done=proposal.plan.changes):
                    lease.check()
                    write_grant(workspace.folder(name), approval.grant)
    else:
        result = with_summary(name, reported(proposal, approval) | proposal.result, planned=task.check_mode)
    for warning in proposal.plan.warnings:
        log.warning("%s", warning)
    return result


def _identified(proposal: Proposal) -> Proposal:
    if not (proposal.subject and (proposal.plan.changes or proposal.plan.delegated)):  # so an idle run reads no more
        return proposal
    from .identity.check import checked_for_identity

    return replace(proposal, plan=checked_for_identity(proposal.subject, proposal.plan))


def _unless_overtaken(propose: Callable[[ClusterFolder], Proposal], folder: ClusterFolder) -> Proposal | None:
    """None if another writer may have caused what looks wrong. The plan is then made again under the lease.

    What that writer makes looks like a namesake. What it deletes looks lost, or vanishes between two reads.
    """
    proposal = None
    try:
        proposal = propose(folder)
        identified = _identified(proposal)
    except KopsError as error:
        may_be_race = error.status in (400, 404) if isinstance(error, CloudError) else proposal is not None
        if may_be_race and was_written_since_listing(folder):
            return None
        raise
    has_losses = len(identified.plan.risks) > len(proposal.plan.risks)
    return None if has_losses and was_written_since_listing(folder) else identified


def _lease(workspace: Workspace, folder: ClusterFolder, proposal: Proposal | None) -> RecordingLease:
    from .history.recording import RecordingLease

    subject = proposal and proposal.subject
    in_cloud = subject.cluster if subject and subject.works_in_cloud else None
    return RecordingLease(workspace, folder, "a change", in_cloud, bool(proposal and proposal.ends_cluster))
