"""Removing instance groups. `kops delete instancegroup` drains nothing, so we do that first."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..._common.data import Json, dig
from ..._common.errors import Problem, Refused
from ..._kops.changes import add_steps
from ..._kops.output import Step
from ..._kube.errors import KubeError
from ..._kube.objects import NODES, name_of
from ..._model.fleet import CloudGroup, Fleet, Instance
from ..._plan.plan import Plan
from ..._roll.retire import DrainOptions, retire
from ..access import Access
from ..clusters.scope import skip
from .session import kops_for

_API_PATIENCE = 5


class _EndedByKops(Fleet):
    """Its instances end with their group."""

    def groups(self) -> dict[str, CloudGroup]:
        return {}

    def api_host(self) -> None:
        return None

    def terminate(self, instance: Instance, replace: bool = True) -> None:
        return


class GroupRemoval:
    """`access` holds the spec that still has the groups."""

    def __init__(self, access: Access, names: Collection[str]) -> None:
        self._access, self._names, self._params = access, sorted(names), access.workspace.task.params
        self.drained: list[Json] = []

    def add_to(self, plan: Plan, replacements_wait: bool) -> None:
        if replacements_wait:
            skip(plan, [change for change in plan.changes if change.group in self._names])
            self._names = []
        add_steps(plan, [Step("delete", "InstanceGroup", name) for name in self._names], self._access.cluster)
        self._find_nodes()

    def _find_nodes(self) -> list[Instance]:
        # Karpenter drains its own nodes, and a bastion is none.
        groups = (self._access.cluster.groups_by_name[name] for name in self._names)
        names = [group.name for group in groups if not (group.is_bastion or group.is_karpenter)]
        if self._params["cloud_only"] or not (names and self._access.is_provisioned):
            return []
        with kops_for(self._access) as kops:
            machines = [machine for machine in kops.machines() if machine.group in names]
        try:
            nodes = self._access.client.with_patience(_API_PATIENCE).items(NODES) if machines else []
        except KubeError as error:
            cause = f"its nodes must be drained first, but the Kubernetes API does not answer ({error})"
            remedy = "check api_server, or set cloud_only to end them without a drain"
            raise Refused(Problem(f"InstanceGroup[{name}]", f"{cause}; {remedy}") for name in names) from None
        providers = {name_of(node): dig(node, "spec.providerID", "") for node in nodes}
        self.drained[:] = [{"id": machine.id, "group": machine.group} for machine in machines]
        return [
            Instance(each.id, each.group, providers[each.node], "running")
            for each in machines
            if each.node in providers
        ]

    def carry_out(self, guard: Callable[[], None]) -> None:
        if instances := self._find_nodes():
            options = DrainOptions(self._params["drain_timeout"], self._params["settle_timeout"])
            retire(self._access.client, _EndedByKops(), instances, False, options, guard)
        with kops_for(self._access) as kops:
            for name in self._names:
                kops.program.act(guard, "delete instancegroup", "--", name)
