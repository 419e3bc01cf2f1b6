"""An engine's part in deleting a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..._common.data import Json
from ..._plan.observe import Observation
from ..._plan.plan import Plan, make_plan
from ..._plan.resource import Kind
from ..identity.subject import Subject
from ..transaction import Proposal


@dataclass(frozen=True)
class Deletion:
    subject: Subject
    # These kinds find the cluster's files in the store.
    files: Sequence[Kind]
    purge_data: bool
    lifecycle_overrides: Json | None

    def plan_for_store(self) -> Plan:
        return make_plan(Observation(self.files), tuple)


# It covers both the cloud and the store, and gives None if the engine does not know the cloud.
CloudDeletion = Callable[[Deletion], Proposal | None]  # pylint: disable=unsupported-binary-operation
