"""What a roll may replace, and which of its risks it may take, for both engines."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._common.log import log
from ..._plan.plan import Plan
from ..._plan.report import digest
from ..._plan.risks import Risk, described_risks
from ..._store.approved import Grant, read_grant, state_of, write_grant
from ..._store.cluster_folder import ClusterFolder
from ..approval import allowed_risks, bound_digest, check_risks, risk_name, wrong_digest
from ..task import Task


class RollApproval:
    """A `plan_digest` is either the roll's own, or that of the cluster's plan which the roll follows."""

    def __init__(self, task: Task, folder: ClusterFolder, named: Collection[str], settings: object) -> None:
        self._task, self._folder, self._settings = task, folder, settings
        self._given, self._named = task.plan_digest, named
        self._allowed, self._state = allowed_risks(task), state_of(folder)
        if self._named and self._given is None:
            refuse([Problem("approved_instances", "has no effect without plan_digest; give that, or use instances")])
        self._grant = read_grant(folder, self._given) if self._given else None
        if self._given == bound_digest(self._state, digest(Plan({}))):  # A plan with nothing to do stores no grant.
            self._grant = self._grant or Grant(self._given)
        self._new_grant: Grant | None = None
        self.risks: list[Risk] = []
        # Joins the task's result.
        self.result: Json = {}

    @property
    def awaits_own_plan(self) -> bool:
        """Whether only the roll's own plan can still show that the task's digest is right."""
        return self._given is not None and self._grant is None

    def covers(self, instance_id: str, group: str, has_old_template: bool) -> bool:
        if self._grant is None:
            return True
        is_named = instance_id in self._named or instance_id in self._grant.instances
        return is_named or (has_old_template and group in self._grant.groups)

    def describe(self, groups: Iterable[str], singled_out: Iterable[str], risks: list[Risk]) -> None:
        """`groups` are rolled for a reason that all their old instances share, so autoscaling changes no digest.

        `singled_out` holds the IDs of the instances that have a reason of their own.
        """
        gravest = sorted(risk_name(risk) for risk in risks if risk.hazard.needs_approval)
        intent = ["roll", sorted(set(groups)), sorted(singled_out), gravest, self._settings]
        self.risks = risks
        self.result = {"plan": described_risks(risks, self._allowed), "plan_digest": bound_digest(self._state, intent)}

    def check(self, going: Collection[str], left_out: Collection[str], result: Json) -> None:
        """Both hold instance IDs. `result` joins a refusal."""
        if self.awaits_own_plan:
            if self._given != self.result["plan_digest"]:
                raise wrong_digest(result)
            self._new_grant = Grant(
                self.result["plan_digest"], instances=sorted(going), risks=sorted(map(risk_name, self.risks))
            )
        check_risks(self._task, self.risks, self._grant or self._new_grant, result)
        if left_out:
            log.warning(
                "These instances need an update, but the approved plan does not cover them, so they stay: %s. "
                "Plan again, or roll without plan_digest.",
                ", ".join(sorted(left_out)),
            )

    def check_further(self, risks: Iterable[Risk]) -> None:
        """Refuses the risks that have come up since `check`."""
        check_risks(self._task, (risk for risk in risks if risk not in self.risks), self._grant, {})

    def remember(self) -> None:
        """Under the lease, so that a run with the same digest can finish the roll."""
        if self._new_grant:
            write_grant(self._folder, self._new_grant)
