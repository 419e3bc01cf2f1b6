"""The use case of `kops_manifest`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from ..._common.data import Json, dig
from ..._common.errors import KopsError, Problem, refuse
from ..._common.log import log
from ..._kube.apply import Applier, ApplyOptions, duplicates
from ..._kube.discovery import Discovery
from ..._kube.documents import empty_sources, read_manifests
from ..._kube.manifest_report import report
from ..._kube.pruning import NamedSet
from ..._kube.readiness import wait_until_ready
from ..._kube.removal import plan_removal, rehearse_removal, remove_all
from ..._kube.step import Identity, Step
from ..._plan.risks import Risk, described_risks
from ..approval import allowed_risks, bound_digest, check_risks, wrong_digest
from ..risks.objects import pruning_risks, recreation_risks
from ..summary.summary import with_summary
from .login import LoginTask, log_in

_DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
# A digest's first half stands for what the task asks, and its second for the changes that this takes.
_HALF = 32


@dataclass(frozen=True, kw_only=True)
class ManifestTask(LoginTask):
    definition: Any
    state: str
    namespace: str | None
    set: str | None
    set_namespace: str
    field_manager: str
    force_conflicts: bool
    recreate: bool
    retry_timeout: float
    wait: bool
    wait_timeout: float
    wait_conditions: Json | None


def manage_manifests(task: ManifestTask) -> Json:
    documents = read_manifests(task.definition)
    steps = [Step(document.origin, document.body) for document in documents]
    refuse([*_option_problems(task, steps), *duplicates(steps)])
    run = _Run(task, steps)
    run.plan(empty_sources(task.definition, documents))
    run.check_approval()
    if not task.check_mode:
        try:
            run.write()
        except KopsError as error:
            error.result |= run.result(finished=False)
            raise
    return run.result(finished=True, planned=task.check_mode)


def _option_problems(task: ManifestTask, steps: list[Step]) -> Iterator[Problem]:
    for name in ("namespace", "set", "set_namespace"):
        if getattr(task, name) is not None and not _DNS_LABEL.fullmatch(getattr(task, name)):
            yield Problem(name, "is not a valid name; use up to 63 lower-case letters, digits and inner hyphens")
    for name in ("retry_timeout", "wait_timeout"):
        if getattr(task, name) < 0:
            yield Problem(name, "is negative; give 0 or more seconds")
    if not steps and task.state == "present":
        if task.set:
            yield Problem("set", "the manifests are empty, so all of it would be pruned; for that, use state: absent")
        else:
            log.warning("The manifests hold no object.")


class _Run:
    def __init__(self, task: ManifestTask, steps: list[Step]) -> None:
        self._task = task
        self._allowed = allowed_risks(task)
        self._client, namespace = log_in(task)
        self._discovery = Discovery(self._client)
        given = {option.name: getattr(task, option.name) for option in fields(ApplyOptions)}
        given["namespace"] = task.namespace or namespace
        self._options = ApplyOptions(**given)
        name = task.set
        self._set = NamedSet(self._client, self._discovery, name, task.set_namespace) if name else None
        self._applier = Applier(self._client, self._discovery, self._options, self._set.marked if self._set else dict)
        self._wanted, self._unwanted = (steps, []) if task.state == "present" else ([], steps)
        self._spared: dict[Step, str] = {}
        self._risks: list[Risk] = []
        asked = [task.state, name, task.set_namespace, given["namespace"], [step.body for step in steps]]
        self._digest = self._half_digest(asked)

    def _half_digest(self, intent: object) -> str:
        return bound_digest(self._client.endpoint.url, json.dumps(intent, default=str))[:_HALF]

    def plan(self, empty: Sequence[str]) -> None:
        """`empty` names the sources that hold no object."""
        self._applier.plan(self._wanted)
        self._risks += recreation_risks(self._wanted)
        plan_removal(self._client, self._discovery, self._unwanted, self._options.namespace)
        refuse(duplicates(self._unwanted))
        if self._set:
            named = self._wanted + self._unwanted
            refuse([] if self._options.force_conflicts else self._set.rivals(named))
            leavers = self._set.leavers(named)
            for reason in self._set.unsearched.values():
                if not self._wanted:
                    raise KopsError(f"Nothing was deleted, because the set's {reason}. Mend their API first.")
                log.warning("Some of the set is not pruned until a later run, because %s.", reason)
            self._spared = self._set.spared(leavers, leavers + self._unwanted, self._wanted)
            pruned = [step for step in leavers if step not in self._spared]
            self._unwanted += pruned
            if self._wanted:  # `state: absent` asks for the deletions in so many words
                self._risks += pruning_risks(pruned, empty)
        self._digest += self._half_digest(sorted(map(_intent, self._changing), key=lambda intent: intent[0]))
        if self._task.check_mode:
            rehearse_removal(self._client, self._unwanted)
            for step in self._wanted:
                if step.obstacle and not self._applier.is_awaited(step):
                    log.warning("%s could not be checked, and cannot be applied yet: %s", step, step.obstacle)
        for step, reason in self._spared.items():
            log.warning("%s has left the set but is kept, because %s.", step, reason)

    @property
    def _changing(self) -> list[Step]:
        return [step for step in self._wanted + self._unwanted if step.action != "none"]

    def check_approval(self) -> None:
        """Once its changes are made, a digest still fits the same manifests."""
        given = self._task.plan_digest
        if given is None:
            if self._risks:
                check_risks(self._task, self._risks, None, self.result(finished=True, planned=True))
        elif given != self._digest and (self._changing or given[:_HALF] != self._digest[:_HALF]):
            raise wrong_digest(self.result(finished=True, planned=True))
        else:
            self._allowed += [risk.hazard.value for risk in self._risks]

    def write(self) -> None:
        task, named_set = self._task, self._set
        self._applier.write(self._wanted, named_set.widen if named_set else lambda steps: None)
        # Before pruning, so that what was renamed goes on serving until its successor does.
        if task.wait:
            wait_until_ready(self._client, self._wanted, task.wait_timeout, task.wait_conditions)
        remove_all(self._client, self._unwanted, task.wait_timeout, task.wait)
        if named_set:
            named_set.narrow([*self._wanted, *self._spared])

    def result(self, finished: bool, planned: bool = False) -> Json:
        result = report(self._wanted + self._unwanted, self._spared, finished, self._task.diff)
        result["plan"] |= described_risks(self._risks, self._allowed)
        name = self._task.cluster or self._client.endpoint.url
        return with_summary(name, result | {"plan_digest": self._digest}, planned)


def _intent(step: Step) -> tuple[Identity, str, str | None, list[object]]:
    """Without the new values, as the server's dry run picks some anew each time and the manifests tell the rest."""
    replaced: list[object] = [(change.field, change.before) for change in step.changes]
    return step.identity, step.action, dig(step.live, "metadata.uid"), replaced
