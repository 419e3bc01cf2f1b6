"""A rolling update by the built-in engine."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from ..._common import yaml_text
from ..._common.concurrency import Memo, TimedOut, wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError, refuse
from ..._common.log import log
from ..._kube.budgets import blocking_budgets
from ..._kube.objects import name_of
from ..._model.fleet import Instance
from ..._node.resources import config_folder
from ..._roll.deadline import Window, longest_grace
from ..._roll.health import Failure, failures
from ..._roll.launches import LAUNCH_REMEDY, LaunchWatch, launch_problems
from ..._roll.replacements import replacements
from ..._roll.retire import Retirer
from ..._roll.roll import Pace, Roll, stopped
from ..._roll.selection import Selection, Target, find_work, postpone_all
from ..._roll.skew import skew_problems
from ..._roll.survey import Survey, Surveyor
from ..._spec.cluster import Group
from ..._store.outdated import OUTDATED, read_marks, update_marks
from ..access import Access
from ..history.recording import RecordingLease
from ..identity.check import check_before_roll
from ..orchestration.roll import PlannedRoll, RollTask
from ..risks.pods import drain_options, unmanaged_pod_risks
from ..transaction import Proposal
from ..workspace import Workspace


class BuiltinRoll(PlannedRoll):
    def __init__(self, access: Access, task: RollTask) -> None:
        super().__init__(access, task)
        cluster, selection = access.cluster, task.selection
        self._marks = read_marks(access.folder)
        self._client = None if task.applying.cloud_only else access.client
        self._surveyor = Surveyor(access.fleet, self._client, self._marks)
        self._versions = Memo(self._read_boot_version)
        self._survey = self._first_look()
        self.work = find_work(cluster, access.fleet, self._survey, replace(selection, is_approved=self._is_approved))
        if self.work or not self._survey.instances:
            check_before_roll(access)
        refuse(launch_problems(self._survey, self.work.targets))
        if not self._survey.api_error:
            refuse(skew_problems(cluster, self._survey, self.work.targets, self._boot_version))
        self._check_approval()
        self.exceeds_max_nodes = bool(self.work.postponed)
        self._window = self._open_window()
        if self.work.targets and not self._window.fits(1, time.monotonic()):
            self.misses_deadline = True
            self.work = postpone_all(self.work, self._survey)
        self.has_work = bool(self.work or access.fleet.remnants())

    def _open_window(self) -> Window:
        """Until a drain has been timed, the pods' grace periods tell how long one takes."""
        if (moment := self._task.deadline_time) is None:
            return Window()
        nodes = {target.node for target in self.work.targets if target.node}
        grace = longest_grace(self._client, nodes) if self._client and nodes else 0
        end = time.monotonic() + moment.timestamp() - time.time()
        return Window(end, min(grace, self._task.applying.drain_timeout))

    def _is_approved(self, instance: Instance) -> bool:
        """A detached instance no longer tells its template."""
        of_template = set(instance.outdated).difference(self._marks.get(instance.id, ()))
        return self._approval.covers(instance.id, instance.group, bool(of_template) or instance.detached)

    def _check_approval(self) -> None:
        work, task = self.work, self._task
        nodes = {target.node for target in (*work.targets, *work.ahead) if target.node}
        risks = unmanaged_pod_risks(self._client, nodes) if self._client else []
        if work.targets and not self.access.fleet.heals:
            # If the spec is refused, let that be before an instance is gone.
            risks += self._propose_stored().plan.risks
        due = [target.instance for target in (*work.targets, *work.held)]
        shared = [each for each in due if (each.outdated or task.force) and task.instances is None]
        singled_out = {each.id for each in due} - {each.id for each in shared}
        self._approval.describe((each.group for each in shared), singled_out, risks)
        left_out = [target.instance.id for target in work.unapproved]
        self._approval.check([each.id for each in due], left_out, self.result([], changed=False))

    def _first_look(self) -> Survey:
        """An interrupted run may have left the only API server booting."""
        survey, timeout = self._surveyor.look(), self._task.health_timeout
        launches, cluster = LaunchWatch(), self.access.cluster
        serving = {group.name for group in cluster.groups if group.has_api_server}

        def obstacles() -> list[Failure]:
            return [each for each in failures(cluster, survey) if each.group in {None, *serving}]

        def answers() -> bool:
            nonlocal survey
            survey = self._surveyor.look()
            if survey.api_error and launches.is_in_vain(survey, serving):
                head = "No instance was replaced, as the control plane cannot be launched:"
                raise stopped(head, obstacles(), LAUNCH_REMEDY)
            return not survey.api_error

        if survey.api_error and not self._task.check_mode:
            check_before_roll(self.access)
            if not self._approval.awaits_own_plan:
                self._revive(survey)
            try:
                wait_until(answers, "the Kubernetes API", timeout)
            except TimedOut:
                remedy = "Check api_server. To replace instances without draining them, use cloud_only."
                cause = f"The API did not answer within {timeout:g} s, so no instance was replaced"
                raise stopped(f"{cause}:", obstacles(), remedy) from None
        return survey

    def _revive(self, survey: Survey) -> None:
        """Where the fleet does not heal, that API server is not even booting."""
        if find_work(self.access.cluster, self.access.fleet, survey, Selection(roles=["ControlPlane"])).is_short:
            workspace, cluster = self.access.workspace, self.access.cluster
            planned = {"summary": "Launch the missing instances of the control plane."}
            with (
                RecordingLease(workspace, self.access.folder, "a rolling update", cluster) as lease,
                lease.recording(workspace.folder(cluster.name), cluster, "roll", planned),
            ):
                self._replenish(lease.check)

    def _boot_version(self, group: Group) -> str | None:
        return self._versions(group.name)

    def _read_boot_version(self, name: str) -> str | None:
        folder = config_folder(self.access.cluster.groups_by_name[name])
        version: str | None = dig(
            yaml_text.load(self.access.home.read(f"{folder}/nodeupconfig.yaml") or b""), "KubernetesVersion"
        )
        return version

    def intended(self) -> Json:
        return self.result(self.work.targets, self.has_work)

    def preview(self) -> Json:
        self._warn_of_obstacles()
        return self.intended()

    def _warn_of_obstacles(self) -> None:
        if self._survey.api_error:
            log.warning("The API does not answer, so nodes were not looked at: %s", self._survey.api_error)
        elif self._client and self.work.targets:
            for warning in blocking_budgets(self._client, {target.node for target in self.work.targets if target.node}):
                log.warning("%s", warning)
            if found := failures(self.access.cluster, self._survey):
                log.warning("The cluster is not healthy: %s.", "; ".join(failure.message for failure in found))

    def carry_out(self, guard: Callable[[], None], deadline: float) -> Json:
        if not self.work:
            return self.result([], self._remove_remnants(guard))
        task = self._task
        guard()
        self._approval.remember()
        options = drain_options(task, task.applying, self._approval.risks)
        roll = Roll(
            self.access.cluster,
            Retirer(self._client, self.access.fleet, options, guard),
            self._surveyor,
            Pace(
                task.health_timeout,
                task.control_plane_stable_time,
                task.parallel_groups,
                deadline,
                task.soak_time,
                self._window,
            ),
            self._boot_version,
            lambda: self._replenish(guard),
        )
        try:
            roll.run(self.work, self._survey)
            self.misses_deadline |= roll.has_missed_window
            roll.changed |= self._remove_remnants(guard)
            if OUTDATED in self.access.folder.entries:
                guard()
                update_marks(self.access.folder, roll.survey.instances, {})
        except KopsError as error:
            error.result |= self.result(roll.replaced, roll.changed, roll.survey)
            raise
        return self.result(roll.replaced, roll.changed, roll.survey)

    def _remove_remnants(self, guard: Callable[[], None]) -> bool:
        """Returns whether there were any."""
        remnants = self.access.fleet.remnants()
        for remnant in remnants:
            guard()
            self.access.fleet.remove_remnant(remnant)
        return bool(remnants)

    def _propose_stored(self) -> Proposal:
        from ..orchestration.converge import propose_converge
        from ..orchestration.spec_update import Intent
        from .planner import BuiltinPlanner

        workspace = Workspace(self._task)
        folder = workspace.folder(self.access.cluster.name)
        return propose_converge(BuiltinPlanner(workspace, folder, Intent(self._task.applying)))

    def _replenish(self, guard: Callable[[], None]) -> None:
        """Applies the stored spec, under the lease that is already held."""
        proposal = self._propose_stored()
        self._approval.check_further(proposal.plan.risks)
        proposal.run(guard)

    def result(self, replaced: list[Target], changed: bool, last_look: Survey | None = None) -> Json:
        work = self.work
        left = (last_look or self._survey).instances.keys() - {target.instance.id for target in replaced}
        selected = (*work.targets, *work.postponed, *work.held, *work.unapproved)
        remaining = [target.report() for target in selected if target.instance.id in left]
        lines = [f"{each.instance.group} {each.instance.id}: {'; '.join(each.reasons)}" for each in replaced]
        old = {target.instance.id for target in (*selected, *work.ahead)}
        new = replacements(replaced, old, self._survey, last_look) if last_look else {}
        reports = [target.report() | {"replacement": new.get(target.instance.id)} for target in replaced]
        result = self._result(reports, remaining, lines)
        return result | {"changed": changed, "restored": list(map(name_of, work.leftovers))}
