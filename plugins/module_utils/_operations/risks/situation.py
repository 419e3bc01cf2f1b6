"""What the rules for risks read."""

from __future__ import annotations

from dataclasses import dataclass

from ..._plan.plan import Plan
from ..._spec.cluster import Cluster


@dataclass(frozen=True)
class Situation:
    plan: Plan
    # The spec that the cluster runs with, or None if it has never been applied.
    before: Cluster | None
    after: Cluster
