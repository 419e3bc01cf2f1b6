"""What a versioned bucket still holds of a deleted cluster, such as its private keys."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property

from .._common.concurrency import parallel
from .._common.data import Json
from .._common.errors import CloudError
from .._common.log import log
from .._plan.resource import Found, Kind, Resource, Scope
from .cluster_folder import ClusterFolder
from .leftovers import OLD_VERSIONS, LeftoverFiles, is_written_by_kops
from .store import OldVersion

_KEPT = "the bucket keeps old versions of deleted files, private keys among them; purge_data deletes them"


class OldVersions(Kind):
    """Only versions of files that are gone are erased: those in the cluster's own folder, and those of `leftovers`.

    The latter may lie among other clusters' files. The `spared` places are other clusters' too.
    """

    name = OLD_VERSIONS
    foundation = True

    def __init__(
        self,
        folder: ClusterFolder,
        purge_data: bool,
        leftovers: LeftoverFiles | None = None,
        spared: Iterable[str] = (),
    ) -> None:
        self._folder = folder
        self._purge_data = purge_data
        self._leftovers = leftovers
        self._spared = tuple(place.rstrip("/") + "/" for place in spared)
        self._prefix = folder.base + "/"

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("these are only ever deleted")

    @cached_property
    def _places(self) -> dict[str, set[str]]:
        """The deleted files, by a prefix to list them with."""
        places: dict[str, set[str]] = {self._prefix: set()}
        sets = self._leftovers.sets if self._leftovers else []
        for urls in (found.outputs["files"] for found in sets if not found.keep):
            prefix = os.path.commonprefix(urls)  # noqa: RUF071 (a listing takes any start of a name)
            places.setdefault(self._prefix if prefix.startswith(self._prefix) else prefix, set()).update(urls)
        return places

    def observe(self, scope: Scope) -> Iterable[Found]:
        if not any(parallel(self._will_hold_versions, self._places)):
            return []
        return [Found(self._prefix, keep=None if self._purge_data else _KEPT)]

    def _will_hold_versions(self, prefix: str) -> bool:
        try:
            if self._versions(prefix):
                return True
        except CloudError as error:
            if error.status != 403:
                raise
            if self._purge_data:
                log.warning("Any old versions of %s stay, as they may not be listed: %s", prefix, error)
                return False
        return bool(self._places[prefix]) and self._folder.stores.of(prefix).keeps_versions(prefix)

    def _versions(self, prefix: str) -> list[OldVersion]:
        def is_ours(url: str) -> bool:
            in_own_folder = url.startswith(self._prefix) and is_written_by_kops(url.removeprefix(self._prefix))
            return url in self._places[prefix] or (in_own_folder and not url.startswith(self._spared))

        listed = self._folder.stores.of(prefix).old_versions(prefix)
        return [version for version in listed if version.is_of_deleted_file and is_ours(version.url)]

    def delete(self, found: Found) -> None:
        for prefix in self._places:
            self._folder.stores.of(prefix).erase(self._versions(prefix))
