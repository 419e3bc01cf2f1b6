"""Shrinking instance groups. kops would let the cloud end any instance, so we drain and end the surplus first."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._kops.changes import shrinks
from ..._kops.groups import GroupNames
from ..._kops.output import Step
from ..._kube.objects import name_of
from ..._model.fleet import Instance
from ..._model.surplus import surplus
from ..._plan.risks import Risk
from ..._roll.retire import retire
from ..._roll.survey import nodes_by_instance
from ..._spec.cluster import Cluster
from ..access import Access
from ..clusters.draining import needs_drain, nodes_or_refusal
from ..risks.pods import drain_options, unmanaged_pod_risks

# The one kind whose instances we can end singly. On Google Cloud, kops leaves a group's size alone.
_DRAINABLE = "AutoscalingGroup"


class Shrinking:
    """`access` holds the wanted spec, and `steps` are kops's plan for it."""

    def __init__(self, access: Access, steps: Iterable[Step]) -> None:
        self._access, self._params = access, access.workspace.task.params
        self._names = set() if self._params["cloud_only"] else _shrinking_groups(access.cluster, steps)
        self.drained: list[Json] = []
        self.risks: list[Risk] = []
        if going := self._surplus():
            nodes = nodes_by_instance(nodes_or_refusal(access.client, {instance.group for instance in going}), going)
            self.risks = unmanaged_pod_risks(access.client, set(map(name_of, nodes.values())))

    def _surplus(self) -> list[Instance]:
        listed, cluster = self._access.fleet.groups() if self._names else {}, self._access.cluster
        self._groups = {name: listed[name] for name in sorted(self._names & listed.keys())}
        going = [each for name, group in self._groups.items() for each in surplus(cluster, name, group.instances, ())]
        self.drained[:] = [{"id": instance.id, "group": instance.group} for instance in going]
        return going

    def postponed(self, cluster: Cluster) -> Cluster:
        """With the sizes that these groups have now, so that kops can make all other changes first."""
        sizes = {name: {"minSize": each.min_size, "maxSize": each.max_size} for name, each in self._groups.items()}
        groups = (replace(group, spec=group.spec | sizes.get(group.name, {})) for group in cluster.groups)
        return replace(cluster, groups=tuple(groups))

    def carry_out(self, guard: Callable[[], None]) -> None:
        options = drain_options(self._params, self.risks)
        retire(self._access.client, self._access.fleet, self._surplus(), False, options, guard)


def _shrinking_groups(cluster: Cluster, steps: Iterable[Step]) -> set[str]:
    names, spared = GroupNames(cluster), {group.name for group in cluster.groups if not needs_drain(group)}
    kinds = {names.group_of(step.name) or step.name: step.kind for step in filter(shrinks, steps)}
    remedy = "add a smaller group and remove this one, which drains it, or set cloud_only to go without a drain"
    refuse(
        Problem(f"InstanceGroup[{name}]", f"kops would shrink its {kind} without a drain; {remedy}")
        for name, kind in kinds.items()
        if kind != _DRAINABLE and name not in spared
    )
    return kinds.keys() - spared
