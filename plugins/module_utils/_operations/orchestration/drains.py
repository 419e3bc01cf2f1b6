"""Draining and ending the instances that a group loses, because it shrinks or is removed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from ..._common.concurrency import wait_until
from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused
from ..._kube.budgets import blocking_budgets
from ..._kube.client import Client
from ..._kube.errors import KubeError
from ..._kube.objects import NODES, name_of
from ..._model.fleet import CloudGroup, Fleet, Instance
from ..._model.surplus import surplus
from ..._plan.plan import Plan
from ..._plan.risks import Risk
from ..._roll.retire import retire
from ..._roll.survey import nodes_by_instance
from ..risks.pods import drain_options, unmanaged_pod_risks
from .planner import Planner

_API_PATIENCE = 5
# The autoscaler may add instances while others are drained.
_MOST_ROUNDS = 3


class Drains:
    """`groups` may have too many instances. `deleted` holds the IDs of what the plan deletes."""

    def __init__(self, planner: Planner, fleet: Fleet, groups: Collection[str], deleted: Collection[str] = ()) -> None:
        self._planner, self._fleet, self._deleted = planner, fleet, deleted
        self._task = planner.workspace.task
        self._risks: list[Risk] = []
        self.groups = self._listed(groups)
        self.going = self._surplus(self.groups.values(), ended=())

    @property
    def client(self) -> Client | None:
        return None if self._planner.options.cloud_only else self._planner.access.client

    def _listed(self, names: Collection[str]) -> dict[str, CloudGroup]:
        listed = self._fleet.groups()
        return {name: listed[name] for name in sorted(names) if name in listed}

    def _surplus(self, groups: Iterable[CloudGroup], ended: Collection[Json]) -> list[Instance]:
        going: list[Instance] = []
        for group in groups:
            left = [instance for instance in group.instances if _described(instance) not in ended]
            going += surplus(self._fleet, self._planner.cluster, group.name, left, self._deleted)
        return going

    def assessed_in(self, plan: Plan) -> Plan:
        """Notes the instances for the result, and adds what their pods have to lose."""
        self._planner.drained += map(_described, self.going)
        if not self.going or (client := self.client) is None:
            return plan
        nodes = nodes_or_refusal(client, (instance.group for instance in self.going))
        names = set(map(name_of, nodes_by_instance(nodes, self.going).values()))
        self._risks = unmanaged_pod_risks(client, names)
        return plan.adding(risks=self._risks, warnings=blocking_budgets(client, names) if self._task.check_mode else ())

    def carry_out(self, groups: Collection[str], guard: Callable[[], None]) -> None:
        options, report = drain_options(self._task, self._planner.options, self._risks), self._planner.drained
        ended: list[Json] = []
        for _round in range(_MOST_ROUNDS + 1):
            going = self._surplus(self._listed(groups).values(), ended)
            if not going:
                report[:] = [*(each for each in report if each["group"] not in groups), *ended]
                return
            retire(self.client, self._fleet, going, False, options, guard)
            ended += map(_described, going)
        raise KopsError("Something keeps adding instances to the group. Stop its autoscaler, and run the task again.")


def _described(instance: Instance) -> Json:
    return {"id": instance.id, "group": instance.group}


def nodes_or_refusal(client: Client, groups: Iterable[str]) -> list[Json]:
    """All the cluster's nodes. `groups` are those that would lose some."""
    try:
        return client.with_patience(_API_PATIENCE).items(NODES)
    except KubeError as error:
        cause = f"its nodes must be drained first, but the Kubernetes API does not answer ({error})"
        remedy = "check api_server, or set cloud_only to end them without a drain"
        raise Refused(Problem(f"InstanceGroup[{name}]", f"{cause}; {remedy}") for name in groups) from None


def await_nodes(planner: Planner, groups: Collection[str], have_joined: Callable[[], bool]) -> None:
    """The pods that a drain evicts need somewhere to go."""
    wait_until(have_joined, f"the nodes of {', '.join(sorted(groups))} to be ready", planner.options.drain_timeout)
