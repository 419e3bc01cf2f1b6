"""The use case of `kops_cluster`."""

from __future__ import annotations

from ..._common.data import Json
from ..._store.cluster_folder import ClusterFolder
from ..engine import planner_for
from ..history.revision import at_revision
from ..orchestration.converge import propose_converge
from ..orchestration.planner import Planner
from ..orchestration.spec_update import Intent
from ..transaction import Proposal, transact
from ..workspace import Workspace
from .delete import propose_delete
from .request import ClusterTask, cluster_request, cluster_to_delete, refuse_deleting_some_zones, refuse_stray_output


def manage_cluster(task: ClusterTask) -> Json:
    workspace = Workspace(task)
    if task.state == "absent":
        name = cluster_to_delete(task)

        def deletion(folder: ClusterFolder) -> Proposal:
            refuse_deleting_some_zones(task, folder)
            return propose_delete(workspace, task, folder)

        return transact(workspace, name, deletion)
    refuse_stray_output(task.applying)
    request = cluster_request(workspace, task)
    intent = Intent(
        task.applying,
        request.manifest,
        removes=lambda group: task.purge_instance_groups,
        deletion_protection=task.deletion_protection,
        warns_if_waiting=task.warn_if_waiting,
    )
    planners: list[Planner] = []

    def convergence(folder: ClusterFolder) -> Proposal:
        wanted = intent if task.revision is None else at_revision(intent, folder, request.name, task.revision)
        planners.append(planner_for(workspace, folder, wanted))
        return propose_converge(planners[-1])

    result = transact(workspace, request.name, convergence, covers_roll=True)
    is_idle = not (result["changed"] or result["waiting_groups"] or task.applying.writes_terraform)
    if task.look_if_unchanged and is_idle and (status := planners[-1].settled_status()):
        result["settled_status"] = status
    return result
