"""The cluster that a task is about, with the evidence of who it is. Each part is read when it is first needed."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from ..._common.errors import KopsError
from ..._model.cloud import Cloud, Teardown
from ..._model.traces import Traces
from ..._plan.observe import Observation
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.history import Action
from ..._store.progress import Work, begin_work, is_applied, unfinished_work
from ..._store.stored import COMPLETED, CONFIG, home_of, read_config
from ..workspace import Workspace
from .footprint import Footprint, footprint_of_spec, read_footprint
from .places import Places, Taken, normal_url, without_places


class Purpose(enum.Enum):
    STORE = "storing the spec, and no more"
    KEYS = "changing keys or secrets"
    APPLY = "applying the spec"
    ROLL = "replacing instances"
    RECOVER = "bringing lost files back"
    DELETE = "deleting the cluster"


class Subject:
    """`cluster` is the spec that the task goes by, and `stored` the one from before the task."""

    def __init__(
        self, workspace: Workspace, folder: ClusterFolder, purpose: Purpose, cluster: Cluster, stored: Cluster | None
    ) -> None:
        self.workspace, self.folder, self.purpose = workspace, folder, purpose
        self.cluster, self.stored = cluster, stored
        self.places = Places(workspace, folder, cluster.name, stored, removing=purpose is Purpose.DELETE)
        # A task that has read the cloud anyway replaces this, so that nothing is read twice.
        self.look: Callable[[], Traces | None] = self._look_at_cloud

    @cached_property
    def taken(self) -> list[Taken]:
        return self.places.taken(self.cluster)

    @cached_property
    def own_part(self) -> Cluster:
        """The spec without the locations that are another cluster's."""
        return without_places(self.cluster, self.taken) if self.taken else self.cluster

    @cached_property
    def home(self) -> ClusterFolder:
        return home_of(self.folder, self.own_part)

    @cached_property
    def cloud(self) -> Cloud | None:
        return self.workspace.cloud(self.cluster)

    @property
    def works_in_cloud(self) -> bool:
        """Otherwise the task may have no credentials for it."""
        if self.purpose is Purpose.DELETE:
            return self.was_built
        return self.is_applied if self.purpose is Purpose.KEYS else self.purpose in (Purpose.APPLY, Purpose.ROLL)

    @property
    def action(self) -> Action:
        """What the history calls the task."""
        return "keys" if self.purpose is Purpose.KEYS else "spec"

    @cached_property
    def traces(self) -> Traces | None:
        """None if the cloud cannot be asked."""
        return self.look()

    def _look_at_cloud(self) -> Traces | None:
        if self.cloud is None:
            return None
        seen = Observation(kind for kind in self.cloud.kinds(Teardown()) if kind.name in self.cloud.traced_kinds)
        seen.want(tuple)
        return self.cloud.traces(seen)

    @cached_property
    def unfinished(self) -> Work | None:
        """What an earlier run began in this account or project."""
        begun = unfinished_work(self.folder)
        return begun[0] if begun and begun[1] == self.whereabouts() else None

    def begin(self, work: Work) -> None:
        begin_work(self.folder, work, self.whereabouts())

    def whereabouts(self) -> str:
        return self.cloud.whereabouts() if self.cloud else ""

    @cached_property
    def is_applied(self) -> bool:
        """In a `configBase` that was copied from a cluster of another name, the last completed spec tells."""
        if (taken := self._taken_home) is None:
            return is_applied(self.home)
        completed = read_config(home_of(self.folder, self.cluster), COMPLETED)
        return bool(completed and completed.name == self.cluster.name != taken.owner)

    @property
    def _taken_home(self) -> Taken | None:
        return next((each for each in self.taken if each.place.use == "home"), None)

    @cached_property
    def namesake(self) -> str | None:
        """If what the cloud has under this name is another store's cluster, the evidence for that."""
        traces, taken = self.traces, self._taken_home
        if traces is None or traces.is_empty:
            return None
        if taken and taken.owner in (None, self.cluster.name):
            return f"it boots from {taken.place.url}"
        homes = set(map(normal_url, traces.homes))
        if normal_url(self.cluster.get("configBase", self.folder.base)) in homes:
            return None
        if not (self.is_applied or self.unfinished):
            return f"it boots from {min(homes)}" if homes else "this one has never been applied"
        return next((f"it boots from {home}" for home in sorted(homes) if not self._was_moved_from(home)), None)

    def _was_moved_from(self, home: str) -> bool:
        """Whether the files that instances boot from have left that place, to be kept here."""
        try:
            former = self.folder.at(home)
            return bool(self._recorded) and not (CONFIG in former.entries or is_applied(former))
        except KopsError:
            return False

    @cached_property
    def _recorded(self) -> Footprint | None:
        return read_footprint(self.home, self.cluster)

    @cached_property
    def was_built(self) -> bool:
        """Whether the store alone shows that the cluster got its etcd volumes. It reads no file of the cluster."""
        has_files = COMPLETED in self.home.entries or bool(self.home.paths("igconfig/"))
        return has_files and self.unfinished != "create"

    @cached_property
    def footprint(self) -> Footprint:
        if self.unfinished == "create":  # kops makes things in no order that could be relied on
            return replace(self._recorded or Footprint(), members=(), was_built=False)
        if self._recorded:
            return self._recorded
        if completed := read_config(self.home, COMPLETED):
            return footprint_of_spec(completed)
        runs = self.traces and self.traces.has_machines and not self.namesake
        return footprint_of_spec(self.stored or self.cluster) if runs else Footprint()
