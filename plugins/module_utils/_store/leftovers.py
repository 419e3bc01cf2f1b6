"""The kinds that empty the state store when a cluster is deleted."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from .._common.data import Json, dig
from .._plan.resource import Found, Kind, Resource, Scope
from .._spec.cluster import Cluster
from .cluster_folder import ClusterFolder
from .history import HISTORY
from .lease import LEASE
from .progress import UNFINISHED
from .stored import COMPLETED, CONFIG, GROUPS, KOPS_VERSION_FILE, OBJECTS, SETTINGS, home_of
from .stores import scheme_of

_KNOWN = frozenset(
    {"addons/", "clusteraddons/", "igconfig/", "instancegroup/", "manifests/", "pki/", "secrets/"}
    | {COMPLETED, KOPS_VERSION_FILE, "cluster.spec"}
)
_SPEC_FILES = (GROUPS, OBJECTS, SETTINGS, UNFINISHED, HISTORY, "pki/ssh/")
OLD_VERSIONS = "old versions"
_SNAPSHOT_FILES = ("/etcd.backup.gz", "/_etcd_backup.meta")
_DISCOVERY_FILES = ("openid/v1/jwks", ".well-known/openid-configuration")


def is_written_by_kops(path: str) -> bool:
    """`path` is below a cluster's folder."""
    return "".join(path.partition("/")[:2]) in {*_KNOWN, CONFIG, "backups/"}


def has_only_lost_its_spec(folder: ClusterFolder) -> bool:
    """Whether a folder without `config` still holds keys or other files of an applied cluster."""
    left = [path for path in folder.paths() if path != LEASE and not path.startswith((*_SPEC_FILES, "backups/"))]
    return any(map(is_written_by_kops, left))


class _Leftovers(Kind):
    """One `Found` stands for many files."""

    foundation = True
    uses: Sequence[str] = (OLD_VERSIONS,)

    def __init__(self, folder: ClusterFolder) -> None:
        self.folder = folder

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("these are only ever deleted")

    def delete(self, found: Found) -> None:
        self.folder.delete(found.outputs["files"])


class LeftoverConfig(_Leftovers):
    """The last file to go, with the note that a delete has begun, so that a delete that failed can be run again."""

    name = "spec"

    def __init__(self, folder: ClusterFolder, notes_beginning: bool = False) -> None:
        super().__init__(folder)
        self.has_note = notes_beginning or UNFINISHED in folder.entries

    def observe(self, scope: Scope) -> Iterable[Found]:
        return [Found(CONFIG, outputs={"files": [*[UNFINISHED] * self.has_note, CONFIG]})]


class UnfinishedSpec(_Leftovers):
    """What a first run had stored when it was interrupted before `config`. It had not yet touched the cloud."""

    name = "spec"

    def observe(self, scope: Scope) -> Iterable[Found]:
        paths = [path for path in self.folder.paths() if path != LEASE and not path.startswith("backups/")]
        is_ours = LEASE in self.folder.entries and all(path.startswith(_SPEC_FILES) for path in paths)
        return [Found(path, outputs={"files": [path]}) for path in paths if is_ours]


class LeftoverFiles(_Leftovers):
    name = "files"
    uses = (LeftoverConfig.name,)

    def __init__(self, folder: ClusterFolder, cluster: Cluster, purge_data: bool) -> None:
        super().__init__(folder)
        self.cluster = cluster
        self.purge_data = purge_data
        self._deleted: set[str] = set()
        self._deleting = threading.Lock()

    def observe(self, scope: Scope) -> Iterable[Found]:
        return self.sets

    def delete(self, found: Found) -> None:
        """Every set that is not kept goes, so the first in a kind of store takes the others along in one call."""
        scheme = scheme_of(found.outputs["files"][0])
        going = {url for each in self.sets if not each.keep for url in each.outputs["files"]}
        with self._deleting:
            urls = sorted(url for url in going - self._deleted if scheme_of(url) == scheme)
            self.folder.delete(urls)
            self._deleted.update(urls)

    @cached_property
    def sets(self) -> list[Found]:
        sets: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for name, keep, url in self._files():
            sets[name.removeprefix(self.folder.base + "/"), keep].add(url)
        return [Found(name, outputs={"files": sorted(urls)}, keep=keep) for (name, keep), urls in sets.items()]

    def _files(self) -> Iterator[tuple[str, str | None, str]]:
        """Each file's URL, after the name of its set and the reason to keep it."""
        home = home_of(self.folder, self.cluster)
        elsewhere = list(self._outside(home))
        yield from elsewhere
        placed = {url for _name, _keep, url in elsewhere}
        for folder in dict.fromkeys((self.folder, home)):
            for path in folder.paths():
                top, url = "".join(path.partition("/")[:2]), folder.url(path)
                if url in placed or url in map(self.folder.url, (CONFIG, LEASE, UNFINISHED)):
                    continue
                if top == "backups/":
                    yield self._backup_file(folder.url("backups"), url)
                else:
                    yield folder.url(top), None if top in _KNOWN else "kOps does not write such a file", url

    def _outside(self, home: ClusterFolder) -> Iterator[tuple[str, str | None, str]]:
        """In places that the spec names, which others may use too, only files of kOps's shape count."""

        def below(place: str | None) -> list[tuple[str, str]]:
            if not place or place.startswith(home.base + "/"):
                return []
            folder = home.at(place)
            return [(path, folder.url(path)) for path in folder.paths()]

        for field, shape in (("keyStore", ("private/", "issued/", "ssh/")), ("secretStore", ())):
            for path, url in below(place := self.cluster.get(field)):
                if path.startswith(shape) if shape else "/" not in path:
                    yield place, None, url
        for etcd in self.cluster.etcd_clusters:
            for path, url in below(place := dig(etcd, "backups.backupStore")):
                if path.count("/") == 1 and (path.startswith("control/") or path.endswith(_SNAPSHOT_FILES)):
                    yield self._backup_file(place.rstrip("/"), url)
        if place := self.cluster.get("serviceAccountIssuerDiscovery.discoveryStore"):
            for url in home.read_all(f"{place.rstrip('/')}/{name}" for name in _DISCOVERY_FILES):
                yield place, None, url

    def _backup_file(self, place: str, url: str) -> tuple[str, str | None, str]:
        # With `control/` left in place, a new cluster of the same name would wait for a restore.
        if "/control/" in url.removeprefix(place):
            return f"{place}/ (control files)", None, url
        return f"{place}/ (snapshots)", None if self.purge_data else "it holds data; purge_data deletes it", url
