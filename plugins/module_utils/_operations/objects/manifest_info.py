"""The use case of `kops_manifest_info`."""

from __future__ import annotations

from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._common.log import log
from ..._kube.discovery import Discovery, group_of
from ..._kube.documents import API_VERSION, PATH_SEGMENT
from ..._kube.objects import name_of, without_managers
from ..._kube.readiness import why_not_ready
from ..._plan.redact import shown
from ..task import Task
from .login import log_in

_PATTERNS = {"api_version": API_VERSION, "name": PATH_SEGMENT, "namespace": PATH_SEGMENT}


def find_objects(task: Task) -> Json:
    params = task.params
    refuse(
        Problem(name, f"{params[name]!r} is not valid; correct it or leave it out")
        for name, pattern in _PATTERNS.items()
        if params[name] is not None and not pattern.fullmatch(params[name])
    )
    items = _found(task)
    reasons = [(item, why_not_ready(item)) for item in items]
    return {
        "resources": [item if params["show_secrets"] else shown(item) for item in items],
        "not_ready": [{"kind": item["kind"], "name": name_of(item), "reason": why} for item, why in reasons if why],
    }


def _found(task: Task) -> list[Json]:
    params = task.params
    client, default_namespace = log_in(task)
    discovery, version, kind = Discovery(client), params["api_version"], params["kind"]
    resource = discovery.find(version, kind)
    if resource is None:
        missing = f"the server has no kind {kind} in {version}"
        if "." not in group_of(version) or discovery.find_in_group(group_of(version), kind):
            raise Refused([Problem("kind", f"{missing}; correct kind or api_version, such as Deployment in apps/v1")])
        log.warning("Nothing was found, because %s.", missing)
        return []
    if params["name"]:
        item = client.get(resource.path(params["namespace"] or default_namespace, params["name"]))
        return [without_managers(item)] if item else []
    labels, fields = (",".join(params[name] or ()) for name in ("label_selectors", "field_selectors"))
    return resource.items(client, params["namespace"], labels, fields)
