"""The use case of `kops_upgrade_info`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._common.log import log
from ..._spec.channel import is_full_version
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..access import Access, open_access
from ..fleet.shared_workspace import SharedWorkspace
from ..orchestration.release import last_release
from ..store_scan import listing
from ..task import Task
from .advice import Question, upgrade_advice


@dataclass(frozen=True, kw_only=True)
class UpgradeTask(Task):
    name: str | None
    channel: str | None
    kubernetes_version: str | None
    cloud_only: bool


def upgrade_info(task: UpgradeTask) -> Json:
    refuse(_option_problems(task))
    workspace = SharedWorkspace(task)
    version = task.kubernetes_version and task.kubernetes_version.removeprefix("v")
    question = Question(channel=task.channel, kubernetes_version=version, cloud_only=task.cloud_only)

    def look(folder: ClusterFolder, cluster: Cluster) -> list[Json]:
        return [_entry(Access(workspace.for_cluster(cluster), folder, cluster), question)]

    # A name that is not stored must fail, since an empty list would read as an upgrade without blockers.
    if task.name is None:
        result = listing(workspace, None, "clusters", look)
    else:
        result = {"clusters": [_entry(open_access(workspace, task.name), question)], "unreadable": []}
    for entry in result["clusters"]:
        for name, cause in entry["unchecked"].items():
            log.warning("%s was not checked for %s: %s", entry["name"], name, cause)
    return result


def _option_problems(task: UpgradeTask) -> Iterator[Problem]:
    if task.kubernetes_version is not None and not is_full_version(task.kubernetes_version.removeprefix("v")):
        yield Problem("kubernetes_version", "is no full version; give one such as 1.34.3")
    if task.api_server and task.name is None:
        yield Problem("api_server", "is the address of one cluster; give its name too")


def _entry(access: Access, question: Question) -> Json:
    cluster = access.cluster
    return {
        "name": cluster.name,
        "cloud": cluster.cloud,
        "kubernetes_version": cluster.get("kubernetesVersion"),
        "kops_version": last_release(access.home) or None,
        **upgrade_advice(access, question),
    }
