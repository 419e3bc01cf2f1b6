"""A folder's backups, and the use case of `kops_etcd_backup_info`."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._store.cluster_folder import ClusterFolder
from ..._store.etcd_backups import Backup, backup_stores, etcd_versions, list_backups, newest_first
from ..._store.stored import home_of, read_config
from ..task import Task
from ..workspace import Workspace

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
# Newest first, by etcd cluster.
Backups = dict[str, list[Backup]]


@dataclass(frozen=True, kw_only=True)
class BackupInfoTask(Task):
    name: str
    etcd_cluster: str | None


def shown_time(moment: datetime) -> str:
    """`moment` is in UTC."""
    return moment.strftime(TIME_FORMAT)


def backups_in(folder: ClusterFolder) -> Backups:
    """The folder is a cluster's, or what is left of one."""
    cluster = read_config(folder)
    home = home_of(folder, cluster) if cluster else folder
    stores = backup_stores(home, cluster)
    return dict(zip(stores, parallel(lambda etcd: list_backups(home, etcd, stores[etcd]), stores), strict=True))


def described(backup: Backup, etcd_version: str | None) -> Json:
    return {
        "etcd_cluster": backup.etcd,
        "name": backup.name,
        "time": shown_time(backup.time),
        "size": backup.data.size,
        "etcd_version": etcd_version,
    }


def etcd_backup_info(task: BackupInfoTask) -> Json:
    workspace = Workspace(task)
    folder = workspace.folder(task.name)
    if not (found := backups_in(folder)):
        cause = f"{workspace.state_store} holds neither a cluster {task.name} nor backups of one"
        raise Refused([Problem("name", f"{cause}; check the name and state_store")])
    if task.etcd_cluster and task.etcd_cluster not in found:
        raise Refused([Problem("etcd_cluster", f"there is no {task.etcd_cluster!r}; use {' or '.join(found)}")])
    backups = newest_first(each for etcd in found if (task.etcd_cluster or etcd) == etcd for each in found[etcd])
    versions = etcd_versions(folder, backups)
    return {"name": task.name, "backups": [described(backup, versions[backup.url]) for backup in backups]}
