"""A stored cluster while the short form changes it, and which of its groups the options speak of."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from typing import Any

from ...._common.data import Json, dig, without_none
from ...._common.errors import Problem, Refused
from ...cluster import CLUSTER_LABEL, Cluster, Group
from ...subnets import subnet_names
from ..groups import GROUP_LABEL

_PLACE_AND_SIZE = ("subnets", "zones", "minSize", "maxSize")


class Draft:
    def __init__(self, stored: Cluster, given: Json) -> None:
        self.stored = stored
        # The options that the task names.
        self.given = given
        self.spec = deepcopy(stored.spec)
        # Each group's spec, by name.
        self.groups = {group.name: deepcopy(group.spec) for group in stored.groups}
        # For each stored group that has to go, the option that says so.
        self.dropped: dict[str, str] = {}

    def cluster(self) -> Cluster:
        former = self.stored.groups_by_name
        labels = {"labels": {CLUSTER_LABEL: self.stored.name}}
        groups = (
            replace(former[name], spec=spec) if name in former else Group({"name": name, **labels}, spec)
            for name, spec in sorted(self.groups.items())
        )
        return replace(self.stored, spec=self.spec, groups=tuple(groups))

    def get(self, path: str, default: Any = None) -> Any:
        return dig(self.spec, path, default)

    def put(self, path: str, value: Any) -> None:
        """None removes the field, and adds no section for it."""
        *sections, name = path.split(".")
        if value is None:
            (self.get(".".join(sections), {}) if sections else self.spec).pop(name, None)
            return
        node = self.spec
        for section in sections:
            node = node.setdefault(section, {})
        node[name] = value

    def drop(self, name: str, option: str) -> None:
        del self.groups[name]
        self.dropped[name] = option

    def add(self, name: str, model: Json, option: str) -> Json:
        """A new group like `model`, which is returned for the caller to place."""
        if name in self.groups:
            remedy = "change that group with kops_instance_group instead"
            raise Refused([Problem(option, f"would add the group {name}, but that name is taken; {remedy}")])
        labels = {**model.get("nodeLabels", {}), GROUP_LABEL: name}
        self.groups[name] = without_none({**deepcopy(model), "nodeLabels": labels})
        return self.groups[name]

    def in_role(self, role: str) -> list[str]:
        return [group.name for group in self.cluster().groups_in_role(role)]

    def subnets_of(self, name: str) -> list[Json]:
        names = subnet_names(replace(self.stored, spec=self.spec), Group({}, self.groups[name]))
        return [subnet for subnet in self.get("subnets", ()) if subnet["name"] in names]

    def zones_of(self, *names: str) -> list[str]:
        zones = {zone for name in names for zone in self.groups[name].get("zones", ())}
        return sorted(zones.union(each["zone"] for name in names for each in self.subnets_of(name) if "zone" in each))

    def workers(self) -> list[str]:
        """The groups that `zones` and the `node_` options mean. Empty if there are none, or if that is unclear.

        They are those that the short form would have named, so a group that was added beside them is left alone.
        A cluster that names its groups otherwise must have just one, or equal ones in different zones.
        """
        names = self.in_role("Node")
        usual_names = {f"nodes-{zone}" for zone in self.zones_of(*self.groups)}
        usual = [name for name in names if name in usual_names]
        if usual:
            others = (name for name in names if name.startswith("nodes-") and name not in usual)
            return sorted(usual + [name for name in others if self._are_twins([*usual, name])])
        if "nodes" in names:
            return ["nodes"]
        return names if self._are_twins(names) else []

    def require_workers(self, option: str) -> list[str]:
        workers, names = self.workers(), self.in_role("Node")
        if names and not workers:
            cause = f"does not tell which of the worker groups {', '.join(names)} it means"
            raise Refused([Problem(option, f"{cause}; remove it, and change each group with kops_instance_group")])
        return workers

    def usual_groups(self) -> list[str]:
        """All that the short form speaks of."""
        return [*self.in_role("ControlPlane"), *self.in_role("APIServer"), *self.workers(), *self.in_role("Bastion")]

    def _are_twins(self, names: list[str]) -> bool:
        def essence(name: str) -> Json:
            spec = {field: value for field, value in self.groups[name].items() if field not in _PLACE_AND_SIZE}
            return spec | {"nodeLabels": {**spec.get("nodeLabels", {}), GROUP_LABEL: None}}

        lie_apart = sum(len(self.zones_of(name)) for name in names) == len(self.zones_of(*names))
        return lie_apart and all(essence(name) == essence(names[0]) for name in names)
