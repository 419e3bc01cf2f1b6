"""Removing instance groups. `kops delete instancegroup` drains nothing, so we do that first."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..._common.data import Json, dig
from ..._kops.changes import add_steps
from ..._kops.output import Step
from ..._kube.objects import name_of
from ..._model.fleet import CloudGroup, Fleet, Instance
from ..._plan.plan import Plan
from ..._plan.risks import Risk
from ..._roll.retire import retire
from ..access import Access
from ..clusters.draining import needs_drain, nodes_or_refusal
from ..clusters.scope import skip
from ..risks.pods import drain_options, unmanaged_pod_risks
from .session import kops_for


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
        self._risks: list[Risk] = []

    def add_to(self, plan: Plan, replacements_wait: bool) -> None:
        if replacements_wait:
            skip(plan, [change for change in plan.changes if change.group in self._names])
            self._names = []
        add_steps(plan, [Step("delete", "InstanceGroup", name) for name in self._names], self._access.cluster)
        if nodes := self._find_nodes():
            self._risks = unmanaged_pod_risks(self._access.client, nodes.keys())
            plan.risks.extend(self._risks)

    def _find_nodes(self) -> dict[str, Instance]:
        """The groups' instances, by the names of their nodes."""
        names = [name for name in self._names if needs_drain(self._access.cluster.groups_by_name[name])]
        if self._params["cloud_only"] or not (names and self._access.is_provisioned):
            return {}
        with kops_for(self._access) as kops:
            machines = [machine for machine in kops.machines() if machine.group in names]
        nodes = nodes_or_refusal(self._access.client, names) if machines else []
        providers = {name_of(node): dig(node, "spec.providerID", "") for node in nodes}
        self.drained[:] = [{"id": machine.id, "group": machine.group} for machine in machines]
        return {
            each.node: Instance(each.id, each.group, providers[each.node], "running")
            for each in machines
            if each.node in providers
        }

    def carry_out(self, guard: Callable[[], None]) -> None:
        if instances := self._find_nodes():
            options = drain_options(self._params, self._risks)
            retire(self._access.client, _EndedByKops(), list(instances.values()), False, options, guard)
        with kops_for(self._access) as kops:
            for name in self._names:
                kops.program.act(guard, "delete instancegroup", "--", name)
