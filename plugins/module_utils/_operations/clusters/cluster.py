"""The use case of `kops_cluster`."""

from __future__ import annotations

from ..._common.data import Json
from ..._store.cluster_folder import ClusterFolder
from ..task import Task
from ..transaction import Proposal, transact
from ..workspace import Workspace
from .converge import Intent, propose_converge
from .delete import propose_delete
from .request import cluster_request, cluster_to_delete, refuse_deleting_some_zones


def manage_cluster(task: Task) -> Json:
    workspace, params = Workspace(task), task.params
    if params["state"] == "absent":
        name = cluster_to_delete(params)

        def deletion(folder: ClusterFolder) -> Proposal:
            refuse_deleting_some_zones(params, folder)
            return propose_delete(workspace, folder)

        return transact(workspace, name, deletion)
    request = cluster_request(workspace)
    intent = Intent(
        request.manifest,
        removes=lambda group: bool(params["purge_instance_groups"]),
        deletion_protection=params["deletion_protection"],
    )
    return transact(
        workspace, request.name, lambda folder: propose_converge(workspace, folder, intent), covers_roll=True
    )
