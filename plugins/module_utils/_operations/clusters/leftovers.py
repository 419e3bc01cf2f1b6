"""The use case of `kops_leftovers_info`."""

from __future__ import annotations

from dataclasses import replace

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._model.cloud import Teardown
from ..._plan.observe import Observation
from ..._plan.plan import make_plan
from ..task import Task
from ..workspace import Workspace
from .request import cluster_request

_ONLY_THE_SHORT_FORM = {"spec": None, "instance_groups": None}


def leftovers_info(task: Task) -> Json:
    """A deleted cluster has no spec any more, so the short form has to say where it ran."""
    workspace = Workspace(replace(task, params=task.params | _ONLY_THE_SHORT_FORM))
    request = cluster_request(workspace)
    folder = workspace.folder(request.name)
    manifest = request.manifest(None)
    cloud = manifest.cluster and workspace.cloud(replace(manifest.cluster, groups=manifest.groups))
    if not cloud:
        raise Refused([Problem("zones", "is missing; give the zones in which the cluster ran")])
    deletion = make_plan(Observation(cloud.kinds(Teardown(purge_data=True))), tuple)
    return {
        "name": request.name,
        "state_store": workspace.state_store,
        "whereabouts": cloud.whereabouts(),
        "resources": [{"kind": change.key.kind, "name": change.key.name} for change in deletion.changes],
        "files": folder.paths(),
    }
