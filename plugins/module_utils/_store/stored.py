"""Reading what is stored of a cluster: kOps's spec files, and our own settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import TypeVar

from .._common import yaml_text
from .._common.data import Json
from .._common.errors import KopsError
from .._spec.cluster import Cluster
from .._spec.parse import stored_cluster, stored_group
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_content, own_document

T = TypeVar("T")

CONFIG = "config"
GROUPS = "instancegroup/"
OBJECTS = "clusteraddons/default"
COMPLETED = "cluster-completed.spec"
KOPS_VERSION_FILE = "kops-version.txt"
SETTINGS = OWN_FILES + "settings.json"

_SSH_KEYS = "ssh/public/admin/"
# The kind of such a key in a plan that changes nothing else.
SSH_KEY = "ssh-key"


@dataclass(frozen=True)
class Settings:
    """What we keep about a cluster that kOps's spec has no place for."""

    deletion_protection: bool = False
    # By group, the image and machine type that were chosen where the spec names none.
    pins: Json = field(default_factory=dict)
    # Whether the additional objects came from a task's manifest, and so leave with it.
    owns_objects: bool = False

    def document(self) -> Json:
        return own_document(asdict(self))


def read_parsed(folder: ClusterFolder, location: str, parse: Callable[[bytes], T]) -> T | None:
    data = folder.read(location)
    try:
        return None if data is None else parse(data)
    except (KopsError, ValueError, TypeError, KeyError) as error:
        raise KopsError(f"Failed to read {folder.url(location)}: {error}") from error


def read_settings(folder: ClusterFolder) -> Settings:
    return read_parsed(folder, SETTINGS, lambda data: Settings(**own_content(data))) or Settings()


def read_config(folder: ClusterFolder, location: str = CONFIG) -> Cluster | None:
    """Without groups, keys or objects. With `COMPLETED`, the spec as it was last applied."""
    return read_parsed(folder, location, stored_cluster)


def home_of(folder: ClusterFolder, cluster: Cluster) -> ClusterFolder:
    """Where the generated files are. It is the spec's own folder unless `configBase` says otherwise."""
    return folder.at(cluster.get("configBase", folder.base))


def ssh_key_folder(folder: ClusterFolder, cluster: Cluster) -> str:
    """As a location that ends in a slash."""
    key_store = cluster.get("keyStore") or cluster.get("configBase", folder.base).rstrip("/") + "/pki"
    return f"{key_store.rstrip('/')}/{_SSH_KEYS}".removeprefix(folder.base + "/")


def ssh_key_files(folder: ClusterFolder, cluster: Cluster) -> list[str]:
    place = ssh_key_folder(folder, cluster)
    return [place + name for name in folder.at(place).paths()] if "://" in place else folder.paths(place)


def read_cluster(folder: ClusterFolder) -> Cluster | None:
    """The whole spec as it is stored, or None if there is no such cluster."""
    groups = folder.paths(GROUPS)
    folder.read_all([CONFIG, OBJECTS, SETTINGS, *groups, *folder.paths(f"pki/{_SSH_KEYS}")])
    if (cluster := read_config(folder)) is None:
        return None
    return replace(
        cluster,
        groups=tuple(filter(None, (read_parsed(folder, path, stored_group) for path in groups))),
        ssh_keys=tuple(
            filter(None, (read_parsed(folder, path, bytes.decode) for path in ssh_key_files(folder, cluster)))
        ),
        objects=tuple(read_parsed(folder, OBJECTS, yaml_text.load_all) or ()),
    )
