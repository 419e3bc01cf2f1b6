"""What running instances have, where neither the cloud nor kOps's files say so any longer."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from .._common.data import Json
from .._common.errors import KopsError
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content
from .stored import read_parsed

T = TypeVar("T")

ORIGINS = OWN_FILES + "origins.json"
# It is a file of its own, so that the folder's listing tells a run that there is nothing to finish.
AMENDING = OWN_FILES + "amending.json"


@dataclass(frozen=True)
class Origins:
    """Those of one group."""

    # Outlines of the nodeup configurations that have been overwritten, by their digests.
    configs: Mapping[str, Json] = field(default_factory=dict)
    # By ID, those that were changed in place: the digest of their `config`, and the `settings` that they were given.
    instances: Mapping[str, Json] = field(default_factory=dict)


def _read(folder: ClusterFolder, location: str, parse: Callable[[bytes], T]) -> T | None:
    def explained(data: bytes) -> T:
        try:
            return parse(data)
        except (ValueError, TypeError, KeyError):
            raise KopsError("It is damaged. Delete it, and roll the cluster with force.") from None

    return read_parsed(folder, location, explained)


def read_origins(folder: ClusterFolder) -> dict[str, Origins]:
    """By group."""

    def of_group(stored: Json) -> Origins:
        instances = {name: alike["have"] for alike in stored["instances"] for name in alike["ids"]}
        return Origins(dict(stored["configs"]), instances)

    def parse(data: bytes) -> dict[str, Origins]:
        return {name: of_group(stored) for name, stored in dict(own_content(data)["groups"]).items()}

    return _read(folder, ORIGINS, parse) or {}


def write_origins(folder: ClusterFolder, groups: Mapping[str, Origins]) -> None:
    def of_group(origins: Origins) -> Json:
        alike = defaultdict(list)
        for name, have in sorted(origins.instances.items()):
            alike[json.dumps(have, sort_keys=True)].append(name)
        instances = [{"ids": names, "have": json.loads(have)} for have, names in alike.items()]
        return {"configs": origins.configs, "instances": instances}

    _replace(folder, ORIGINS, {name: of_group(origins) for name, origins in sorted(groups.items())})


def amending_groups(folder: ClusterFolder) -> set[str]:
    """The groups whose changes in place have begun, and are not finished."""
    return _read(folder, AMENDING, lambda data: set(own_content(data)["groups"])) or set()


def write_amending_groups(folder: ClusterFolder, groups: Collection[str]) -> None:
    _replace(folder, AMENDING, sorted(groups))


def _replace(folder: ClusterFolder, location: str, groups: Collection[str]) -> None:
    """Under the lease. One run may write it several times, and a file with nothing to say goes."""
    url = folder.url(location)
    if groups:
        folder.stores.of(url).write(url, own_bytes({"groups": groups}))
    else:
        folder.delete([location])
