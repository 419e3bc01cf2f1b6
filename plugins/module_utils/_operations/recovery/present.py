"""What the store holds of a cluster now, and which of that is lost although the cluster needs it."""

from __future__ import annotations

from functools import cached_property

from ..._common import yaml_text
from ..._common.concurrency import parallel
from ..._common.errors import CloudError, KopsError
from ..._common.log import log
from ..._pki.keyset import Keyset
from ..._pki.secret import parse_secret
from ..._pki.user_secrets import CILIUM, DOCKER, ENCRYPTION
from ..._spec.cluster import Cluster
from ..._spec.parse import stored_cluster, stored_group
from ..._store.cluster_folder import OWN_FILES, ClusterFolder
from ..._store.history import parse_history
from ..._store.own_files import own_content
from ..._store.stored import CONFIG, GROUPS
from ..identity.footprint import Footprint, read_footprint
from ..identity.subject import Purpose, Subject
from ..workspace import Workspace
from .layout import Layout, Sort, sort_of


def is_readable(path: str, data: bytes) -> bool:
    sort = sort_of(path)
    try:
        if sort is Sort.KEYSET:
            return bool(Keyset.parse(path, data).items)
        if sort is Sort.SECRET:
            parse_secret(path, data)
        elif sort is Sort.HISTORY:
            parse_history(data)
        elif path == CONFIG:
            stored_cluster(data)
        elif path.startswith(GROUPS):
            stored_group(data)
        elif path.startswith(OWN_FILES):
            own_content(data)
        elif sort is Sort.SPEC:
            yaml_text.load_all(data)
    except (KopsError, ValueError, TypeError, KeyError):
        return False
    return True


def keypair_ids(path: str, data: bytes | None) -> set[str]:
    """Of a keyset. A rotation adds to them, and removes none."""
    return {item.id for item in Keyset.parse(path, data).items} if data and is_readable(path, data) else set()


class Present:
    """`cluster` is the stored Cluster, or the one that is to come back. It says where the files lie."""

    def __init__(self, workspace: Workspace, folder: ClusterFolder, cluster: Cluster) -> None:
        self.folder, self.cluster = folder, cluster
        self.layout = Layout(folder.base, cluster)
        self.subject = Subject(workspace, folder, Purpose.RECOVER, cluster, cluster)

    @cached_property
    def paths(self) -> set[str]:
        listed = [self.folder.at(place) for place in self.layout.folders()]
        return set(filter(None, (self.layout.path(each.url(path)) for each in listed for path in each.paths())))

    def read(self, path: str) -> bytes | None:
        return self.folder.read(self.layout.url(path)) if path in self.paths else None

    def read_all(self, paths: list[str]) -> dict[str, bytes]:
        """Those that exist."""
        return {path: data for path, data in zip(paths, parallel(self.read, paths), strict=True) if data is not None}

    @cached_property
    def footprint(self) -> Footprint:
        return read_footprint(self.folder.at(self.layout.home), self.cluster) or Footprint()

    def is_sound(self, path: str, data: bytes) -> bool:
        """Whether it can be read and, if it is a keyset, holds a keypair that instances boot with."""
        if not is_readable(path, data):
            return False
        used = self.footprint.keypairs.get(path.split("/")[-2]) if sort_of(path) is Sort.KEYSET else None
        return not used or not keypair_ids(path, data).isdisjoint(used)

    def is_vital(self, path: str) -> bool:
        """Nobody deletes such a file on purpose while the cluster exists."""
        if sort_of(path) is not Sort.SECRET:
            return path == CONFIG or sort_of(path) is Sort.KEYSET
        needed = {
            DOCKER: False,
            ENCRYPTION: self.cluster.get("encryptionConfig"),
            CILIUM: self.cluster.get("networking.cilium.enableEncryption"),
        }
        return bool(needed.get(path.removeprefix("secrets/"), True))

    @cached_property
    def may_run(self) -> bool:
        """A cluster that is gone must not get the files of an applied one, as no plain apply would build it then."""
        try:
            traces = self.subject.traces
        except CloudError as error:
            log.warning("The cloud could not be asked, so the cluster counts as running: %s", error)
            return True
        return traces is None or not traces.is_empty
