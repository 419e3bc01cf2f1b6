"""The use case of `kops_leftovers_info`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._model.cloud import Teardown
from ..._plan.observe import Observation
from ..._plan.plan import make_plan
from ..._spec.short_form.given import named_options
from ..._spec.short_form.options import MAY_BE_EMPTY
from ..._spec.short_form.options import OPTIONS as SHORT_FORM
from ..task import Task
from ..workspace import Workspace
from .request import cluster_name, new_manifest


@dataclass(frozen=True, kw_only=True)
class LeftoversTask(Task):
    name: str
    short_form: Json = field(metadata={"options": SHORT_FORM})


def leftovers_info(task: LeftoversTask) -> Json:
    """A deleted cluster has no spec any more, so the short form has to say where it ran."""
    workspace, name = Workspace(task), cluster_name(task.name, None)
    folder, cloud = workspace.folder(name), None
    if named_options(task.short_form, SHORT_FORM, MAY_BE_EMPTY).keys() - {"ssh_public_key"}:
        manifest = new_manifest(workspace, name, task.short_form)
        cloud = manifest.cluster and workspace.cloud(replace(manifest.cluster, groups=manifest.groups))
    if not cloud:
        raise Refused([Problem("zones", "is missing; give the zones in which the cluster ran")])
    deletion = make_plan(Observation(cloud.kinds(Teardown(purge_data=True))), tuple)
    return {
        "name": name,
        "state_store": workspace.state_store,
        "whereabouts": cloud.whereabouts(),
        "resources": [{"kind": change.key.kind, "name": change.key.name} for change in deletion.changes],
        "files": folder.paths(),
    }
