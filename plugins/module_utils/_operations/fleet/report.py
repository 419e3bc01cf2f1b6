"""The use case of `kops_fleet_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import KopsError, Problem, refuse
from ..._common.log import log
from ..._kube.connection import checked_url
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..access import Access
from ..store_scan import WORTH_A_PROCESS, scan_store
from ..task import Task
from .checks import CHECKS, applied_by, now, timestamp
from .findings import LEVELS, judged
from .shared_workspace import SharedWorkspace

# Each plan takes about a fifth of a second of CPU time.
_PLANS_WORTH_A_PROCESS = 5


@dataclass(frozen=True, kw_only=True)
class FleetTask(Task):
    clusters: list[str] | None
    checks: list[str]
    api_servers: Json
    expiry_days: int
    max_backup_age: int
    parallel: int


def fleet_info(task: FleetTask) -> Json:
    amounts = {"parallel": task.parallel, "max_backup_age": task.max_backup_age}
    refuse(Problem(name, "is too small; give 1 or more") for name, amount in amounts.items() if amount < 1)
    servers = {name: checked_url(str(url), f"api_servers[{name}]") for name, url in task.api_servers.items()}
    shared = SharedWorkspace(task)

    def look(folder: ClusterFolder, cluster: Cluster) -> Json:
        workspace = shared.for_cluster(cluster, api_server=servers.get(cluster.name))
        facts = _facts(Access(workspace, folder, cluster), task.checks)
        entry = judged(facts, task.expiry_days, task.max_backup_age)
        log.info("%s: %s", cluster.name, entry["status"])
        return entry

    worth_a_process = _PLANS_WORTH_A_PROCESS if "drift" in task.checks else WORTH_A_PROCESS
    scan = scan_store(shared, look, task.clusters, task.parallel, worth_a_process=worth_a_process)
    absent = (name for name in task.clusters or () if name not in scan.found)
    errors = dict.fromkeys(absent, f"No such cluster is stored in {shared.state_store}.") | scan.errors
    for name, message in errors.items():
        log.warning("%s cannot be read: %s", name, message)
    statuses = [entry["status"] for entry in scan.found.values()]
    return {
        "state_store": shared.state_store,
        "checked_at": timestamp(now()),
        "summary": {level: statuses.count(level) for level in LEVELS} | {"unreadable": len(errors)},
        "clusters": list(scan.found.values()),
        "unreadable": [
            {"name": name, "state_store": shared.state_store, "message": message}
            for name, message in sorted(errors.items())
        ],
    }


def _facts(access: Access, checks: list[str]) -> Json:
    """A check that fails hides no other."""
    cluster, errors = access.cluster, {}
    entry: Json = {
        "name": cluster.name,
        "state_store": access.workspace.state_store,
        "cloud": cluster.cloud,
        "applied": access.is_provisioned,
        "kubernetes_version": cluster.get("kubernetesVersion"),
        "kops_version": applied_by(access),
        **dict.fromkeys(CHECKS),
    }

    def run(check: str) -> None:
        try:
            entry[check] = CHECKS[check](access)
        except (KopsError, OSError) as error:
            errors[check] = str(error)

    parallel(run, set(checks) if access.is_provisioned else ())
    return entry | {"errors": dict(sorted(errors.items()))}
