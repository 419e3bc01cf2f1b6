"""The record of a cluster's last restore, from which a run resumes and by which it avoids a second one."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Literal

from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content
from .stored import read_parsed

RESTORE = OWN_FILES + "restore.json"
Stage = Literal["prepare", "restore", "restart", "mend", "done"]


@dataclass(frozen=True, kw_only=True)
class RestoreRecord:
    # The option `backup` as it was given.
    request: str
    # In UTC, in the form of RFC 3339.
    started: str
    stage: Stage = "prepare"
    # The names, by etcd cluster. Empty if members are only replaced.
    backups: dict[str, str] = field(default_factory=dict)
    # The members whose volumes were lost, each as etcd cluster, slash and name.
    lost_members: list[str] = field(default_factory=list)
    # Whether the stored spec must be applied first, for lack of volumes or more.
    rebuilds: bool = False
    # Whether an API server could still read the data from before the restore.
    had_quorum: bool = True
    had_instances: bool = True
    plan_digest: str = ""
    # The names of the risks that were approved.
    risks: list[str] = field(default_factory=list)
    # The IDs of the instances that this stage ends. None until they have been listed.
    instances: list[str] | None = None
    # The etcd clusters whose commands a failed run has taken back.
    withdrawn: list[str] = field(default_factory=list)

    @property
    def command_name(self) -> str:
        return f"{self.started}-000000"


def read_restore(folder: ClusterFolder) -> RestoreRecord | None:
    return read_parsed(folder, RESTORE, lambda data: RestoreRecord(**own_content(data)))


def write_restore(folder: ClusterFolder, record: RestoreRecord) -> None:
    """Under the lease."""
    url = folder.url(RESTORE)
    folder.stores.of(url).write(url, own_bytes(asdict(record)))
