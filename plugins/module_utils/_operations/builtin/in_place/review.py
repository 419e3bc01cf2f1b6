"""One look at the instances of the groups that a plan changes: which must go, and what the others can take up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...._common.concurrency import parallel
from ...._common.data import Json
from ...._kube.errors import KubeError
from ...._kube.objects import NODES
from ...._model.blueprint import Blueprint, Comparison, Settings
from ...._model.fleet import Instance
from ...._node.outline import Outline
from ...._plan.resource import Resource
from ...._roll.node_settings import is_of_node
from ...._roll.origins import Verdict
from ...._roll.survey import CANNOT_JOIN, nodes_by_instance
from ...access import Access

_API_PATIENCE = 2


@dataclass(frozen=True)
class Wanted:
    """What a group's instances are made from once the plan is applied."""

    resources: Sequence[Resource]
    config: Outline | None


@dataclass(frozen=True)
class Case:
    instance: Instance
    # Both are None if the cloud cannot compare it, so that it must go.
    comparison: Comparison | None = None
    verdict: Verdict | None = None
    node: Json | None = None

    @property
    def stays(self) -> bool:
        return self.verdict is not None and not self.verdict.reasons

    @property
    def has(self) -> Blueprint:
        return self.verdict.has if self.verdict else Blueprint()

    @property
    def changes(self) -> Settings:
        """An instance that must go keeps what it has, as a new label may be true only of its replacement."""
        return self.verdict.amendments if self.verdict and self.stays else {}

    @property
    def is_tied_to_former(self) -> bool:
        return self.stays and self.comparison is not None and self.comparison.is_tied_to_former

    @property
    def has_work(self) -> bool:
        return bool(self.changes) or self.is_tied_to_former

    @property
    def is_reachable(self) -> bool:
        """The cloud takes no change for one that is still starting."""
        return self.instance.state != "pending"

    @property
    def feasible(self) -> Settings:
        """The changes that can be made now."""
        changes = self.changes if self.is_reachable else {}
        return {name: value for name, value in changes.items() if self.node or not is_of_node(name)}


@dataclass(frozen=True)
class Review:
    # By group.
    cases: Mapping[str, Sequence[Case]]
    # Why the nodes, which some of the cases call for, were not looked at.
    api_obstacle: str = ""


def review(access: Access, wanted: Mapping[str, Wanted], cloud_only: bool) -> Review:
    fleet, listed = access.fleet, access.fleet.groups()

    def case_of(instance: Instance) -> Case:
        group = wanted[instance.group]
        comparison = None if instance.detached else fleet.compare(instance, group.resources)
        if comparison is None:
            return Case(instance)
        return Case(instance, comparison, access.judge.verdict(instance, comparison, group.config))

    def of_group(name: str) -> list[Case]:
        return [case_of(instance) for instance in listed[name].instances if instance.state != "terminating"]

    names = sorted(wanted.keys() & listed.keys())
    cases = dict(zip(names, parallel(of_group, names), strict=True))
    waiting = [case.instance for group in cases.values() for case in group if _calls_for_node(case)]
    if not waiting:
        return Review(cases)
    if cloud_only:
        return Review(cases, "cloud_only is set")
    try:
        nodes = nodes_by_instance(access.client.with_patience(_API_PATIENCE).items(NODES), waiting)
    except KubeError as error:
        return Review(cases, f"the Kubernetes API does not answer ({error})")
    return Review({name: [_with_node(case, nodes) for case in group] for name, group in cases.items()})


def _calls_for_node(case: Case) -> bool:
    has_former_config = case.verdict is not None and case.verdict.has_former_config
    return case.stays and (has_former_config or any(map(is_of_node, case.changes)))


def _with_node(case: Case, nodes: Mapping[str, Json]) -> Case:
    node = nodes.get(case.instance.id)
    if node is None and case.stays and case.verdict and case.verdict.has_former_config:
        return replace(case, verdict=replace(case.verdict, reasons=(CANNOT_JOIN,)))
    return replace(case, node=node)
