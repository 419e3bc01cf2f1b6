"""The use case of `kops_rolling_update`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..._common import yaml_text
from ..._common.concurrency import Memo, TimedOut, wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError, Problem, Refused, refuse
from ..._common.log import log
from ..._kube.budgets import blocking_budgets
from ..._kube.objects import name_of
from ..._model.fleet import Instance
from ..._node.resources import config_folder
from ..._roll.health import failures
from ..._roll.launches import LAUNCH_REMEDY, LaunchWatch, launch_problems
from ..._roll.retire import Retirer
from ..._roll.roll import Pace, Roll
from ..._roll.selection import ROLES, Selection, Target, find_work
from ..._roll.skew import skew_problems
from ..._roll.survey import Survey, Surveyor
from ..._spec.cluster import Group
from ..._spec.parse import Manifest
from ..._store.lease import Lease
from ..._store.outdated import OUTDATED, read_marks, update_marks
from ..access import Access, open_access
from ..engine import kops_engine
from ..identity.check import check_before_roll
from ..risks.pods import drain_options, unmanaged_pod_risks
from ..task import Task
from ..transaction import Proposal
from ..workspace import Workspace
from .approval import RollApproval

_ROLES_BY_SPELLING = {role.lower(): role for role in ROLES} | {"master": "ControlPlane"}
_NOT_NEGATIVE = (
    "max_nodes",
    "max_duration",
    "drain_timeout",
    "settle_timeout",
    "health_timeout",
    "control_plane_stable_time",
)


def rolling_update(task: Task) -> Json:
    params, started = task.params, time.monotonic()
    refuse(_option_problems(params))
    workspace = Workspace(task)
    if kops := kops_engine(params):
        return kops.roll(workspace, _selection(params))
    planned = _Planned(open_access(workspace, params["name"]))
    changes = bool(planned.work or planned.access.fleet.remnants())
    if task.check_mode or not changes:
        planned.warn()
        return planned.result(planned.work.targets, changes)
    with Lease(planned.access.folder, "a rolling update", params["lock_timeout"]) as lease:
        if lease.others_wrote:
            planned = _Planned(open_access(workspace, params["name"]))
        duration = math.inf if params["max_duration"] is None else params["max_duration"]
        return planned.carry_out(lease.check, started + duration)


def _role(spelling: str) -> str | None:
    return _ROLES_BY_SPELLING.get(spelling.lower().replace("-", "").replace("_", ""))


def _option_problems(params: Json) -> Iterator[Problem]:
    for option in ("roles", "exclude_roles"):
        for spelling in (each for each in params[option] or () if not _role(each)):
            yield Problem(option, f"{spelling!r} is no role; use {', '.join(ROLES)}")
    for option in (option for option in _NOT_NEGATIVE if not (params[option] or 0) >= 0):
        yield Problem(option, "is negative; give 0 or more")
    if params["parallel_groups"] < 1:
        yield Problem("parallel_groups", "would let no group drain; give 1 or more")


def _selection(params: Json) -> Selection:
    def roles(option: str) -> set[str]:
        return set(filter(None, map(_role, params[option] or ())))

    return Selection(
        groups=params["instance_groups"],
        roles=None if params["roles"] is None else roles("roles"),
        excluded_groups=params["exclude_instance_groups"] or (),
        excluded_roles=roles("exclude_roles"),
        instances=params["instances"],
        force=params["force"],
        max_nodes=params["max_nodes"],
    )


class _Planned:
    """The work that one look at the cluster finds. Making one writes nothing."""

    def __init__(self, access: Access) -> None:
        self.access, self._task, cluster = access, access.workspace.task, access.cluster
        selection = _selection(self._task.params)
        refuse(selection.problems(cluster))
        if not access.is_provisioned:
            raise Refused([Problem("name", f"{cluster.name} is only stored; apply it with kops_cluster first")])
        self._approval, self._marks = RollApproval(self._task, access.folder), read_marks(access.folder)
        self._client = None if self._task.params["cloud_only"] else access.client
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

    def _is_approved(self, instance: Instance) -> bool:
        """A detached instance no longer tells its template."""
        of_template = set(instance.outdated).difference(self._marks.get(instance.id, ()))
        return self._approval.covers(instance.id, instance.group, bool(of_template) or instance.detached)

    def _check_approval(self) -> None:
        work, params = self.work, self._task.params
        nodes = {target.node for target in work.targets if target.node}
        risks = unmanaged_pod_risks(self._client, nodes) if self._client else []
        if work.targets and not self.access.fleet.heals:
            # If the spec is refused, let that be before an instance is gone.
            risks += self._propose_stored().plan.risks
        due = [target.instance for target in (*work.targets, *work.held)]
        shared = [each for each in due if (each.outdated or params["force"]) and params["instances"] is None]
        singled_out = {each.id for each in due} - {each.id for each in shared}
        self._approval.describe((each.group for each in shared), singled_out, risks)
        left_out = [target.instance.id for target in work.unapproved]
        self._approval.check([each.id for each in due], left_out, self.result([], changed=False))

    def _first_look(self) -> Survey:
        """An interrupted run may have left the only API server booting."""
        survey, timeout = self._surveyor.look(), self._task.params["health_timeout"]
        launches, cluster = LaunchWatch(), self.access.cluster
        serving = {group.name for group in cluster.groups if group.has_api_server}

        def obstacles() -> str:
            return "\n".join(
                f"- {each.message}" for each in failures(cluster, survey) if each.group in {None, *serving}
            )

        def answers() -> bool:
            nonlocal survey
            survey = self._surveyor.look()
            if survey.api_error and launches.is_in_vain(survey, serving):
                head = "No instance was replaced, as the control plane cannot be launched:"
                raise KopsError(f"{head}\n{obstacles()}\n{LAUNCH_REMEDY}")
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
                raise KopsError(f"{cause}:\n{obstacles()}\n{remedy}") from None
        return survey

    def _revive(self, survey: Survey) -> None:
        """Where the fleet does not heal, that API server is not even booting."""
        if find_work(self.access.cluster, self.access.fleet, survey, Selection(roles=["ControlPlane"])).is_short:
            with Lease(self.access.folder, "a rolling update", self._task.params["lock_timeout"]) as lease:
                self._replenish(lease.check)

    def _boot_version(self, group: Group) -> str | None:
        return self._versions(group.name)

    def _read_boot_version(self, name: str) -> str | None:
        folder = config_folder(self.access.cluster.groups_by_name[name])
        version: str | None = dig(
            yaml_text.load(self.access.home.read(f"{folder}/nodeupconfig.yaml") or b""), "KubernetesVersion"
        )
        return version

    def warn(self) -> None:
        """Of what would stop the roll."""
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
        params = self._task.params
        guard()
        self._approval.remember()
        options = drain_options(params, self._approval.risks)
        roll = Roll(
            self.access.cluster,
            Retirer(self._client, self.access.fleet, options, guard),
            self._surveyor,
            Pace(params["health_timeout"], params["control_plane_stable_time"], params["parallel_groups"], deadline),
            self._boot_version,
            lambda: self._replenish(guard),
        )
        try:
            roll.run(self.work, self._survey)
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
        from ..clusters.converge import Intent, propose_converge

        defaults = {"apply": True, "allow_kops_upgrade": False, "allow_kops_downgrade": False}
        workspace = Workspace(Task(self._task.params | defaults))
        folder = workspace.folder(self.access.cluster.name)
        return propose_converge(workspace, folder, Intent(lambda stored: Manifest()))

    def _replenish(self, guard: Callable[[], None]) -> None:
        """Applies the stored spec, under the lease that is already held."""
        proposal = self._propose_stored()
        self._approval.check_further(proposal.plan.risks)
        proposal.run(guard)

    def result(self, replaced: list[Target], changed: bool, last_look: Survey | None = None) -> Json:
        work = self.work
        left = (last_look or self._survey).instances.keys() - {target.instance.id for target in replaced}
        selected = (*work.targets, *work.postponed, *work.held, *work.unapproved)
        remaining = [each for each in selected if each.instance.id in left]
        result = {
            "changed": changed,
            "name": self.access.cluster.name,
            "replaced": [target.report() for target in replaced],
            "remaining": [target.report() for target in remaining],
            "restored": list(map(name_of, work.leftovers)),
            **self._approval.result,
        }
        if self._task.diff and replaced:
            lines = (f"-{each.instance.group} {each.instance.id}: {'; '.join(each.reasons)}\n" for each in replaced)
            result["diff"] = {"prepared": "".join(lines)}
        return result
