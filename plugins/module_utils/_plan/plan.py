"""The plan: a value that says how to get from what was found to what is wanted."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Literal

from .._common.data import Json
from .._common.errors import Problem, refuse
from .diff import Difference, differences
from .observe import Observation
from .redact import shown_sides
from .resource import Found, Kind, Lifecycle, Resource
from .risks import Risk
from .values import Key, references, resolve


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "delete"]
    key: Key
    resource: Resource | None = None
    found: Found | None = None
    differences: tuple[Difference, ...] = ()

    @property
    def group(self) -> str | None:
        subject = self.resource or self.found
        return subject.group if subject else None


@dataclass(frozen=True)
class Plan:
    """It never changes. Narrowing it, holding groups back and adding drains or risks each give a new one."""

    kinds: Mapping[str, Kind]
    changes: tuple[Change, ...] = ()
    # For each wanted resource: what it waits for, and the outputs that are already certain.
    needs: Mapping[Key, Set[Key]] = field(default_factory=dict)
    outputs: Mapping[Key, Json] = field(default_factory=dict)
    # What stays although it is not wanted, and why.
    kept: tuple[tuple[Key, str], ...] = ()
    # Changes that are held back.
    skipped: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()
    risks: tuple[Risk, ...] = ()
    # What Terraform will change when it applies the output.
    delegated: tuple[Change, ...] = ()
    # For the groups whose running instances were looked at: why their own changes outdate some, if they do.
    reviewed: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def adding(
        self,
        changes: Iterable[Change] = (),
        kept: Iterable[tuple[Key, str]] = (),
        skipped: Iterable[Change] = (),
        warnings: Iterable[str] = (),
        risks: Iterable[Risk] = (),
    ) -> Plan:
        return replace(
            self,
            changes=(*self.changes, *changes),
            kept=(*self.kept, *kept),
            skipped=(*self.skipped, *skipped),
            warnings=(*self.warnings, *warnings),
            risks=(*self.risks, *risks),
        )

    def without(self, changes: Iterable[Change]) -> Plan:
        leaving = set(map(id, changes))
        return replace(self, changes=tuple(change for change in self.changes if id(change) not in leaving))

    def skipping(self, changes: Sequence[Change]) -> Plan:
        return self.without(changes).adding(skipped=changes)

    def resizes(self, change: Change) -> bool:
        sizes = self.kinds[change.key.kind].sizes
        return change.action == "update" and not changed_fields(change.differences).isdisjoint(sizes)

    @property
    def rolls(self) -> dict[str, list[str]]:
        """The groups whose instances these changes outdate, with the reasons."""
        reasons = {group: list(causes) for group, causes in self.reviewed.items() if causes}
        for change in (*self.changes, *self.delegated):
            in_place = self.kinds[change.key.kind].in_place
            causes = [f"{change.key}: {item.field}" for item in change.differences if item.path[0] not in in_place]
            if change.action == "update" and change.resource and causes:
                own = [change.group] if change.resource.rolls and change.group else []
                for group in (*own, *change.resource.outdates):
                    if not (group == change.group and group in self.reviewed):
                        reasons.setdefault(group, []).extend(causes)
        return reasons


def resolved(resource: Resource, outputs: Mapping[Key, Json]) -> Resource:
    return replace(resource, fields=resolve(resource.fields, outputs), settings=resolve(resource.settings, outputs))


def changed_fields(found: Iterable[Difference]) -> set[str]:
    return {str(difference.path[0]) for difference in found}


def make_plan(
    observation: Observation,
    build: Callable[[], Iterable[Resource]],
    lifecycles: Mapping[str, Lifecycle] | None = None,
) -> Plan:
    """`build` gives the wanted resources. `lifecycles` overrides those of whole kinds."""
    return _Planner(observation, lifecycles or {}).run(observation.want(build))


class _Planner:
    def __init__(self, observation: Observation, lifecycles: Mapping[str, Lifecycle]) -> None:
        self.observation = observation
        self.lifecycles = lifecycles
        self.changes: list[Change] = []
        self.outputs: dict[Key, Json] = {}
        self.kept: list[tuple[Key, str]] = []
        self.skipped: list[Change] = []
        self.warnings: list[str] = []
        self.problems: list[Problem] = []
        self.held_back: set[Key] = set()

    def run(self, resources: list[Resource]) -> Plan:
        wanted, needs = self._by_key(resources), {}
        for key, resource in wanted.items():
            refs = references([resource.fields, resource.settings])
            needs[key] = {ref.key for ref in refs} | {other for other in resource.after if other in wanted}
        existing: dict[Key, list[Found]] = {}
        for kind in self.observation.kinds:
            for found in self.observation.found(kind):
                existing.setdefault(Key(kind, found.name), []).append(found)
        for key in graphlib.TopologicalSorter(needs).static_order():
            self._converge(wanted[key], existing.pop(key, []))
        handover = self.observation.handover()
        self.kept += handover.given.items()
        spared = handover.spared()
        for key, unwanted in existing.items():
            for found in unwanted if key not in handover.given else ():
                self._remove(key, replace(found, keep=found.keep or spared.get(key)))
        refuse(self.problems)
        changes = sorted(self.changes, key=lambda change: (change.action == "delete", change.key))
        plan = Plan(self.observation.kinds, needs=needs, outputs=self.outputs)
        return plan.adding(changes, self.kept, self.skipped, self.warnings)

    def _by_key(self, resources: list[Resource]) -> dict[Key, Resource]:
        wanted: dict[Key, Resource] = {}
        for resource in resources:
            if wanted.setdefault(resource.key, resource) != resource:
                self._refuse(resource.key, "two parts of the spec ask for this name; rename one of them")
        return wanted

    def _refuse(self, key: Key, message: str) -> None:
        self.problems.append(Problem(str(key), message))

    def _converge(self, resource: Resource, matches: list[Found]) -> None:
        key, kind = resource.key, self.observation.kinds[resource.kind]
        if len(matches) > 1:
            ids = ", ".join(str(found.outputs.get("id", found.name)) for found in matches)
            self._refuse(key, f"several exist ({ids}); delete those that are not in use")
        found = matches[0] if matches else None
        self.outputs[key] = dict(found.outputs) if found else {}
        current = resolved(resource, self.outputs)
        if found is None:
            fields = differences({}, kind.initial(current))
            self._propose(kind, resource, Change("create", key, resource, None, tuple(fields)))
        elif found_differences := kind.compare(current, found):
            self._propose(kind, resource, Change("update", key, resource, found, tuple(found_differences)))

    def _propose(self, kind: Kind, resource: Resource, change: Change) -> None:
        key, missing = change.key, change.action == "create"
        lifecycle = self.lifecycles.get(kind.name, resource.lifecycle)
        fields = ", ".join(difference.field for difference in change.differences)
        if lifecycle is Lifecycle.IGNORE:
            self.skipped.append(change)
            if missing:
                self.held_back.add(key)
        elif missing and resource.shared:
            self._refuse(key, f"the spec relies on it to exist, but it was not found; {kind.if_missing}")
        elif missing and lifecycle is not Lifecycle.SYNC:
            self._refuse(key, f"it does not exist, and its lifecycle is {lifecycle.value}; create it first")
        elif lifecycle is Lifecycle.CHECK:
            self._refuse(key, f"it differs from the spec in {fields}, and its lifecycle is check; correct it first")
        elif lifecycle is Lifecycle.WARN:
            self.skipped.append(change)
            self.warnings.append(f"{key} differs from the spec in {fields}, and is left as it is.")
        else:
            self._accept(kind, resource, change)

    def _accept(self, kind: Kind, resource: Resource, change: Change) -> None:
        if self.held_back:
            for absent in {ref.key for ref in references([resource.fields, resource.settings])} & self.held_back:
                self._refuse(change.key, f"it needs {absent}, which is ignored and does not exist; create that first")
        if change.action == "update":
            for difference in change.differences:
                if difference.path[0] in kind.immutable:
                    before, after = shown_sides(difference, difference.path[0] in kind.secret)
                    self._refuse(
                        change.key,
                        f"{difference.field} cannot change from {before!r} to {after!r}; restore the old value",
                    )
            for output in kind.renewed(changed_fields(change.differences)):
                self.outputs[change.key].pop(output, None)
        self.changes.append(change)

    def _remove(self, key: Key, found: Found) -> None:
        if not found.owned:
            return
        lifecycle = self.lifecycles.get(key.kind, Lifecycle.SYNC)
        if reason := found.keep or (lifecycle is not Lifecycle.SYNC and f"its lifecycle is {lifecycle.value}"):
            self.kept.append((key, reason))
        else:
            self.changes.append(Change("delete", key, None, found))
