"""Defaults that kOps does not store but works out on each run. We keep them in a file of our own."""

from __future__ import annotations

from dataclasses import replace

from .._common.data import Json, without_none
from .cluster import Cluster
from .lookup import Lookup
from .machines import MACHINE_FIELDS, keeping_machine


def pins_of(cluster: Cluster, completed: Cluster) -> Json:
    """By group name, the machines that completion chose. `cluster` is the stored form. Empty if it names them all."""
    return {
        group.name: without_none({field: completed.groups_by_name[group.name].get(field) for field in MACHINE_FIELDS})
        for group in cluster.groups
        if not all(map(group.has, MACHINE_FIELDS))
    }


def with_pins(cluster: Cluster, pins: Json, state_store: str, lookup: Lookup) -> Cluster:
    """The stored form plus what it leaves unsaid: where it is stored, and the machines chosen on earlier runs."""
    return replace(
        cluster,
        spec={"configBase": f"{state_store.rstrip('/')}/{cluster.name}", **cluster.spec},
        groups=tuple(keeping_machine(group, pins.get(group.name, {}), lookup) for group in cluster.groups),
    )
