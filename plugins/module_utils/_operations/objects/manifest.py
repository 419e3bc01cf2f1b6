"""The use case of `kops_manifest`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import fields

from ..._common.data import Json
from ..._common.errors import KopsError, Problem, refuse
from ..._common.log import log
from ..._kube.apply import Applier, ApplyOptions, duplicates
from ..._kube.discovery import Discovery
from ..._kube.documents import read_manifests
from ..._kube.manifest_report import report
from ..._kube.pruning import NamedSet
from ..._kube.readiness import wait_until_ready
from ..._kube.removal import plan_removal, rehearse_removal, remove_all
from ..._kube.step import Step
from ..task import Task
from .login import log_in

_DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def manage_manifests(task: Task) -> Json:
    steps = [Step(document.origin, document.body) for document in read_manifests(task.params["definition"])]
    refuse([*_option_problems(task.params, steps), *duplicates(steps)])
    run = _Run(task, steps)
    run.plan()
    if not task.check_mode:
        try:
            run.write()
        except KopsError as error:
            error.result |= run.result(finished=False)
            raise
    return run.result(finished=True)


def _option_problems(params: Json, steps: list[Step]) -> Iterator[Problem]:
    for name in ("namespace", "set", "set_namespace"):
        if params[name] is not None and not _DNS_LABEL.fullmatch(params[name]):
            yield Problem(name, "is not a valid name; use up to 63 lower-case letters, digits and inner hyphens")
    for name in ("retry_timeout", "wait_timeout"):
        if params[name] < 0:
            yield Problem(name, "is negative; give 0 or more seconds")
    if not steps and params["state"] == "present":
        if params["set"]:
            yield Problem("set", "the manifests are empty, so all of it would be pruned; for that, use state: absent")
        else:
            log.warning("The manifests hold no object.")


class _Run:
    def __init__(self, task: Task, steps: list[Step]) -> None:
        self._task, params = task, task.params
        self._client, namespace = log_in(task)
        self._discovery = Discovery(self._client)
        given = {option.name: params[option.name] for option in fields(ApplyOptions)}
        given["namespace"] = params["namespace"] or namespace
        self._options = ApplyOptions(**given)
        name = params["set"]
        self._set = NamedSet(self._client, self._discovery, name, params["set_namespace"]) if name else None
        self._applier = Applier(self._client, self._discovery, self._options, self._set.marked if self._set else dict)
        self._wanted, self._unwanted = (steps, []) if params["state"] == "present" else ([], steps)
        self._spared: dict[Step, str] = {}

    def plan(self) -> None:
        self._applier.plan(self._wanted)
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
            self._unwanted += [step for step in leavers if step not in self._spared]
        if self._task.check_mode:
            rehearse_removal(self._client, self._unwanted)
            for step in self._wanted:
                if step.obstacle and not self._applier.is_awaited(step):
                    log.warning("%s could not be checked, and cannot be applied yet: %s", step, step.obstacle)
        for step, reason in self._spared.items():
            log.warning("%s has left the set but is kept, because %s.", step, reason)

    def write(self) -> None:
        params, named_set = self._task.params, self._set
        self._applier.write(self._wanted, named_set.widen if named_set else lambda steps: None)
        # Before pruning, so that what was renamed goes on serving until its successor does.
        if params["wait"]:
            wait_until_ready(self._client, self._wanted, params["wait_timeout"], params["wait_conditions"])
        remove_all(self._client, self._unwanted, params["wait_timeout"], params["wait"])
        if named_set:
            named_set.narrow([*self._wanted, *self._spared])

    def result(self, finished: bool) -> Json:
        return report(self._wanted + self._unwanted, self._spared, finished, self._task.diff)
