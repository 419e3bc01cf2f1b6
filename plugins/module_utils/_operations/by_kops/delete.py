"""Deleting a cluster with kops. It deletes the cloud's resources, and then we empty the store."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._common.errors import KopsError, Problem, refuse
from ..._kops.changes import data_volumes, deletion_steps, with_steps
from ..._kops.output import Doomed, doomed_resources
from ..._model.etcd_members import members_of
from ..._model.traces import Traces
from ..._plan.apply import apply_plan
from ..._plan.plan import Plan
from ..._spec.cluster import Cluster
from ..access import Access
from ..orchestration.deletion import Deletion
from ..transaction import Proposal
from .handed_over import handover_problems

_COMMAND = "delete cluster"
_MACHINES = ("instance", "server", "droplet", "vmscaleset")


def cloud_deletion(deletion: Deletion) -> Proposal:
    subject, in_store = deletion.subject, deletion.plan_for_store()
    if subject.cloud and subject.namesake:
        return Proposal(in_store)
    access = Access(subject.workspace, subject.folder, subject.cluster)
    with access.kops() as kops:
        kops.hide_stores()
        doomed = doomed_resources(kops.program.ask(_COMMAND))
    if subject.cloud is None:
        subject.look = lambda: _traces(doomed, subject.cluster)
        doomed = [] if subject.namesake else doomed
    refuse(_problems(deletion, data_volumes(doomed, access.cluster)))
    refuse(handover_problems(access, doomed))
    plan = with_steps(in_store.without(in_store.changes), deletion_steps(doomed), access.cluster)

    def carry_out(_plan: Plan, guard: Callable[[], None]) -> None:
        if doomed:
            with access.kops() as kops:
                kops.hide_stores()
                try:
                    kops.program.act(guard, _COMMAND)
                except KopsError as error:
                    error.result["changed"] = True
                    raise
        apply_plan(in_store, guard)

    return Proposal(plan.adding(changes=in_store.changes), carry_out=carry_out)


def _traces(doomed: list[Doomed], cluster: Cluster) -> Traces:
    """For a cloud that only kops can look into."""
    volumes = [each.name for each in doomed for member in members_of(cluster) if member.has_volume_named(each.name)]
    return Traces(any(each.kind.lower() in _MACHINES for each in doomed), volumes)


def _problems(deletion: Deletion, volumes: list[str]) -> Iterator[Problem]:
    """kops deletes all that it finds, and cannot be told to spare anything."""
    if volumes and not deletion.purge_data:
        cause = f"kops would also delete volumes that may hold data: {', '.join(volumes)}"
        yield Problem("purge_data", f"{cause}; set it to true, or take the cluster's tags off those that must stay")
    if deletion.lifecycle_overrides:
        cause = "kops delete cluster has no overrides, and deletes all that is tagged as the cluster's"
        yield Problem("lifecycle_overrides", f"{cause}; leave the option out to accept that")
