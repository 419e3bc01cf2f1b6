"""What changes of secrets, SSH keys and keypairs have in common."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._model.fleet import Instance
from ..._plan.observe import Observation
from ..._plan.plan import Plan, make_plan
from ..._plan.resource import Found, Kind, Resource, Scope
from ..._store.cluster_folder import ClusterFolder
from ..._store.outdated import update_marks
from ..._store.stored import read_cluster
from ..access import Access
from ..identity.subject import Purpose, Subject
from ..risks.nodes import outdated_groups
from ..task import Task
from ..transaction import Proposal, transact
from ..workspace import Workspace

# By group.
Reasons = Mapping[str, Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class KeysTask(Task):
    cluster: str
    state: str


class KeyFiles(Kind):
    """Files that are already read. A wanted one has its `location` and `data` as settings, so no plan shows them."""

    secret = ("content",)

    def __init__(self, name: str, home: ClusterFolder, found: Iterable[Found]) -> None:
        self.name, self._home, self._found = name, home, list(found)

    def plan(self, wanted: Iterable[Resource]) -> Plan:
        return make_plan(Observation([self]), lambda: wanted)

    def observe(self, scope: Scope) -> Iterable[Found]:
        return self._found

    def create(self, resource: Resource) -> Json:
        self._home.write(resource.settings["location"], resource.settings["data"])
        return {}

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        return self.create(resource)

    def delete(self, found: Found) -> None:
        for location in reversed(found.outputs["locations"]):  # or a kill could bring a former copy back into force
            self._home.delete([location])


def change_keys(task: KeysTask, propose: Callable[[Access], Proposal]) -> Json:
    workspace, name = Workspace(task), task.cluster

    def propose_for(folder: ClusterFolder) -> Proposal:
        if cluster := read_cluster(folder):
            subject = Subject(workspace, folder, Purpose.KEYS, cluster, cluster)
            return replace(propose(Access(workspace, folder, cluster)), subject=subject)
        remedy = "check the name and state_store, or store its spec first with kops_cluster and apply: false"
        raise Refused([Problem("cluster", f"no cluster {name} is stored in {workspace.state_store}; {remedy}")])

    result = transact(workspace, name, propose_for)
    result["cluster"] = result.pop("name")
    return result


def proposal(access: Access, plan: Plan, rolls: Reasons, marked: Reasons, **result: object) -> Proposal:
    """`rolls` holds the groups that the plan outdates, and `marked` those whose instances nothing else would tell."""
    if not (plan.changes and access.is_provisioned):
        return Proposal(plan, result)
    plan = plan.adding(risks=outdated_groups(rolls))

    def mark() -> None:
        if marked and access.workspace.cloud(access.cluster):
            listed = instances(access)
            added = {each.id: marked.get(each.group, ()) for each in listed}
            update_marks(access.folder, added.keys(), added)

    def prepare(guard: Callable[[], None]) -> None:
        guard()
        mark()

    # Before the write, so that no kill loses the marks, and after it, for the instances that started meanwhile.
    return Proposal(
        plan, {"needs_roll": {group: list(rolls[group]) for group in sorted(rolls)}, **result}, prepare, mark
    )


def instances(access: Access) -> list[Instance]:
    listed = (instance for group in access.fleet.groups().values() for instance in group.instances)
    return [instance for instance in listed if instance.state != "terminating"]
