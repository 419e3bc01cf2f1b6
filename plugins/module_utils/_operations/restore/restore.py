"""The use case of `kops_etcd_restore`."""

from __future__ import annotations

from ..._common.data import Json
from ..._common.errors import KopsError, refuse
from ..diagnosis.quoting import diagnosed
from ..history.recording import RecordingLease
from .decision import Decider, Decision, workers_to_roll
from .site import Site
from .stages import Stages
from .task import RestoreTask


def restore_etcd(task: RestoreTask) -> Json:
    refuse(task.problems())
    site = Site(task)
    decision = Decider(site).decide()
    if decision.result["changed"] and not task.check_mode:
        with RecordingLease(site.workspace, site.folder, "a restore", site.cluster) as lease:
            if lease.others_wrote:
                site = Site(task)
                decision = Decider(site).decide()
            if decision.result["changed"]:
                _carry_out(site, decision, lease)
    return decision.result | {"workers": workers_to_roll(site)}


def _carry_out(site: Site, decision: Decision, lease: RecordingLease) -> None:
    with diagnosed(site.task, site.task.name), lease.recording(site.folder, site.cluster, "restore", decision.result):
        try:
            Stages(site, decision, lease.check).run()
        except KopsError as error:
            error.result |= decision.result
            raise
