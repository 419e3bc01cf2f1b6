"""The use case of `kops_manifest_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._common.log import log
from ..._kube.discovery import Discovery, group_of
from ..._kube.documents import API_VERSION, PATH_SEGMENT
from ..._kube.objects import name_of, without_managers
from ..._kube.readiness import why_not_ready
from ..._plan.redact import shown
from .login import LoginTask, log_in

_PATTERNS = {"api_version": API_VERSION, "name": PATH_SEGMENT, "namespace": PATH_SEGMENT}


@dataclass(frozen=True, kw_only=True)
class FindTask(LoginTask):
    kind: str
    api_version: str
    name: str | None
    namespace: str | None
    label_selectors: list[str] | None
    field_selectors: list[str] | None
    show_secrets: bool


def find_objects(task: FindTask) -> Json:
    refuse(
        Problem(name, f"{getattr(task, name)!r} is not valid; correct it or leave it out")
        for name, pattern in _PATTERNS.items()
        if getattr(task, name) is not None and not pattern.fullmatch(getattr(task, name))
    )
    items = _found(task)
    reasons = [(item, why_not_ready(item)) for item in items]
    return {
        "resources": [item if task.show_secrets else shown(item) for item in items],
        "not_ready": [{"kind": item["kind"], "name": name_of(item), "reason": why} for item, why in reasons if why],
    }


def _found(task: FindTask) -> list[Json]:
    client, default_namespace = log_in(task)
    discovery, version, kind = Discovery(client), task.api_version, task.kind
    resource = discovery.find(version, kind)
    if resource is None:
        missing = f"the server has no kind {kind} in {version}"
        if "." not in group_of(version) or discovery.find_in_group(group_of(version), kind):
            raise Refused([Problem("kind", f"{missing}; correct kind or api_version, such as Deployment in apps/v1")])
        log.warning("Nothing was found, because %s.", missing)
        return []
    if task.name:
        item = client.get(resource.path(task.namespace or default_namespace, task.name))
        return [without_managers(item)] if item else []
    labels, fields = ",".join(task.label_selectors or ()), ",".join(task.field_selectors or ())
    return resource.items(client, task.namespace, labels, fields)
