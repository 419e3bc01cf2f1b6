"""Reading all the clusters of a state store side by side, so that a broken one hides no other."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .._common.concurrency import WORKERS, parallel
from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import log
from .._common.processes import in_processes, usable_processes
from .._common.shared_lists import SharedLists
from .._spec.cluster import Cluster
from .._store.cluster_folder import ClusterFolder
from .._store.stored import read_cluster
from .task import Task
from .workspace import Workspace, is_cluster_name

T = TypeVar("T")
Reader = Callable[[ClusterFolder], Cluster | None]  # pylint: disable=unsupported-binary-operation

# What a stored file of the wrong shape makes its readers raise.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
# Clusters. Reading them takes more CPU time than it waits.
WORTH_A_PROCESS = 25
# Clusters. A shared list also holds those of the account that were not asked for.
_WORTH_SHARING = 4


@dataclass(frozen=True, kw_only=True)
class InfoTask(Task):
    """The options of the modules that list what is stored."""

    cluster: str | None = None
    name: str | None = None
    reveal: bool = False
    completed: bool = False


@dataclass
class StoreScan(Generic[T]):
    # Both by the cluster's name, in order.
    found: dict[str, T] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def scan_store(
    workspace: Workspace,
    look: Callable[[ClusterFolder, Cluster], T],
    names: Collection[str] | None = None,
    workers: int = WORKERS,
    read: Reader = read_cluster,
    worth_a_process: int = WORTH_A_PROCESS,
) -> StoreScan[T]:
    """What `look` says of each stored cluster, or of the named ones. A folder without a spec is no cluster."""
    scan: StoreScan[T] = StoreScan()

    def visit(name: str) -> None:
        folder = workspace.folder(name)
        try:
            if cluster := read(folder):
                scan.found[name] = look(folder, cluster)
        except (KopsError, OSError) as error:
            scan.errors[name] = str(error)
        except _MALFORMED as error:
            scan.errors[name] = f"A file in {folder.base} is malformed ({type(error).__name__}). Restore it."

    if names is None:
        store = workspace.state_store
        names = list(filter(is_cluster_name, workspace.stores.of(store).folders(store)))
    listed = list(names)
    processes = max(1, min(usable_processes(), workers, len(listed) // worth_a_process))

    def visit_share(number: int) -> StoreScan[T]:
        if number:
            workspace.connect()
        share = listed[number::processes]
        workspace.shared_lists = SharedLists(len(share)) if len(share) >= _WORTH_SHARING else None
        parallel(visit, share, workers // processes)
        return scan

    for share in in_processes(visit_share, processes)[1:]:
        scan.found |= share.found
        scan.errors |= share.errors
    return StoreScan(dict(sorted(scan.found.items())), dict(sorted(scan.errors.items())))


def listing(
    workspace: Workspace,
    name: str | None,
    key: str,
    look: Callable[[ClusterFolder, Cluster], list[Json]],
    read: Reader = read_cluster,
) -> Json:
    """An info module's result. Only a cluster that the task names fails it by being unreadable."""
    scan = scan_store(workspace, look, None if name is None else [name], read=read)
    if name in scan.errors:
        raise KopsError(scan.errors[name])
    for broken, message in scan.errors.items():
        log.warning("%s is left out: %s", broken, message)
    return {
        key: [entry for entries in scan.found.values() for entry in entries],
        "unreadable": [{"name": broken, "message": message} for broken, message in scan.errors.items()],
    }
