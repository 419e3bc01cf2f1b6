"""Making the changes in place, in an order that any kill leaves to the next run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace

from ...._common.concurrency import parallel
from ...._common.errors import KopsError
from ...._common.log import log
from ...._model.blueprint import Settings
from ...._node.outline import Outline
from ...._plan.resource import Resource
from ...._roll.node_settings import amend_node, is_of_node
from ...._store.origins import Origins, write_amending_groups, write_origins
from ...access import Access
from .review import Case


class Amending:
    """It runs under the lease, whose check `guard` is."""

    def __init__(self, access: Access, guard: Callable[[], None]) -> None:
        self._access, self._guard = access, guard
        self._origins, self._groups = access.judge.origins, access.judge.amending

    def begin(self, cases: Mapping[str, Sequence[Case]], overwritten: Mapping[str, Outline], groups: set[str]) -> None:
        """It comes before the plan's first write, which destroys what these records keep. All three are by group."""
        wanted = self._access.cluster.groups_by_name
        origins = {name: each for name, each in self._origins.items() if name in wanted}
        for name, of_group in cases.items():
            origins[name] = _still_of_use(origins.get(name, Origins()), of_group, overwritten.get(name))
        self._record({name: each for name, each in origins.items() if each != Origins()})
        self.note_unfinished(groups)

    def note_unfinished(self, groups: set[str]) -> None:
        if groups != self._groups:
            self._guard()
            write_amending_groups(self._access.folder, groups)
            self._groups = groups

    def _record(self, origins: dict[str, Origins]) -> None:
        if origins != self._origins:
            self._guard()
            write_origins(self._access.folder, origins)
            self._origins = origins

    def _note_settings(self, cases: Sequence[Case], settings_of: Callable[[Case], Settings]) -> None:
        origins = dict(self._origins)
        for case in cases:
            of_group = origins.get(case.instance.group, Origins())
            record = {"config": case.has.config, "settings": settings_of(case)}
            origins[case.instance.group] = replace(of_group, instances={**of_group.instances, case.instance.id: record})
        self._record(origins)

    def amend(self, cases: Sequence[Case], resources_of: Callable[[str], Sequence[Resource]]) -> None:
        """The cloud comes first, or kops-controller would put back a label that an instance's tags still name."""
        cases = [case for case in cases if case.is_reachable and (case.feasible or case.is_tied_to_former)]
        alike = defaultdict(list)
        for case in cases:
            in_cloud = tuple((name, value) for name, value in case.feasible.items() if not is_of_node(name))
            if in_cloud or case.is_tied_to_former:
                alike[case.instance.group, in_cloud].append(case.instance)

        def in_the_cloud(group: str, changes: Settings) -> None:
            self._guard()
            instances = alike[group, tuple(changes.items())]
            log.info("changing %d instances of %s in place", len(instances), group)
            self._access.fleet.amend(instances, changes, resources_of(group))

        def on_the_node(case: Case) -> None:
            if case.node and any(map(is_of_node, case.feasible)):
                self._guard()
                amend_node(self._access.client, case.node, case.feasible)

        self._note_settings(cases, _while_changing)
        try:
            parallel(lambda key: in_the_cloud(key[0], dict(key[1])), alike)
            parallel(on_the_node, cases)
        except KopsError as error:
            remedy = "Remove the cause and run the task again, or replace them with kops_rolling_update and force."
            raise KopsError(f"Failed to change running instances in place: {error}\n{remedy}") from error
        self._note_settings(cases, _once_changed)


def _still_of_use(origins: Origins, cases: Sequence[Case], overwritten: Outline | None) -> Origins:
    """A record goes at the first change of its group after the last instance that it tells of."""
    running = {case.instance.id for case in cases}
    instances = {name: record for name, record in origins.instances.items() if name in running}
    used = {*(case.has.config for case in cases), *(record["config"] for record in instances.values())}
    configs = {digest: outline for digest, outline in origins.configs.items() if digest in used}
    return Origins(configs | ({overwritten.digest: asdict(overwritten)} if overwritten else {}), instances)


def _while_changing(case: Case) -> Settings:
    """After a kill, any of the changes may have been made. The next run sets or removes each one anew."""
    return {**case.has.settings, **dict.fromkeys(case.feasible)}


def _once_changed(case: Case) -> Settings:
    feasible = case.feasible
    settings = {**_while_changing(case), **feasible}
    return {name: value for name, value in settings.items() if value is not None or name not in feasible}
