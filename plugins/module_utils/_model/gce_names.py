"""What kOps calls a cluster's things on Google Cloud, where add-ons refer to them too."""

from __future__ import annotations

from .._common.names import truncated
from .._spec.cluster import Cluster, Group


def group_manager_name(cluster: Cluster, group: Group, zone: str) -> str:
    return truncated(f"{zone.rpartition('-')[2]}.{group.name}-{cluster.name}".replace(".", "-"), 63)
