"""The groups that lose instances under kops. It drains nothing and lets the cloud end any instance, so we go first."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.data import dig
from ..._common.errors import Problem, refuse
from ..._kops.changes import shrinks
from ..._kops.groups import GroupNames
from ..._kops.output import Step
from ..._kube.objects import name_of
from ..._model.fleet import CloudGroup, Fleet, Instance
from ..._spec.cluster import Cluster
from ..access import Access
from ..orchestration.drains import nodes_or_refusal

# It is the one kind whose instances we can end singly. On Google Cloud, kops leaves a group's size alone.
_DRAINABLE = "AutoscalingGroup"


def shrinking_groups(cluster: Cluster, steps: Iterable[Step], spared: Collection[str]) -> set[str]:
    names = GroupNames(cluster)
    kinds = {names.group_of(step.name) or step.name: step.kind for step in filter(shrinks, steps)}
    remedy = "add a smaller group and remove this one, which drains it, or set cloud_only to go without a drain"
    refuse(
        Problem(f"InstanceGroup[{name}]", f"kops would shrink its {kind} without a drain; {remedy}")
        for name, kind in kinds.items()
        if kind != _DRAINABLE and name not in spared
    )
    return kinds.keys() - spared


def with_sizes_of(listed: dict[str, CloudGroup], cluster: Cluster) -> Cluster:
    """The listed groups keep their present sizes, so that kops can make all other changes first."""
    sizes = {name: {"minSize": each.min_size, "maxSize": each.max_size} for name, each in listed.items()}
    groups = (replace(group, spec=group.spec | sizes.get(group.name, {})) for group in cluster.groups)
    return replace(cluster, groups=tuple(groups))


class RemovedGroups(Fleet):
    """kops lists their instances on any cloud, and ends them with the group. `access` has the spec with the groups."""

    def __init__(self, access: Access, names: Collection[str]) -> None:
        self._access, self._names = access, names

    def groups(self) -> dict[str, CloudGroup]:
        with self._access.kops() as kops:
            machines = [machine for machine in kops.machines() if machine.group in self._names]
        nodes = nodes_or_refusal(self._access.client, self._names) if machines else []
        providers: dict[str | None, str] = {name_of(node): dig(node, "spec.providerID", "") for node in nodes}
        members: dict[str, list[Instance]] = {name: [] for name in self._names}
        for each in machines:
            members[each.group].append(Instance(each.id, each.group, providers.get(each.node, ""), "running"))
        return {name: CloudGroup(name, 0, 0, 0, tuple(instances)) for name, instances in members.items()}

    def api_host(self) -> None:
        return None

    def terminate(self, instance: Instance, replace: bool = True) -> None:
        return
