"""A cluster's files by the paths that they have if all lie in its folder, wherever its spec really puts them."""

from __future__ import annotations

import enum
import re
from dataclasses import replace

from ..._common.data import dig
from ..._spec.cluster import Cluster
from ..._store.history import HISTORY
from ..._store.ownership import OWNERSHIP
from ..._store.stored import COMPLETED, CONFIG, GROUPS, KOPS_VERSION_FILE, OBJECTS, SETTINGS


class Sort(enum.Enum):
    KEYSET = "keyset"
    SECRET = "secret"
    SSH_KEY = "ssh-key"
    SPEC = "spec"
    HISTORY = "history"
    # What an apply or etcd-manager writes again, but without which instances do not boot.
    GENERATED = "generated"
    SNAPSHOT = "snapshot"


# The lease, notes of unfinished work and etcd-manager's commands are of no sort: brought back, they would act again.
_PATTERNS = {
    Sort.KEYSET: r"pki/private/[^/]+/keyset\.yaml",
    Sort.SECRET: r"secrets/[^/]+",
    Sort.SSH_KEY: r"pki/ssh/public/admin/[^/]+",
    Sort.SPEC: rf"{CONFIG}|{GROUPS}[^/]+|{OBJECTS}|{re.escape(SETTINGS)}|{re.escape(OWNERSHIP)}",
    Sort.HISTORY: re.escape(HISTORY),
    Sort.GENERATED: rf"{re.escape(COMPLETED)}|{re.escape(KOPS_VERSION_FILE)}"
    r"|(addons|igconfig|manifests(?!/ansible/))/.*[^/]"
    r"|backups/etcd/[^/]+/control/etcd-cluster-(spec|created)",
    Sort.SNAPSHOT: r"backups/etcd/[^/]+/[^/]+/(etcd\.backup\.gz|_etcd_backup\.meta)",
}


def sort_of(path: str) -> Sort | None:
    if {"", ".", ".."} & set(path.split("/")):
        return None
    return next((sort for sort, pattern in _PATTERNS.items() if re.fullmatch(pattern, path)), None)


class Layout:
    def __init__(self, base: str, cluster: Cluster) -> None:
        self._base = base
        self.home: str = cluster.get("configBase", base).rstrip("/")
        named = {
            "pki/": cluster.get("keyStore"),
            "secrets/": cluster.get("secretStore"),
            **{f"backups/etcd/{etcd['name']}/": dig(etcd, "backups.backupStore") for etcd in cluster.etcd_clusters},
        }
        self._places = {start: url.rstrip("/") + "/" for start, url in named.items() if url}

    def url(self, path: str) -> str:
        if sort_of(path) in (Sort.SPEC, Sort.HISTORY):
            return f"{self._base}/{path}"
        start = next((start for start in self._places if path.startswith(start)), None)
        return self._places[start] + path.removeprefix(start) if start else f"{self.home}/{path}"

    def path(self, url: str) -> str | None:
        """None for a file that is not the cluster's, or of no sort."""
        starts = [*self._places.items(), ("", f"{self._base}/"), ("", f"{self.home}/")]
        paths = (start + url.removeprefix(place) for start, place in starts if url.startswith(place))
        return next((path for path in paths if sort_of(path) and self.url(path) == url), None)

    def folders(self) -> list[str]:
        """Those to list in order to see every file. None lies in another."""
        places = {f"{self._base}/", f"{self.home}/", *self._places.values()}
        return sorted(each[:-1] for each in places if not any(each.startswith(other) for other in places - {each}))


def gathered_in(base: str, cluster: Cluster) -> Cluster:
    """With all its files in this folder. It must not touch those of the cluster that it is a copy of."""
    places = {"configBase": base, "keyStore": f"{base}/pki", "secretStore": f"{base}/secrets"}
    etcd_clusters = [
        etcd | {"backups": etcd["backups"] | {"backupStore": f"{base}/backups/etcd/{etcd['name']}"}}
        if dig(etcd, "backups.backupStore")
        else etcd
        for etcd in cluster.etcd_clusters
    ]
    moved = {field: url for field, url in places.items() if cluster.has(field)}
    return replace(cluster, spec=cluster.spec | moved | {"etcdClusters": etcd_clusters})
