"""Which of the locations that a spec names hold another cluster's files."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

from ..._common.concurrency import parallel
from ..._common.data import Json, dig
from ..._common.errors import CloudError, KopsError
from ..._pki import certificates
from ..._pki.kinds import SERVICE_ACCOUNT
from ..._pki.resources import WEB_KEYS_FILE, read_keyset
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import OWN_FILES, ClusterFolder
from ..._store.own_files import own_bytes, own_content
from ..._store.progress import is_applied
from ..._store.stored import COMPLETED, CONFIG, GROUPS, home_of, read_config, read_parsed
from ..._store.stores import SCHEMES, scheme_of
from ..store_scan import scan_store
from ..workspace import Workspace

T = TypeVar("T")

_DISCOVERY = "serviceAccountIssuerDiscovery"
# Backup stores that have left the spec. Nothing in them says whose they are.
_FORMER_BACKUPS = OWN_FILES + "former-backup-stores.json"
# For each use of a location, a file that every applied cluster has there.
_SIGNS = {
    "keys": f"private/{SERVICE_ACCOUNT}/keyset.yaml",
    "secrets": "kube",
    "backups": "control/etcd-cluster-spec",
    "discovery": WEB_KEYS_FILE,
}


@dataclass(frozen=True)
class Place:
    field: str
    use: Literal["home", "keys", "secrets", "backups", "discovery"]
    url: str


@dataclass(frozen=True)
class Taken:
    place: Place
    # The other cluster's name, if its files tell it.
    owner: str | None = None

    def __str__(self) -> str:
        whose = f"the cluster {self.owner}" if self.owner else "another cluster"
        return f"{self.place.url} belongs to {whose}"


def normal_url(url: str) -> str:
    """As kOps reads it, with no regard to repeated or trailing slashes."""
    scheme, _separator, path = (f"file://{url}" if url.startswith("/") else url).partition("://")
    return f"{scheme}://{posixpath.normpath(path)}"


def lies_in(url: str, folder: str) -> bool:
    return f"{url}/".startswith(f"{folder}/")


def places_of(cluster: Cluster) -> list[Place]:
    named = [
        Place("spec.configBase", "home", cluster.get("configBase")),
        Place("spec.keyStore", "keys", cluster.get("keyStore")),
        Place("spec.secretStore", "secrets", cluster.get("secretStore")),
        Place(f"spec.{_DISCOVERY}.discoveryStore", "discovery", cluster.get(f"{_DISCOVERY}.discoveryStore")),
        *(
            Place(f"spec.etcdClusters[{index}].backups.backupStore", "backups", dig(etcd, "backups.backupStore"))
            for index, etcd in enumerate(cluster.etcd_clusters)
        ),
    ]
    return [replace(place, url=normal_url(place.url)) for place in named if place.url]


def without_places(cluster: Cluster, taken: list[Taken]) -> Cluster:
    """As if the spec did not name them."""
    fields = {each.place.field for each in taken}
    dropped = {field.split(".")[1] for field in fields}
    spec: Json = {key: value for key, value in cluster.spec.items() if key not in dropped}
    spec["etcdClusters"] = [
        etcd | ({"backups": {}} if f"spec.etcdClusters[{index}].backups.backupStore" in fields else {})
        for index, etcd in enumerate(cluster.etcd_clusters)
    ]
    return replace(cluster, spec=spec)


def _unless(statuses: tuple[int, ...], read: Callable[[], T]) -> T | None:
    try:
        return read()
    except CloudError as error:
        if error.status not in statuses:
            raise
        return None


class Places:
    """Makes no call for a cluster that keeps everything in its own folder.

    With `removing`, a location also counts as taken where that is only likely, as leaving files does no harm.
    """

    def __init__(
        self, workspace: Workspace, folder: ClusterFolder, name: str, stored: Cluster | None, removing: bool
    ) -> None:
        self._removing = removing
        self._workspace, self._folder, self._name, self._stored = workspace, folder, name, stored

    def _outside(self, cluster: Cluster) -> list[Place]:
        own = normal_url(self._folder.base)
        return [each for each in places_of(cluster) if scheme_of(each.url) in SCHEMES and not lies_in(each.url, own)]

    def taken(self, cluster: Cluster) -> list[Taken]:
        outside = self._outside(cluster)
        if outside and outside[0].use == "home" and not self._rival(outside[0]):
            outside = [place for place in outside if not lies_in(place.url, outside[0].url)]
        return list(filter(None, parallel(self._rival, outside)))

    def _rival(self, place: Place) -> Taken | None:
        if owner := self._enclosing_cluster(place.url):
            return Taken(place, owner)
        if place.use == "home":
            return self._rival_at_home(place)
        sign = _unless((404,), lambda: self._folder.read(f"{place.url}/{_SIGNS[place.use]}"))
        if sign is None:
            return None
        if place.use == "discovery" and (is_ours := self._publishes_our_key(sign)) is not None:
            return None if is_ours else Taken(place)
        if self._is_new(place):
            return Taken(place, next((other.name for other in self._sharers(place)), None))
        if senior := self._senior_sharer(place):
            return senior
        if self._removing:
            return None if self._is_applied() and not self._predates_cluster(place) else Taken(place)
        # Only keys can be stored for a cluster before it is applied.
        return None if self._is_applied() or place.use == "keys" else Taken(place)

    def _predates_cluster(self, place: Place) -> bool:
        """By the store's clock as well as the spec's, since the two may differ."""
        sign = self._folder.at(place.url).entries.get(_SIGNS[place.use])
        oldest = min(entry.modified for entry in self._folder.entries.values())
        return bool(sign and sign.modified < oldest and f"{sign.modified:%Y-%m-%dT%H:%M:%SZ}" < _created(self._stored))

    def _enclosing_cluster(self, url: str) -> str | None:
        """The name of the cluster whose folder this is or lies in."""
        parts = url.split("/")
        folders = ["/".join(parts[:end]) for end in range(len(parts), 3, -1)]

        def holds_spec(folder: str) -> bool:
            # A policy may open only the location itself, and not what lies above it.
            return b"kind: Cluster" in (_unless((403, 404), lambda: self._folder.read(f"{folder}/{CONFIG}")) or b"")

        found = zip(folders, parallel(holds_spec, folders), strict=True)
        return next((posixpath.basename(folder) for folder, holds in found if holds), None)

    def _rival_at_home(self, place: Place) -> Taken | None:
        home = self._folder.at(place.url)
        paths = _unless((404,), home.paths) or []
        if inner := next((path for path in paths if f"/{GROUPS}" in path), None):
            return Taken(place, posixpath.basename(inner.partition(f"/{GROUPS}")[0]))
        if not (paths and is_applied(home)):
            return None
        if not self._is_new(place) and any(self._sharers(place)):
            return self._senior_sharer(place)
        completed = read_config(home, COMPLETED)
        owner = completed.name if completed else None
        return Taken(place, owner) if self._is_new(place) or owner not in (None, self._name) else None

    def _is_new(self, place: Place) -> bool:
        """Whether the cluster cannot have written there yet."""
        known = places_of(self._stored) if self._stored else []
        return not any(lies_in(place.url, each.url) for each in known) and place.url not in self._former_backups()

    def _former_backups(self) -> list[str]:
        return read_parsed(self._folder, _FORMER_BACKUPS, lambda data: list(own_content(data)["urls"])) or []

    def remember_leaving(self, wanted: Cluster) -> None:
        """So that the cluster can go back to a backup store of its own, such as one that was left out by mistake."""
        staying = {place.url for place in places_of(wanted)}
        before = self._outside(self._stored) if self._stored else []
        leaving = [place for place in before if place.use == "backups" and place.url not in staying]
        if own := {place.url for place in leaving if self._is_applied() and not self._rival(place)}:
            self._folder.write(_FORMER_BACKUPS, own_bytes({"urls": sorted(own.union(self._former_backups()))}))

    def _stored_without_taken(self, *uses: str) -> Cluster | None:
        """What lies in another cluster's location is no evidence about this one."""
        if self._stored is None:
            return None
        named = (place for place in self._outside(self._stored) if place.use in uses)
        return without_places(self._stored, list(filter(None, map(self._rival, named))))

    def _is_applied(self) -> bool:
        own = self._stored_without_taken("home")
        return bool(own and is_applied(home_of(self._folder, own)))

    def _publishes_our_key(self, published: bytes) -> bool | None:
        """None if that cannot be told."""
        stored = self._stored_without_taken("home", "keys")
        keyset = read_keyset(home_of(self._folder, stored), stored, SERVICE_ACCOUNT) if stored else None
        if keyset is None:
            return None
        try:
            ids = {key["kid"] for key in json.loads(published)["keys"]}
        except (ValueError, KeyError, TypeError):
            return None
        return any(
            certificates.json_web_key(each.certificate)["kid"] in ids for each in keyset.items if each.certificate
        )

    @cached_property
    def _neighbours(self) -> list[Cluster]:
        """The store's other clusters. One that cannot be read has no say."""
        scan = scan_store(self._workspace, lambda _folder, cluster: cluster, read=read_config)
        return [cluster for name, cluster in scan.found.items() if name != self._name]

    def _sharers(self, place: Place) -> Iterator[Cluster]:
        for other in self._neighbours:
            if any(
                each.url == place.url or (each.use == "home" and lies_in(place.url, each.url))
                for each in places_of(other)
            ):
                yield other

    def _senior_sharer(self, place: Place) -> Taken | None:
        """Of two stored clusters that name one location, it belongs to the applied one, or else to the older one."""
        seems_applied = self._stored and is_applied(home_of(self._folder, self._stored))
        own_rank = (not seems_applied, _created(self._stored))
        for other in self._sharers(place):
            try:
                applied = is_applied(home_of(self._workspace.folder(other.name), other))
            except KopsError:
                applied = True
            if (not applied, _created(other)) <= own_rank:
                return Taken(place, other.name)
        return None


def _created(cluster: Cluster | None) -> str:
    return str(cluster.metadata.get("creationTimestamp") or "") if cluster else ""
