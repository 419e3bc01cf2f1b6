"""Deleting a cluster with the built-in engine: a plan in which nothing is wanted."""

from __future__ import annotations

from ..._model.cloud import Teardown
from ..._plan.observe import Observation
from ..._plan.plan import make_plan
from ..._spec.cluster import Cluster
from ..._store.stored import COMPLETED, read_config
from ..._store.superseded import former_specs
from ..orchestration.deletion import Deletion
from ..orchestration.lifecycles import lifecycle_overrides
from ..transaction import Proposal


def cloud_deletion(deletion: Deletion) -> Proposal | None:
    subject, cloud = deletion.subject, deletion.subject.cloud
    if cloud is None:
        return None

    def earlier() -> list[Cluster]:
        return [*former_specs(subject.folder), *filter(None, [read_config(subject.home, COMPLETED)])]

    kinds = [*deletion.files, *cloud.kinds(Teardown(deletion.purge_data), earlier)]
    lifecycles = lifecycle_overrides(deletion.lifecycle_overrides, kinds)
    seen = Observation(kinds)
    subject.look = lambda: cloud.traces(seen)
    plan = make_plan(seen, tuple, lifecycles)
    return Proposal(deletion.plan_for_store() if subject.namesake else plan)
