"""What the rules for risks read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._common.data import Json
from ..._plan.plan import Plan
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.superseded import last_applied
from ..task import Applying
from ..workspace import Workspace


@dataclass(frozen=True)
class Situation:
    plan: Plan
    workspace: Workspace
    folder: ClusterFolder
    # The spec that is stored now, or None if the cluster has never been applied.
    stored: Cluster | None
    after: Cluster
    options: Applying
    # The instances that the plan ends, each with its `id` and `group`.
    drained: Sequence[Json] = ()

    @cached_property
    def before(self) -> Cluster | None:
        """The completed spec that the cluster runs with. It may cost a call, so look at the plan first."""
        return last_applied(self.folder, self.stored) if self.stored else None
