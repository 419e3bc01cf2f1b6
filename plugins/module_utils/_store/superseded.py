"""Specs that were replaced while the cloud may still follow them.

Only from these can a run tell a tag or route that left the spec from one that somebody else made. They are saved
before the new spec is stored, and dropped once it is applied.
"""

from __future__ import annotations

import json

from .._common.data import Json
from .._spec.cluster import Cluster, Group
from .cluster_folder import OWN_FILES, ClusterFolder

SUPERSEDED = OWN_FILES + "superseded.json"
_MOST_KEPT = 10


def _records(folder: ClusterFolder) -> list[Json]:
    return list(json.loads(folder.read(SUPERSEDED) or "[]"))


def superseded_specs(folder: ClusterFolder) -> list[Cluster]:
    return [
        Cluster(record["metadata"], record["spec"], tuple(Group(**group) for group in record["groups"]))
        for record in _records(folder)
    ]


def remember(folder: ClusterFolder, cluster: Cluster) -> None:
    groups = [{"metadata": group.metadata, "spec": group.spec} for group in cluster.groups]
    record, records = {"metadata": cluster.metadata, "spec": cluster.spec, "groups": groups}, _records(folder)
    if record not in records:
        # The first is the one that was last applied whole.
        folder.write(SUPERSEDED, json.dumps([*records[:1], *records[1:][2 - _MOST_KEPT :], record]).encode())
