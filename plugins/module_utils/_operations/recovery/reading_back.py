"""Reading an archive back: whole into an empty folder, and otherwise only what the cluster there has lost."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..._common import yaml_text
from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._common.log import log
from ..._spec.parse import stored_cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.history import HISTORY
from ..._store.stored import CONFIG, KOPS_VERSION_FILE
from ..transaction import Proposal, transact
from ..workspace import Workspace
from .archive import Backup, Lock, unpacked
from .layout import Sort, gathered_in, sort_of
from .present import Present, is_readable, keypair_ids
from .writing import Comeback, propose_comeback

if TYPE_CHECKING:
    from .backup import BackupTask


def read_back(task: BackupTask, src: str, lock: Lock) -> Json:
    if not Path(src).is_file():
        raise Refused([Problem("src", f"{src} is no file on the host that runs the task; check the path")])
    sealed = Path(src).read_bytes()
    if (opened := lock.open(sealed)) is None:
        raise Refused([Problem("src", f"{src} does not open: the key is wrong, or it is damaged; check both")])
    if (backup := unpacked(opened)) is None:
        raise Refused([Problem("src", f"{src} was not written by kops_backup; check the path")])
    if backup.name != task.name:
        remedy = "its certificates and data hold that name, so give it, or choose another archive"
        raise Refused([Problem("name", f"the archive is of {backup.name}; {remedy}")])
    # A digest of a single file could give away a weak secret.
    origin, workspace = f"archive {hashlib.sha256(sealed).hexdigest()[:12]}", Workspace(task)
    return transact(workspace, task.name, lambda folder: _propose(workspace, folder, backup, origin))


def _propose(workspace: Workspace, folder: ClusterFolder, backup: Backup, origin: str) -> Proposal:
    is_moved = folder.base != backup.base
    files = (_moved_to(folder.base, backup) if is_moved else backup).files
    config = folder.read(CONFIG)
    has_spec = config is not None and is_readable(CONFIG, config)
    present = Present(workspace, folder, stored_cluster(config if config and has_spec else files[CONFIG]))
    stored = present.read_all([path for path in files if sort_of(path) is not Sort.SNAPSHOT])
    refuse(_strangers(present, files, stored))
    is_empty = not has_spec and all(data == files[path] for path, data in stored.items())
    if is_empty:  # or an interrupted run has filled it in part
        paths = [path for path in files if path not in present.paths]
        if any(sort_of(path) is Sort.GENERATED for path in paths) and (is_moved or not present.may_run):
            paths = [path for path in paths if sort_of(path) is not Sort.GENERATED]
            release = files.get(KOPS_VERSION_FILE, b"").decode().strip() or "an unknown release"
            log.info("the cluster comes back as only stored; it was last applied as kOps %s", release)
    else:
        lost = [path for path in files if present.is_vital(path) and not _is_intact(present, path, stored)]
        paths = [path for path in lost if present.is_sound(path, files[path])]
        for path in sorted(set(lost) - set(paths)):
            log.warning("%s is lost, and the archive's is too old: instances boot with another keypair.", path)
        given = (path for path in files if sort_of(path) in (Sort.SPEC, Sort.SSH_KEY, Sort.SECRET))
        others = sorted(path for path in given if path not in stored and path not in lost)
        if not has_spec:  # A Cluster without its groups would have them deleted by the next apply.
            paths += others
        elif others:
            log.warning("These stay missing, as they may have been removed on purpose: %s.", ", ".join(others))
    comebacks = {path: Comeback(origin, partial(files.__getitem__, path)) for path in paths}
    return propose_comeback(present, comebacks, {"files": sorted(backup.files)})


def _is_intact(present: Present, path: str, stored: dict[str, bytes]) -> bool:
    return path in stored and present.is_sound(path, stored[path])


def _strangers(present: Present, files: dict[str, bytes], stored: dict[str, bytes]) -> list[Problem]:
    """A cluster that was made again under the same name has other keys, or at least another time of creation."""
    keysets = [path for path in stored if sort_of(path) is Sort.KEYSET and _is_intact(present, path, stored)]
    has_other_keys = any(keypair_ids(path, stored[path]).isdisjoint(keypair_ids(path, files[path])) for path in keysets)
    created = (each.metadata.get("creationTimestamp") for each in (present.cluster, stored_cluster(files[CONFIG])))
    if not has_other_keys and len(set(created)) == 1:
        return []
    cause = f"{present.folder.base} holds another cluster of this name than the archive does"
    return [Problem("state_store", f"{cause}; read the archive into an empty store, or delete that cluster first")]


def _moved_to(base: str, backup: Backup) -> Backup:
    """The history stays behind, as going back in it would lead to the old places."""
    saved = stored_cluster(backup.files[CONFIG])
    files = {path: data for path, data in backup.files.items() if path != HISTORY}
    if (cluster := gathered_in(base, saved)) != saved:
        fields = ", ".join(field for field in cluster.spec if cluster.spec[field] != saved.spec.get(field))
        log.warning("The spec's %s now lead into %s. Change your manifest likewise.", fields, base)
        files[CONFIG] = yaml_text.dump(cluster.document()).encode()
    return replace(backup, files=files)
