"""The use case of `kops_terraform`: Terraform's own plan, under our checks and our lease."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused
from ..._model.etcd_members import members_of
from ..._plan.diff import Difference
from ..._plan.plan import Change, Plan
from ..._plan.risks import Hazard, Risk
from ..._plan.values import Key
from ..._store.cluster_folder import ClusterFolder
from ..._store.ownership import is_owned_by_terraform
from ..._store.progress import UNFINISHED
from ..._store.stored import read_cluster, read_settings
from ..._terraform.folder import OutputFolder
from ..changes import TERRAFORM_BLOCK
from ..identity.subject import Purpose, Subject
from ..task import Task
from ..transaction import Proposal, transact
from ..workspace import Workspace
from .delegation import Described
from .program import Step, Terraform

_VOLUMES = ("aws_ebs_volume", "google_compute_disk")
_ACTIONS: dict[str, Literal["create", "delete"]] = {"create": "create", "delete": "delete"}


@dataclass(frozen=True, kw_only=True)
class TerraformTask(Task):
    name: str
    path: str
    binary: str
    state: str
    targets: Sequence[str] = ()


def run_terraform(task: TerraformTask) -> Json:
    workspace = Workspace(task)
    if not (task.path and any(Path(task.path).glob("*.tf"))):
        raise Refused([Problem("path", f"{task.path!r} holds no .tf file; give the folder that kops_cluster wrote to")])
    OutputFolder(task.path, task.name)  # It refuses another cluster's output.
    with tempfile.TemporaryDirectory(prefix="kopsible-") as private:
        return transact(workspace, task.name, lambda folder: _propose(workspace, task, folder, Path(private)))


def _propose(workspace: Workspace, task: TerraformTask, folder: ClusterFolder, private: Path) -> Proposal:
    cluster, destroys = read_cluster(folder), task.state == "absent"
    if cluster is None and destroys:
        return Proposal(Plan({}))
    if cluster is None or not is_owned_by_terraform(folder):
        remedy = "check the name and state_store, or run kops_cluster with target: terraform first"
        raise Refused([Problem("name", f"{folder.base} holds no cluster that Terraform owns; {remedy}")])
    if destroys and read_settings(folder).deletion_protection:
        remedy = "turn it off first, with deletion_protection: false in kops_cluster"
        raise Refused([Problem("deletion_protection", f"is on for {cluster.name}; {remedy}")])
    subject = Subject(workspace, folder, Purpose.DELETE if destroys else Purpose.ROLL, cluster, cluster)
    terraform = Terraform(workspace, cluster, task.binary, Path(task.path), private)
    steps = terraform.plan(task.targets, destroys)
    risks = () if destroys else tuple(_volume_risks(subject, steps))
    plan = Plan({TERRAFORM_BLOCK: Described(TERRAFORM_BLOCK)}, tuple(map(_change, steps)), risks=risks)

    def carry_out(plan: Plan, guard: Callable[[], None]) -> None:
        if not plan.changes:
            return
        if destroys and subject.was_built:  # or a re-run would take the emptied cloud for the wrong account
            subject.begin("delete")
        try:
            terraform.apply(guard)
        except KopsError as error:
            error.result["changed"] = True
            raise
        if not task.targets and UNFINISHED in workspace.folder(task.name).entries:
            folder.delete([UNFINISHED])

    return Proposal(plan, carry_out=carry_out, subject=subject)


def _change(step: Step) -> Change:
    """Whatever neither only makes nor only destroys something counts as an update, and says what it is."""
    how = () if step.action in ("update", *_ACTIONS) else (Difference(("action",), None, step.action),)
    return Change(_ACTIONS.get(step.action, "update"), Key(TERRAFORM_BLOCK, step.address), differences=how)


def _volume_risks(subject: Subject, steps: Sequence[Step]) -> Iterator[Risk]:
    """A plan that makes every volume of a running cluster comes from the wrong state, or from none."""
    of_etcd = [step for step in steps if step.type in _VOLUMES and "-etcd-" in step.address]
    for step in of_etcd:
        if step.action in ("delete", "replace"):
            message = "Terraform would destroy this volume of etcd, with its data. Undo the change that causes it."
            yield Risk(Hazard.ETCD_VOLUME_REPLACED, step.address, message)
    makes_all = sum(step.action == "create" for step in of_etcd) >= len(members_of(subject.cluster))
    if makes_all and subject.traces and subject.traces.etcd_volumes:
        cause = f"Terraform's state lacks {subject.cluster.name}, so it would build a second copy beside the first"
        raise Refused([Problem("path", f"{cause}; check the folder, the backend and the workspace")])
