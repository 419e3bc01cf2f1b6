"""Specs that were replaced while the cloud may still follow them.

Only from these can a run tell a tag or route that left the spec from one that somebody else made. They are saved
before the new spec is stored, and dropped once it is applied.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._common.data import Json
from .._common.errors import CloudError, KopsError
from .._spec.cluster import Cluster, Group
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content
from .stored import COMPLETED, home_of, read_config, read_parsed

SUPERSEDED = OWN_FILES + "superseded.json"
# Applied specs of which something stays until a roll, and could not be found without them.
LINGERING = OWN_FILES + "lingering.json"
_MOST_KEPT = 10


def _records(folder: ClusterFolder, location: str = SUPERSEDED) -> list[Json]:
    return read_parsed(folder, location, lambda data: list(own_content(data)["specs"])) or []


def _record(cluster: Cluster) -> Json:
    groups = [{"metadata": group.metadata, "spec": group.spec} for group in cluster.groups]
    return {"metadata": cluster.metadata, "spec": cluster.spec, "groups": groups}


def superseded_specs(folder: ClusterFolder, location: str = SUPERSEDED) -> list[Cluster]:
    return [
        Cluster(record["metadata"], record["spec"], tuple(Group(**group) for group in record["groups"]))
        for record in _records(folder, location)
    ]


def former_specs(folder: ClusterFolder) -> list[Cluster]:
    """All of which the cloud may still hold something, oldest first."""
    return [*superseded_specs(folder, LINGERING), *superseded_specs(folder)]


def last_applied(folder: ClusterFolder, stored: Cluster) -> Cluster:
    """The spec in force, whatever has been stored since by either tool.

    Only applying writes the completed spec. It holds no groups, so those are the oldest that are on record.
    """
    oldest = next(iter(superseded_specs(folder)), stored)
    try:
        completed = read_config(home_of(folder, stored), COMPLETED)
    except CloudError:
        raise
    except KopsError:  # Applying writes a damaged one anew.
        completed = None
    return replace(completed, groups=oldest.groups) if completed else oldest


def let_linger(folder: ClusterFolder, specs: Sequence[Cluster]) -> None:
    folder.write(LINGERING, own_bytes({"specs": list(map(_record, specs))}))


def remember(folder: ClusterFolder, cluster: Cluster) -> None:
    record, records = _record(cluster), _records(folder)
    if record not in records:
        # The first is the one that was last applied whole.
        folder.write(SUPERSEDED, own_bytes({"specs": [*records[:1], *records[1:][2 - _MOST_KEPT :], record]}))
