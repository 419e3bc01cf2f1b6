"""Writing a cluster's files into an archive."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..._common.concurrency import TimedOut, wait_until
from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused, refuse
from ..._common.log import log
from ..._pki.resources import keyset_names, read_keyset
from ..._store.lease import was_written_since_listing
from ..._store.stored import read_config
from ..workspace import Workspace
from .archive import Backup, Lock, packed, unpacked
from .layout import Sort, sort_of
from .present import Present, keypair_ids

if TYPE_CHECKING:
    from .backup import BackupTask


def save(task: BackupTask, dest: str, lock: Lock) -> Json:
    path = Path(dest)
    if path.is_dir() or not path.parent.is_dir():
        raise Refused(
            [Problem("dest", f"{dest} is a folder, or its folder is missing; name a file in one that exists")]
        )
    lock.parsed_recipients()
    workspace = Workspace(task)
    try:
        backup = wait_until(lambda: _gather(workspace, task), "another run to end", task.lock_timeout)
    except TimedOut:
        raise KopsError(f"{task.name} is being changed, so nothing was saved. Run the task again later.") from None
    changed = not (path.exists() and _holds(task, path, lock, backup))
    if changed and not task.check_mode:
        _replace(path, lock.close(packed(backup)))
    snapshots = sorted({each.rpartition("/")[0] for each in backup.files if sort_of(each) is Sort.SNAPSHOT})
    return {"changed": changed, "name": task.name, "dest": dest, "files": sorted(backup.files), "snapshots": snapshots}


def _gather(workspace: Workspace, task: BackupTask) -> Backup | None:
    """None if a run wrote meanwhile. It takes no lease, so that reading the store is all that it must be allowed."""
    folder = workspace.folder(task.name)
    if (cluster := read_config(folder)) is None:
        raise Refused([Problem("name", f"no cluster is stored in {folder.base}; check the name and state_store")])
    present = Present(workspace, folder, cluster)
    files = present.read_all([path for path in present.paths if sort_of(path) is not Sort.SNAPSHOT])
    if was_written_since_listing(folder):
        return None
    refuse(_losses(present, files))
    if task.snapshots:
        files |= present.read_all(list(_newest_snapshots(present)))
    return Backup(task.name, folder.base, files)


def _losses(present: Present, files: dict[str, bytes]) -> Iterator[Problem]:
    """Such an archive could not rebuild the cluster, and might replace one that can."""
    remedy = "bring it back with the role recover_store, or from an earlier archive"
    for name in (each for each in keyset_names(present.cluster) if each in present.footprint.keypairs):
        if read_keyset(present.folder.at(present.layout.home), present.cluster, name) is None:
            yield Problem(f"keyset {name}", f"is missing, although the cluster had it; {remedy}")
    for path in (path for path, data in files.items() if not present.is_sound(path, data)):
        yield Problem(path, f"is damaged, or is not what instances boot with; {remedy}")


def _newest_snapshots(present: Present) -> Iterator[str]:
    """A snapshot's name starts with its time. It is whole once it has both of its files."""
    files = defaultdict(list)
    for path in (each for each in present.paths if sort_of(each) is Sort.SNAPSHOT):
        files[path.rpartition("/")[0]].append(path)
    for etcd in present.cluster.etcd_clusters:
        whole = [name for name in files if name.startswith(f"backups/etcd/{etcd['name']}/") and len(files[name]) == 2]
        if whole:
            yield from files[max(whole)]
        elif present.footprint.was_built:
            log.warning("etcd %s has no snapshot yet, so the archive holds none of its data.", etcd["name"])


def _holds(task: BackupTask, path: Path, lock: Lock, backup: Backup) -> bool:
    """Refuses to replace what is not known to be an archive of this same cluster."""
    opened = lock.open(path.read_bytes())
    former = unpacked(opened) if opened else None
    if not (task.force or (former and former.base == backup.base and not _has_other_keys(former, backup))):
        cause = f"{path} exists, and is not known to be an archive of this cluster"
        raise Refused([Problem("dest", f"{cause}; choose another name, such as one with the date, or set force")])
    # An archive does not tell all whom it is for, so with `force` a new recipient always gets in.
    return former == backup and not task.force


def _has_other_keys(former: Backup, backup: Backup) -> bool:
    """A cluster that was made again under the same name has."""
    return any(
        not keypair_ids(path, data) & keypair_ids(path, backup.files.get(path))
        for path, data in former.files.items()
        if sort_of(path) is Sort.KEYSET
    )


def _replace(path: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unfinished-") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
