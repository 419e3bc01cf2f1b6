"""Changing a cluster behind the back of Terraform, which owns it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._plan.risks import Hazard, Risk
from ..._store.kinds import SPEC
from ..._store.ownership import is_owned_by_terraform
from ..._store.progress import UNFINISHED
from ..identity.subject import Subject
from .situation import Situation


def applied_directly(situation: Situation) -> Iterator[Risk]:
    options = situation.options
    if not options.apply or options.writes_terraform or not is_owned_by_terraform(situation.folder):
        return
    if options.target == "direct" or any(change.key.kind != SPEC for change in situation.plan.changes):
        message = (
            "Terraform owns this cluster, and would undo a direct change or stumble over it. Use kops_cluster "
            "with target: terraform, or only store the change with apply: false."
        )
        yield Risk(Hazard.OWNED_BY_TERRAFORM, f"cluster {situation.after.name}", message)


def deleted_directly(subject: Subject) -> Iterator[Risk]:
    """Output that is not known to have been applied may be waiting in a pipeline, and would need the keys."""
    if not is_owned_by_terraform(subject.folder):
        return
    if subject.is_applied or UNFINISHED in subject.folder.entries or (subject.traces and not subject.traces.is_empty):
        message = (
            "Terraform owns this cluster, and its next apply would build it again without keys. Destroy it there first."
        )
        yield Risk(Hazard.OWNED_BY_TERRAFORM, f"cluster {subject.cluster.name}", message)
