"""Changes in place as steps of a plan, and what they leave of the roll that the plan would call for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...._common.data import Json
from ...._common.errors import KopsError
from ...._common.log import log
from ...._model.blueprint import Settings
from ...._node.outline import Outline, may_spare_instances, outline_of
from ...._plan.apply import outputs_of_applying
from ...._plan.diff import Difference, differences
from ...._plan.plan import Change, Plan, resolved
from ...._plan.resource import Action, Found, Resource
from ...._plan.values import Key
from ...._store.files import FILE, SHA256_BASE64
from ...._store.outdated import read_marks
from ...access import Access
from .amending import Amending
from .review import Case, Review, Wanted, review


class _RunningInstances(Action):
    name = "instances"
    transient = True

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("they are changed once the rest of the plan is applied")


def _shapes_instances(resource: Resource | None) -> bool:
    return resource is not None and (resource.rolls or resource.group in resource.outdates)


class InPlace:
    """`resources` are all that the cluster wants. Making one looks at the instances, and writes nothing."""

    def __init__(self, access: Access, plan: Plan, resources: Iterable[Resource], cloud_only: bool) -> None:
        self._access, self._cloud_only, judge = access, cloud_only, access.judge
        held = {change.group for change in plan.skipped if _shapes_instances(change.resource)}
        self._unreviewed = {name for name in judge.amending if name in held}
        updates = [change for change in plan.changes if change.action == "update" and _outdates(plan, change)]
        names = ({change.group for change in updates if _shapes_instances(change.resource)} | judge.amending) - held
        # An add-on can call for a roll too.
        addons = (change.resource for change in updates if change.resource and not _shapes_instances(change.resource))
        self._outdated_whole = {name for addon in addons for name in addon.outdates}
        self._templates: dict[str, list[Resource]] = {}
        for resource in filter(_shapes_instances, resources):
            if resource.kind != FILE and resource.group and resource.group in names:
                self._templates.setdefault(resource.group, []).append(resource)
        self._own_changes: dict[str, list[Change]] = {name: [] for name in self._templates}
        for change in plan.changes:
            if change.action == "update" and _shapes_instances(change.resource) and change.group in self._templates:
                self._own_changes[change.group].append(change)
        self._review = self._look(self._templates, plan.outputs)
        self._cases = [case for cases in self._review.cases.values() for case in cases]
        self._working = {case.instance.group for case in self._cases if case.has_work}

    def _config_change(self, group: str) -> Change | None:
        return next((change for change in self._own_changes[group] if change.key.kind == FILE), None)

    def _coming_config(self, group: str, outputs: Mapping[Key, Json]) -> Outline | None:
        if not ((change := self._config_change(group)) and change.resource):
            return self._access.judge.stored(group)
        if SHA256_BASE64 in (written := outputs[change.key]):
            return outline_of(written["data"])
        config = resolved(change.resource, outputs)
        return outline_of(config.settings["format"].render(config.fields["content"]).encode())

    def _resources(self, group: str, outputs: Mapping[Key, Json]) -> list[Resource]:
        return [resolved(resource, outputs) for resource in self._templates[group]]

    def _look(self, groups: Collection[str], outputs: Mapping[Key, Json]) -> Review:
        wanted = {name: Wanted(self._resources(name, outputs), self._coming_config(name, outputs)) for name in groups}
        return review(self._access, wanted, self._cloud_only) if wanted else Review({})

    @property
    def tidies(self) -> bool:
        """Whether the record of unfinished groups names one that has nothing left to do."""
        return not self._access.judge.amending <= self._working | self._unreviewed

    def added_to(self, plan: Plan) -> Plan:
        taken_over = {case.comparison.resource for case in self._cases if case.stays and case.comparison}
        own = (change for changes in self._own_changes.values() for change in changes)
        plan = plan.without(change for change in own if change.key in taken_over and _outdates(plan, change))
        now, later = [], []
        for name, cases in self._review.cases.items():
            now += _step(name, [case for case in cases if case.is_reachable], lambda case: case.feasible)
            later += _step(name, [case for case in cases if _postponed(case)], _postponed)
        causes = {name: self._causes(plan, name, cases) for name, cases in self._review.cases.items()}
        plan = replace(plan, kinds={**plan.kinds, _RunningInstances.name: _RunningInstances()}, reviewed=causes)
        return plan.adding(now, skipped=later, warnings=_warnings(self._review))

    def _causes(self, plan: Plan, group: str, cases: Sequence[Case]) -> list[str]:
        """Why the plan leaves instances that must go. Those that had to go for the same reasons before do not count."""
        going = [case for case in cases if not (case.stays or case.instance.detached)]
        if cases and not going:
            return []
        spared = self._access.fleet.in_place_paths
        planned = [
            f"{change.key}: {item.field}"
            for change in self._own_changes[group]
            for item in _outdates(plan, change)
            if not (may_spare_instances(item.path) or any(item.path[: len(path)] == path for path in spared))
        ]
        found = (reason for case in going for reason in _new_reasons(case))
        return planned or (list(dict.fromkeys(found)) if self._own_changes[group] else [])

    def going(self, ended: Collection[str]) -> dict[str, int]:
        """By group, how many instances must be replaced, or are among those that the plan has `ended`."""
        groups = ((name, cases) for name, cases in self._review.cases.items() if name not in self._outdated_whole)
        return {name: sum(not case.stays or case.instance.id in ended for case in cases) for name, cases in groups}

    @property
    def result(self) -> Json:
        changed = {
            name: {"instances": sum(bool(case.feasible) for case in cases), "fields": fields}
            for name, cases in self._review.cases.items()
            if (fields := sorted({field for case in cases for field in case.feasible}))
        }
        marked = read_marks(self._access.folder)
        fitting = {case.instance.id for case in self._cases if case.stays and case.instance.outdated}
        return {"in_place": changed, "spared_instances": sorted(fitting - marked.keys())}

    def carry_out(self, plan: Plan, guard: Callable[[], None]) -> None:
        """The instances are looked at again at the end, for those that have started from the former template."""
        steps = [change for change in plan.changes if change.key.kind == _RunningInstances.name]
        rest, amending = plan.without(steps), Amending(self._access, guard)
        done: Sequence[Change] = ()
        try:
            stored = {name: self._access.judge.stored(name) for name in self._templates if self._config_change(name)}
            overwritten = {name: outline for name, outline in stored.items() if outline}
            amending.begin(self._review.cases, overwritten, self._working | self._unreviewed)
            outputs, done = outputs_of_applying(rest, guard), rest.changes
            latest = self._look(self._working, outputs)
            cases = [case for cases in latest.cases.values() for case in cases]
            amending.amend(cases, lambda group: self._resources(group, outputs))
            amending.note_unfinished({case.instance.group for case in cases if _postponed(case)} | self._unreviewed)
        except KopsError as error:
            error.result = {"changed": True, "done": [f"{each.action} {each.key}" for each in done]} | error.result
            raise
        if not _warnings(self._review):
            for warning in _warnings(latest):
                log.warning("%s", warning)


def _outdates(plan: Plan, change: Change) -> list[Difference]:
    return [item for item in change.differences if item.path[0] not in plan.kinds[change.key.kind].in_place]


def _new_reasons(case: Case) -> Iterator[str]:
    if case.verdict:
        yield from (reason for reason in case.verdict.reasons if reason not in case.instance.outdated)
    elif not case.instance.outdated:
        yield "it cannot be changed in place"


def _postponed(case: Case) -> Settings:
    feasible = case.feasible
    return {name: value for name, value in case.changes.items() if name not in feasible}


def _step(group: str, cases: Sequence[Case], changes_of: Callable[[Case], Settings]) -> list[Change]:
    before: dict[str, Json] = {}
    after: dict[str, Json] = {}
    for case in cases:
        for name, value in changes_of(case).items():
            part, _dot, key = name.partition(".")
            had = case.has.settings.get(name)
            before.setdefault(part, {})[key] = "(not certain)" if had is None and name in case.has.settings else had
            after.setdefault(part, {})[key] = value
    found = tuple(differences(before, after))
    if not found and any(case.is_tied_to_former for case in cases if case.is_reachable):
        found = tuple(differences({"template": "a former one"}, {"template": "the current one"}))
    step = Change("update", Key(_RunningInstances.name, group), None, Found(group, group=group), found)
    return [step] if found else []


def _warnings(look: Review) -> list[str]:
    groups = sorted(name for name, cases in look.cases.items() if any(map(_postponed, cases)))
    cause = look.api_obstacle or "some are still starting"
    warning = (
        f"Running instances of {', '.join(groups)} do not have all their changes yet, as {cause}. "
        "The next run that can reach them finishes that. A rolling update with force replaces them instead."
    )
    return [warning] if groups else []
