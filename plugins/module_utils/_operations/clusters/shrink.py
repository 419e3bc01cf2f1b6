"""Draining the nodes that a plan would end, as steps of that plan.

A drain follows the changes that add capacity, and precedes its own group's resizing and all deletes. So if it fails,
the group is still there, and the next run finds the same work.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from ..._common.concurrency import wait_until
from ..._common.data import Json
from ..._common.errors import KopsError
from ..._kube.budgets import blocking_budgets
from ..._kube.client import Client
from ..._kube.objects import is_ready, name_of
from ..._model.fleet import Instance
from ..._model.surplus import surplus
from ..._plan.diff import differences
from ..._plan.plan import Change, Plan
from ..._plan.resource import Found, Kind, Resource, Scope
from ..._plan.risks import Risk
from ..._roll.retire import retire
from ..._roll.survey import Surveyor, nodes_by_instance
from ..._spec.cluster import Group
from ..access import Access
from ..risks.pods import drain_options, unmanaged_pod_risks
from .draining import nodes_or_refusal
from .scope import group_of, is_cloud_resource, resizes, skip

# The autoscaler may add instances while others are drained.
_MOST_ROUNDS = 3


class Drains(Kind):
    """`access` holds the wanted spec. A drain is never found: it is wanted for as long as a group has too many."""

    name = "drain"

    def __init__(self, access: Access, plan: Plan) -> None:
        self._access = access
        deletes = (change.found for change in plan.changes if change.action == "delete" and change.found)
        self._deleted = {str(found.outputs.get("id")) for found in deletes}
        self._params = access.workspace.task.params
        # The lease's check, once there is one.
        self.guard: Callable[[], None] = lambda: None
        # The instances that the plan will end, and then those that it has ended.
        self.report: list[Json] = []
        self._risks: list[Risk] = []

    def observe(self, scope: Scope) -> Iterable[Found]:
        return ()

    def delete(self, found: Found) -> None:
        raise NotImplementedError("a drain is never found")

    @property
    def _client(self) -> Client | None:
        return None if self._params["cloud_only"] else self._access.client

    def _surplus(self, names: Collection[str]) -> dict[str, list[Instance]]:
        listed = self._access.fleet.groups()
        found = {
            name: surplus(self._access.cluster, name, listed[name].instances, self._deleted)
            for name in names
            if name in listed
        }
        return {name: instances for name, instances in found.items() if instances}

    def add_to(self, plan: Plan, shrinking: Collection[str], replacements_wait: bool) -> None:
        """If the groups that may replace them are held back, the groups that would lose nodes wait too."""
        going = self._surplus(shrinking)
        if replacements_wait:
            skip(plan, [change for change in plan.changes if group_of(change) in going and not self._stores(change)])
        elif going:
            instances = [instance for name in sorted(going) for instance in going[name]]
            self.report += map(_described, instances)
            self._look_inside(plan, instances)
            self._order(plan, going)

    @staticmethod
    def _stores(change: Change) -> bool:
        return change.action != "delete" and not is_cloud_resource(change)

    def _look_inside(self, plan: Plan, instances: list[Instance]) -> None:
        if (client := self._client) is None:
            return
        nodes = nodes_by_instance(nodes_or_refusal(client, (instance.group for instance in instances)), instances)
        names = set(map(name_of, nodes.values()))
        self._risks = unmanaged_pod_risks(client, names)
        plan.risks.extend(self._risks)
        if self._access.workspace.task.check_mode:
            plan.warnings.extend(blocking_budgets(client, names))

    def _order(self, plan: Plan, going: Collection[str]) -> None:
        groups = self._access.cluster.groups_by_name
        workers = {name for name, group in groups.items() if group.role == "Node"}
        growth = [change for change in plan.changes if change.group in workers and _may_grow(change, going)]
        plan.kinds = {**plan.kinds, self.name: self}
        earlier: list[Change] = []
        # A cloud may make workers wait for the control plane's resources, so its drains cannot wait for theirs.
        for name in sorted(going, key=lambda name: (not _serves_api(groups.get(name)), name)):
            first = [] if _serves_api(groups.get(name)) else growth
            reason = "the group shrinks" if name in groups else "the group is removed"
            fields = {"reason": reason, "evictsPods": not self._params["cloud_only"]}
            drain = Resource(self.name, name, fields, {"awaits": {change.group for change in first}}, group=name)
            plan.needs[drain.key] = {change.key for change in [*first, *earlier[-1:]]}
            for change in plan.changes:
                if change.group == name and change.action == "update" and resizes(change):
                    plan.needs[change.key].add(drain.key)
            earlier.append(Change("create", drain.key, drain, None, tuple(differences({}, fields))))
        plan.changes[:0] = earlier

    def create(self, resource: Resource) -> Json:
        name, options = resource.name, drain_options(self._params, self._risks)
        if self._client and resource.settings["awaits"]:
            self._await_nodes(resource.settings["awaits"])
        ended: dict[str, Json] = {}
        for _round in range(_MOST_ROUNDS + 1):
            listed = self._access.fleet.groups().get(name)
            staying = [each for each in listed.instances if each.id not in ended] if listed else []
            if not (going := surplus(self._access.cluster, name, staying, self._deleted)):
                self.report[:] = [*(each for each in self.report if each["group"] != name), *ended.values()]
                return {}
            retire(self._client, self._access.fleet, going, False, options, self.guard)
            ended |= {instance.id: _described(instance) for instance in going}
        raise KopsError("Something keeps adding instances to the group. Stop its autoscaler, and run the task again.")

    def _await_nodes(self, names: Collection[str]) -> None:
        """So that the evicted pods have somewhere to go."""
        surveyor = Surveyor(self._access.fleet, self._client)

        def have_joined() -> bool:
            survey = surveyor.look(health=False)
            ready = {key for key, node in survey.node_of.items() if is_ready(node)}
            groups = [survey.groups.get(name) for name in names]
            return all(
                group and sum(each.id in ready for each in group.instances) >= group.target_size for group in groups
            )

        wait_until(have_joined, f"the nodes of {', '.join(sorted(names))} to be ready", self._params["drain_timeout"])


def _described(instance: Instance) -> Json:
    return {"id": instance.id, "group": instance.group}


def _serves_api(group: Group | None) -> bool:
    return group is not None and group.has_api_server


def _may_grow(change: Change, going: Collection[str]) -> bool:
    """A group that loses nodes can gain others too, by moving to another zone."""
    is_new = change.action == "create" and change.resource is not None and not change.resource.rolls
    return is_cloud_resource(change) and (is_new or (resizes(change) and change.group not in going))
