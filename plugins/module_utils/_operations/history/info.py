"""The use case of `kops_history_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.data import Json
from ..._plan.redact import shown
from ..._store.history import HISTORY, Record, read_history
from ..fleet.spec_info import documents_of
from ..task import Task
from ..workspace import Workspace
from .revision import find_revision
from .specs import cluster_in


@dataclass(frozen=True, kw_only=True)
class HistoryTask(Task):
    name: str
    revision: int | None
    reveal: bool


def history_info(task: HistoryTask) -> Json:
    folder = Workspace(task).folder(task.name)
    folder.read_ahead([HISTORY])
    records = read_history(folder)
    if task.revision is not None:
        records = [find_revision(records, task.revision)]
    return {"name": task.name, "revisions": [_described(record, task) for record in reversed(records)]}


def _described(record: Record, task: HistoryTask) -> Json:
    """A hundred whole manifests of a large cluster would take Ansible many seconds, so one has to be asked for."""
    cluster = cluster_in(record.spec)
    documents = [cluster.document()] if task.revision is None else documents_of(cluster)
    definition = documents if task.reveal else shown(documents)
    described = record.facts() | {"spec": definition[0]["spec"], "instance_groups": list(cluster.groups_by_name)}
    del described["removed"]
    return described if task.revision is None else described | {"definition": definition}
