"""An engine's part in converging a cluster. `converge.py` calls its methods in the order in which they stand here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from ..._common.data import Json
from ..._plan.plan import Plan
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.progress import is_applied
from ..._store.stored import home_of
from ..._store.superseded import former_specs
from ..access import Access
from ..identity.subject import Purpose, Subject
from ..workspace import Workspace
from .spec_update import Intent, SpecUpdate
from .upgrade import AppliedVersions, Hold, Version


class Planner(ABC):
    """Making one settles the spec, and refuses it if it is bad. Only `carry_out` writes."""

    # The spec that the cluster gets. A subclass sets it when it is made.
    cluster: Cluster
    # Whether it finds what only a former spec names. If not, those specs stay on record for the other engine.
    reads_former_specs = False

    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        self.workspace, self.folder, self.options = workspace, folder, intent.options
        self.update = SpecUpdate(folder, intent)
        self.stored = self.update.stored
        self.home = home_of(folder, self.stored) if self.stored else folder
        # It is None for a cluster that has never been applied.
        self.applied = AppliedVersions(self.home, self.stored) if self.stored and is_applied(self.home) else None
        # It lists the instances that the plan will end, and afterwards those that it has ended.
        self.drained: list[Json] = []
        # It joins the task's result.
        self.result: Json = {"in_place": {}, "spared_instances": []}
        # Whether `carry_out` has files of ours to remove, even if the plan has no changes.
        self.tidies = False

    @cached_property
    def access(self) -> Access:
        return Access(self.workspace, self.folder, self.cluster)

    @cached_property
    def subject(self) -> Subject:
        purpose = Purpose.APPLY if self.options.apply else Purpose.STORE
        return Subject(self.workspace, self.folder, purpose, self.cluster, self.stored)

    def earlier_specs(self) -> list[Cluster]:
        """The cloud may still hold something of each. The oldest comes first."""
        return [*former_specs(self.folder), *filter(None, [self.stored])]

    def api_server_groups(self) -> list[str]:
        return [group.name for group in self.cluster.groups if group.has_api_server]

    def groups_without_drain(self) -> set[str]:
        """Karpenter drains its own nodes, and a bastion is no node."""
        groups = self.stored.groups if self.stored else ()
        return {group.name for group in groups if group.is_bastion or group.is_karpenter}

    @abstractmethod
    def laggards(self, target: Version) -> Iterator[str]:
        """Says in what ways the control plane's instances do not run this version yet."""

    def feasible(self, hold: Hold) -> Hold:
        """Returns the nearest hold that the engine can keep."""
        return hold

    @abstractmethod
    def plan(self, hold: Hold) -> Plan:
        """Plans the whole cluster, except for the drains and for what the hold keeps back."""

    def laggards_after(self, plan: Plan) -> Iterator[str]:
        """Says in what ways the control plane lags that only the plan reveals."""
        return iter(())

    def check_part(self, narrowed: Plan) -> None:  # noqa: B027
        """Refuses the plan if the engine cannot leave out what it skips."""

    @abstractmethod
    def with_drains(self, plan: Plan, hold: Hold) -> Plan:
        """Finds the groups that lose instances, and hands those to `Drains`."""

    def finished(self, plan: Plan, hold: Hold) -> Plan:
        """The plan has its risks by now. Terraform's output takes the place of the cloud's changes here."""
        return plan

    @abstractmethod
    def instance_counts(self) -> Mapping[str, int]:
        """By group, how many instances go or are outdated, if known. It is asked only if the plan outdates some."""

    @abstractmethod
    def carry_out(self, plan: Plan, guard: Callable[[], None]) -> None:
        """It runs under the lease, and calls `guard` before each write."""

    def settled_status(self) -> Json | None:
        """The status of a healthy cluster that needs no roll, if what the plan has read helps to tell."""
        return None
