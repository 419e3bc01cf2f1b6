"""Drains as steps of a plan.

A drain follows the changes that add capacity, and precedes its own group's resizing and all deletes. So if it fails,
the group is still there, and the next run finds the same work.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ..._common.data import Json
from ..._kube.objects import is_ready
from ..._plan.diff import differences
from ..._plan.plan import Change, Plan
from ..._plan.resource import Action, Resource
from ..._plan.values import Key
from ..._roll.survey import Surveyor
from ..changes import group_of, is_cloud_resource
from ..orchestration.drains import Drains, await_nodes
from ..orchestration.planner import Planner


class DrainSteps(Action):
    name = "drain"

    def __init__(self, planner: Planner, plan: Plan, groups: Collection[str]) -> None:
        self._planner = planner
        deletes = (change.found for change in plan.changes if change.action == "delete" and change.found)
        self._drains = Drains(planner, planner.access.fleet, groups, {str(each.outputs.get("id")) for each in deletes})
        self._losing = {instance.group for instance in self._drains.going}
        # It becomes the lease's check, once there is a lease.
        self.guard: Callable[[], None] = lambda: None

    def postponed_in(self, plan: Plan) -> Plan:
        """While the groups that may replace them are held back, those that would lose nodes only get their files."""
        own = (change for change in plan.changes if group_of(change) in self._losing)
        return plan.skipping([change for change in own if change.action == "delete" or is_cloud_resource(change)])

    def added_to(self, plan: Plan) -> Plan:
        servers, needs = self._planner.api_server_groups(), dict(plan.needs)
        growth = [change for change in plan.changes if self._adds_workers(plan, change)]
        steps: list[Change] = []
        # A cloud may make workers wait for the control plane's resources, so its drains cannot wait for theirs.
        for group in sorted(self._losing, key=lambda name: (name not in servers, name)):
            awaited = [] if group in servers else growth
            step = self._step(group, awaited)
            needs[step.key] = {change.key for change in [*awaited, *steps[-1:]]}
            for change in plan.changes:
                if change.group == group and plan.resizes(change):
                    needs[change.key] = {*needs[change.key], step.key}
            steps.append(step)
        ordered = replace(plan, kinds={**plan.kinds, self.name: self}, changes=(*steps, *plan.changes), needs=needs)
        return self._drains.assessed_in(ordered)

    def _adds_workers(self, plan: Plan, change: Change) -> bool:
        """A group that loses nodes can gain others too, by moving to another zone."""
        group = self._planner.cluster.groups_by_name.get(change.group or "")
        if group is None or group.role != "Node" or not is_cloud_resource(change):
            return False
        is_new = change.action == "create" and change.resource is not None and not change.resource.rolls
        return is_new or (plan.resizes(change) and group.name not in self._losing)

    def _step(self, group: str, awaited: list[Change]) -> Change:
        reason = "the group shrinks" if group in self._planner.cluster.groups_by_name else "the group is removed"
        fields = {"reason": reason, "evictsPods": not self._planner.options.cloud_only}
        drain = Resource(self.name, group, fields, {"awaits": {change.group for change in awaited}}, group=group)
        return Change("create", Key(self.name, group), drain, None, tuple(differences({}, fields)))

    def create(self, resource: Resource) -> Json:
        if self._drains.client and resource.settings["awaits"]:
            self._await_nodes(resource.settings["awaits"])
        self._drains.carry_out([resource.name], self.guard)
        return {}

    def _await_nodes(self, names: Collection[str]) -> None:
        surveyor = Surveyor(self._planner.access.fleet, self._drains.client)

        def have_joined() -> bool:
            survey = surveyor.look(health=False)
            ready = {key for key, node in survey.node_of.items() if is_ready(node)}
            groups = [survey.groups.get(name) for name in names]
            return all(
                group and sum(each.id in ready for each in group.instances) >= group.target_size for group in groups
            )

        await_nodes(self._planner, names, have_joined)
