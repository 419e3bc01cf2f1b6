"""The blockers of an upgrade, as risks of its plan."""

from __future__ import annotations

from ..._plan.plan import Plan
from ..._spec.cluster import version_tuple
from .planner import Planner


def with_upgrade_blockers(planner: Planner, plan: Plan) -> Plan:
    """Only the plan that raises the control plane's version has them, so no other plan asks Kubernetes."""
    if not (planner.applied and planner.options.apply and plan.changes):
        return plan
    running = planner.applied.as_applied().spec["kubernetesVersion"]
    if version_tuple(running) >= version_tuple(planner.cluster.spec["kubernetesVersion"]):
        return plan
    from ..risks.upgrade import upgrade_blockers

    blockers = upgrade_blockers(planner.access, planner.cluster, running, asks_api=not planner.options.cloud_only)
    return plan.adding(risks=blockers.found, warnings=blockers.warnings)
