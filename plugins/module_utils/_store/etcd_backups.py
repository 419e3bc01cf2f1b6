"""etcd-manager's backups in a store, after docs/backupstructure.md and pkg/backup/vfs.go of its source."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from .._common.concurrency import WORKERS
from .._common.data import dig
from .._spec.cluster import Cluster
from .cluster_folder import ClusterFolder
from .store import Entry

# The description is written after the data, so only a finished backup has both.
DATA, DESCRIPTION = "etcd.backup.gz", "_etcd_backup.meta"
_USUAL_PLACE = "backups/etcd"
_DESCRIBED_TIME = re.compile(rb'("timestamp":\s*"?)\d+')


@dataclass(frozen=True)
class Backup:
    etcd: str
    name: str
    # From the name, which a copy to another bucket does not change.
    time: datetime
    url: str
    data: Entry
    description: Entry


def backup_stores(home: ClusterFolder, cluster: Cluster | None) -> dict[str, str]:
    """Their URLs, by etcd cluster. Without a spec, those that a deleted cluster has left in the usual place."""
    if cluster is None:
        names = sorted({path.split("/")[2] for path in home.paths(f"{_USUAL_PLACE}/") if path.count("/") > 2})
        return {name: home.url(f"{_USUAL_PLACE}/{name}") for name in names}
    return {
        etcd["name"]: (dig(etcd, "backups.backupStore") or home.url(f"{_USUAL_PLACE}/{etcd['name']}")).rstrip("/")
        for etcd in cluster.etcd_clusters
    }


def files_in(home: ClusterFolder, url: str) -> dict[str, Entry]:
    """By their paths below the URL. It makes no call for a place within the cluster's folder."""
    folder = home if url.startswith(f"{home.base}/") else home.at(url)
    prefix = f"{url}/".removeprefix(f"{folder.base}/")
    return {path.removeprefix(prefix): entry for path, entry in folder.entries.items() if path.startswith(prefix)}


def list_backups(home: ClusterFolder, etcd: str, url: str) -> list[Backup]:
    """The finished ones, newest first."""
    files = files_in(home, url)
    names = (path.partition("/")[0] for path in files if path.partition("/")[2] == DESCRIPTION)
    found = (
        Backup(etcd, name, time, f"{url}/{name}", files[f"{name}/{DATA}"], files[f"{name}/{DESCRIPTION}"])
        for name in names
        if f"{name}/{DATA}" in files and (time := time_of_name(name))
    )
    return newest_first(found)


def newest_first(backups: Iterable[Backup]) -> list[Backup]:
    return sorted(backups, key=lambda backup: (backup.time, backup.name), reverse=True)


def time_of_name(name: str) -> datetime | None:
    stamp, zone, _suffix = name.partition("Z-")
    try:
        return datetime.fromisoformat(stamp).replace(tzinfo=timezone.utc) if zone else None
    except ValueError:
        return None


def version_in(description: bytes | None) -> str | None:
    """None if the description is damaged."""
    try:
        version = json.loads(description or b"")["etcdVersion"]
    except (ValueError, KeyError, TypeError):
        return None
    return version if isinstance(version, str) and re.match(r"\d+\.\d+\.\d+", version) else None


def etcd_versions(home: ClusterFolder, backups: Sequence[Backup]) -> dict[str, str | None]:
    """By each backup's URL.

    Most descriptions differ only in their time, which is also in the name. So one that was read tells what the others
    would be, and the listing's checksums confirm that. Only the rest is read, in batches that grow.
    """
    versions: dict[str, str | None] = {}
    patterns: set[bytes] = set()
    unknown, batch_size = list(backups), 2
    while unknown:
        sample = unknown[:: max(1, len(unknown) // batch_size)]
        read = home.read_all(f"{backup.url}/{DESCRIPTION}" for backup in sample)
        for backup in sample:
            description = read.get(f"{backup.url}/{DESCRIPTION}", b"")
            versions[backup.url] = version = version_in(description)
            pattern = _DESCRIBED_TIME.sub(rb"\1\\0", description)
            if pattern not in patterns and len(patterns) < WORKERS:
                patterns.add(pattern)
                versions |= dict.fromkeys(_described_by(pattern, unknown), version)
        unknown, batch_size = [backup for backup in unknown if backup.url not in versions], batch_size * 4
    return versions


def _described_by(pattern: bytes, backups: Sequence[Backup]) -> Iterator[str]:
    for backup in backups:
        expected = pattern.replace(rb"\0", b"%d" % backup.time.timestamp())
        if hashlib.md5(expected, usedforsecurity=False).hexdigest() == backup.description.md5:
            yield backup.url
