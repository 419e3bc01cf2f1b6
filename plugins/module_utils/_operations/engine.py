"""Who does a task's cloud work: the built-in engine, or the user's kops.

Each part is imported when it is asked for, so that no task loads the other engine or a part that it does not use.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from .._common.data import Json
from .._store.cluster_folder import ClusterFolder
from .._store.ownership import is_owned_by_terraform
from .access import Access
from .task import Applying, Task
from .workspace import Workspace

if TYPE_CHECKING:
    from .orchestration.deletion import CloudDeletion
    from .orchestration.planner import Planner
    from .orchestration.roll import PlannedRoll
    from .orchestration.spec_update import Intent

# It gives the status as soon as the cluster is healthy, or else after that many seconds.
HealthWatch = Callable[[Access, float], Json]


class Engine(Protocol):
    @property
    def planner(self) -> type[Planner]: ...

    @property
    def terraform_planner(self) -> type[Planner]: ...

    @property
    def cloud_deletion(self) -> CloudDeletion: ...

    @property
    def planned_roll(self) -> type[PlannedRoll]: ...

    @property
    def watch_health(self) -> HealthWatch: ...


def engine_of(task: Task) -> Engine:
    return _Kops() if task.uses_kops else _Builtin()


def planner_for(workspace: Workspace, folder: ClusterFolder, intent: Intent) -> Planner:
    engine = engine_of(workspace.task)
    planner = engine.terraform_planner if intent.options.writes_terraform else engine.planner
    return planner(workspace, folder, intent)


def planner_to_look(workspace: Workspace, folder: ClusterFolder, options: Applying) -> Planner:
    """It tells what the cluster lacks of its stored spec, by the rules of whoever applies it."""
    from .orchestration.spec_update import Intent

    target = "terraform" if is_owned_by_terraform(folder) else None
    return planner_for(workspace, folder, Intent(replace(options, target=target)))


class _Builtin:
    @property
    def planner(self) -> type[Planner]:
        from .builtin.planner import BuiltinPlanner

        return BuiltinPlanner

    @property
    def terraform_planner(self) -> type[Planner]:
        from .terraform.planner import TerraformPlanner

        return TerraformPlanner

    @property
    def cloud_deletion(self) -> CloudDeletion:
        from .builtin.delete import cloud_deletion

        return cloud_deletion

    @property
    def planned_roll(self) -> type[PlannedRoll]:
        from .builtin.roll import BuiltinRoll

        return BuiltinRoll

    @property
    def watch_health(self) -> HealthWatch:
        from .builtin.status import watch_health

        return watch_health


class _Kops:
    @property
    def planner(self) -> type[Planner]:
        from .by_kops.planner import KopsPlanner

        return KopsPlanner

    @property
    def terraform_planner(self) -> type[Planner]:
        from .by_kops.terraform import KopsTerraformPlanner

        return KopsTerraformPlanner

    @property
    def cloud_deletion(self) -> CloudDeletion:
        from .by_kops.delete import cloud_deletion

        return cloud_deletion

    @property
    def planned_roll(self) -> type[PlannedRoll]:
        from .by_kops.roll import KopsRoll

        return KopsRoll

    @property
    def watch_health(self) -> HealthWatch:
        from .by_kops.status import watch_health

        return watch_health
