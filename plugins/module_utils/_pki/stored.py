"""All the keysets and secrets that a cluster has in its store."""

from __future__ import annotations

from collections.abc import Iterable

from .._common.concurrency import parallel
from .._spec.cluster import Cluster
from .._store.cluster_folder import ClusterFolder
from . import layout
from .keyset import Keyset
from .resources import read_keyset


def _paths_below(home: ClusterFolder, places: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for place in set(places):
        paths = home.at(place).paths() if "://" in place else home.paths(f"{place}/")
        found.update(path.removeprefix(f"{place}/") for path in paths)
    return found


def stored_secret_names(home: ClusterFolder, cluster: Cluster) -> list[str]:
    return sorted(_paths_below(home, [layout.secret_store(cluster), layout.SECRETS]))


def stored_keysets(home: ClusterFolder, cluster: Cluster) -> dict[str, Keyset]:
    """By the names that they have today, in order."""
    paths = _paths_below(home, [f"{layout.key_store(cluster)}/private", f"{layout.KEYS}/private"])
    folders = (path.removesuffix("/keyset.yaml") for path in paths if path.endswith("/keyset.yaml"))
    keysets = parallel(lambda name: read_keyset(home, cluster, name), sorted(set(map(layout.present_name, folders))))
    return {keyset.name: keyset for keyset in keysets if keyset}
