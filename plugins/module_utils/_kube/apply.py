"""Server-side apply of many objects: first a dry run of all, and then the writes that it found necessary."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .._common.concurrency import TimedOut, parallel, wait_until
from .._common.data import Json, dig
from .._common.errors import KopsError, Problem, refuse
from .._common.log import DETAIL, log
from .._plan.diff import differences
from .client import FIELD_MANAGER, Client
from .discovery import Discovery, defined_by
from .errors import KubeError
from .objects import is_leaving
from .ordering import in_stages
from .readiness import wait_until_ready
from .rejections import explained, immutable_fields, may_pass, names_fields, stated_changes
from .removal import remove
from .step import DEFINITION, NAMESPACE, Step, content_of

_LOOKS = 5
# These decide what else a namespace admits.
_GATES = (("", "ResourceQuota"), ("", "LimitRange"))


@dataclass(frozen=True)
class ApplyOptions:
    namespace: str = "default"
    field_manager: str = FIELD_MANAGER
    force_conflicts: bool = False
    recreate: bool = False
    retry_timeout: float = 120
    wait_timeout: float = 300


class _Rejected(KopsError):
    """No waiting will make the server take this object."""


def duplicates(steps: list[Step]) -> Iterator[Problem]:
    first: dict[object, Step] = {}
    for step in steps:
        if (earlier := first.setdefault(step.identity, step)) is not step:
            yield Problem(step.origin, f"{step} is also in {earlier.origin}; keep one")


def _fail(problems: list[Problem]) -> None:
    if problems:
        raise KopsError("\n".join(["Failed to apply:", *(f"- {problem}" for problem in problems)]))


class Applier:
    """`mark` gives an object, once its namespace is settled, whatever else it must carry."""

    def __init__(
        self, client: Client, discovery: Discovery, options: ApplyOptions, mark: Callable[[Json], Json]
    ) -> None:
        self._client, self._discovery, self._options, self._mark = client, discovery, options, mark
        # What the task itself brings, and the dry run therefore cannot see.
        self._new_namespaces: set[str] = set()
        self._changing_namespaces: set[str] = set()
        self._definitions: dict[tuple[str, str], Step] = {}

    def plan(self, steps: list[Step]) -> None:
        """Fills in each step, and writes nothing. Refuses with everything that the server rejects."""
        foundations = [step for step in steps if step.type in (NAMESPACE, DEFINITION)]
        problems = parallel(self._problem, foundations)
        for step, problem in zip(foundations, problems, strict=True):
            if step.type == NAMESPACE and step.action == "create":
                self._new_namespaces.add(step.identity.name)
            elif step.type == NAMESPACE and step.action != "none":
                self._changing_namespaces.add(step.identity.name)
            elif step.type == DEFINITION and step.action != "none" and not (problem or step.obstacle):
                self._definitions[dig(step.body, "spec.group"), dig(step.body, "spec.names.kind")] = step
        gates = [step for step in steps if step.type in _GATES]
        problems += parallel(self._problem, gates)
        self._changing_namespaces |= {step.identity.namespace for step in gates if step.action != "none"}
        others = [step for step in steps if step.type not in (NAMESPACE, DEFINITION, *_GATES)]
        problems += parallel(self._problem, others)
        refuse([*duplicates(steps), *filter(None, problems)])

    def is_awaited(self, step: Step) -> bool:
        """Whether the task itself brings the namespace or the kind that the step needs."""
        return step.identity.namespace in self._new_namespaces or step.type in self._definitions

    def write(self, steps: list[Step], announce: Callable[[list[Step]], None]) -> None:
        """What cannot be written yet does not hold up later stages, which may bring what it lacks.

        `announce` hears of each object before it is written.
        """

        def all_written() -> bool:
            if unknown := [step for step in steps if step.resource is None]:
                self._discovery.forget()
                _fail([*filter(None, parallel(self._problem, unknown)), *duplicates(steps)])
            known = [step for step in steps if step.resource]
            announce(known)
            for stage in in_stages(step for step in known if step.due):
                _fail(list(filter(None, parallel(self._problem_in_writing, stage))))
                written = [step for step in stage if step.type == DEFINITION and not step.due]
                wait_until_ready(self._client, written, self._options.retry_timeout)
            return not any(step.due for step in steps)

        try:
            wait_until(all_written, "the server to take every object", self._options.retry_timeout, longest_pause=2)
        except TimedOut as error:
            lines = (f"- {step}: {step.obstacle}" for step in steps if step.due)
            raise TimedOut("\n".join([f"{error} Supply what is missing, or raise retry_timeout:", *lines])) from None

    def _problem(self, step: Step) -> Problem | None:
        try:
            with self._judging(step):
                if self._resolve(step):
                    self._assess(step)
        except _Rejected as rejection:
            return Problem(step.origin, f"{step}: {rejection}")
        if step.obstacle or self.is_awaited(step):
            step.due = True
            if step.action == "none" and (step.live is None or is_leaving(step.live)):
                step.plan_creation()
            elif step.action == "none" and step.obstacle:
                step.changes = list(stated_changes(step.live, step.body))
                step.action = "update" if step.changes else "none"
        return None

    def _problem_in_writing(self, step: Step) -> Problem | None:
        try:
            with self._judging(step):
                unjudged, step.obstacle = step.obstacle or step.type in self._definitions, None
                if unjudged and not self._is_surely_new(step):
                    self._assess(step)
                if step.due and not step.obstacle:
                    self._write(step)
        except _Rejected as rejection:
            return Problem(step.origin, f"{step}: {rejection}")
        return None

    @contextlib.contextmanager
    def _judging(self, step: Step) -> Iterator[None]:
        """Sorts the server's errors into obstacles and rejections."""
        try:
            yield
        except KubeError as error:
            if error.status in (0, 401):
                raise
            if not (may_pass(error) or self._may_be_outdated(step, error)):
                raise _Rejected(explained(error, step)) from None
            step.obstacle = explained(error, step)

    def _may_be_outdated(self, step: Step, error: KubeError) -> bool:
        """Whether it may come from rules that this task changes. New ones also take a moment to come into force."""
        if error.status == 403:
            return step.identity.namespace in self._changing_namespaces
        has_new_schema = step.type in self._definitions and self._definitions[step.type].action == "update"
        return has_new_schema and (error.status == 422 or "not declared in schema" in error.detail)

    def _resolve(self, step: Step) -> bool:
        version, definition = step.body["apiVersion"], self._definitions.get(step.type)
        promised = (item for item in (defined_by(definition.body) if definition else ()) if item.api_version == version)
        if resource := next(promised, None) or self._discovery.find(version, step.kind):
            step.resolve(resource, self._options.namespace)
            step.body, step.obstacle = self._mark(step.body), None
            return True
        step.obstacle = f"the server has no kind {step.kind} in {version}"
        if definition:
            raise _Rejected(f"{definition} does not serve {version}; correct the apiVersion")
        if other := self._discovery.find_in_group(*step.type):
            step.obstacle += f", but in {other.api_version}"
            step.place(other.namespaced, self._options.namespace)  # or pruning would not recognize it
        if "." not in step.identity.group or (other and step.is_built_in):
            raise _Rejected(f"{step.obstacle}; correct the kind or the apiVersion")
        return False

    def _is_surely_new(self, step: Step) -> bool:
        definition = self._definitions.get(step.type)
        has_new_kind = definition is not None and definition.action != "update"
        return has_new_kind or step.identity.namespace in self._new_namespaces

    def _assess(self, step: Step) -> None:
        if self._is_surely_new(step):
            step.obstacle = "its namespace or its kind does not exist yet"
            return
        for _look in range(_LOOKS):
            try:
                trial = self._apply(step, dry_run=True)
            except KubeError as error:
                if error.status in (0, 401):
                    raise
                self._assess_rejection(step, error)
                return
            version = dig(trial, "metadata.resourceVersion")
            step.live = self._client.get(step.path) if version else None
            # Otherwise somebody wrote between the two calls, and their change would pass for ours.
            if dig(step.live, "metadata.resourceVersion") == version:
                break
        if step.live is None:
            step.plan_creation()
        elif is_leaving(step.live):
            step.obstacle = "the object of this name is still being deleted"
        else:
            step.changes = list(differences(content_of(step.live), content_of(trial)))
            step.action = "update" if step.changes else "none"
            step.due = bool(step.changes) or self._owned(step.live) != self._owned(trial)

    def _assess_rejection(self, step: Step, error: KubeError) -> None:
        live = step.live = self._client.get(step.path)
        if live is None or not names_fields(error) or step.type in self._definitions:
            raise error
        self._check_as_new(step, error)
        if is_leaving(live):
            step.obstacle = "the object of this name is still being deleted"
            return
        step.changes = list(stated_changes(live, step.body))
        if not self._options.recreate:
            fields = ", ".join(immutable_fields(error, step.changes))
            raise _Rejected(
                f"{fields} is immutable ({explained(error, step)}). "
                "Undo the change, or set recreate: true to delete the object and create it again"
            )
        step.action, step.due = "recreate", True

    def _check_as_new(self, step: Step, rejection: KubeError) -> None:
        """The server validates before it notices that the name is taken. So this tells invalid from immutable."""
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        try:
            self._client.send("POST", step.path.rpartition("/")[0], step.body, query)
        except KubeError as error:
            # The present object holds the address, the port or the quota that its successor needs.
            if error.code == "AlreadyExists" or "already allocated" in error.detail or "exceeded quota" in error.detail:
                return
            raise (error if error.status == 422 else rejection) from None

    def _owned(self, item: Json) -> list[Json]:
        ours = (self._options.field_manager, "Apply")
        entries = dig(item, "metadata.managedFields", ())
        return [entry.get("fieldsV1") for entry in entries if (entry.get("manager"), entry["operation"]) == ours]

    def _apply(self, step: Step, dry_run: bool = False) -> Json:
        options = self._options
        return self._client.apply(step.path, step.body, options.field_manager, options.force_conflicts, dry_run)

    def _write(self, step: Step) -> None:
        if step.action == "recreate" and step.live:
            remove(self._client, step, "Foreground")
            wait_until_ready(self._client, [step], self._options.wait_timeout, gone=True)
        step.live, step.due = self._apply(step), False
        log.log(DETAIL, "%s: %s", step, step.action)
