"""The use case of `kops_state_store`."""

from __future__ import annotations

from dataclasses import dataclass

from .._common.data import Json
from .._common.errors import CloudError
from .._store.buckets import Bucket, GcsBucket, S3Bucket, SwiftContainer
from .._store.store import bucket_and_key
from .._store.stores import scheme_of
from .summary.summary import with_summary
from .task import Task
from .workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class StateStoreTask(Task):
    location: str | None
    project: str | None
    update: bool


def manage_state_store(task: StateStoreTask) -> Json:
    workspace = Workspace(task)
    url = workspace.state_store
    created, missing = False, []
    if bucket := _bucket(workspace, task, url):
        prefix = bucket_and_key(url + "/")[1]
        holds_files = bucket.holds_files(prefix)
        created = holds_files is None
        if created:
            missing = list(bucket.protections)
        # An empty bucket may be what an interrupted run left.
        elif task.update or not (holds_files or (prefix and _serves_others(bucket))):
            missing = bucket.missing_protections()
        if not task.check_mode:
            _converge(bucket, created, missing)
    result = {"changed": created or bool(missing), "state_store": url, "created": created, "enabled": missing}
    if task.diff and result["changed"]:
        before = {} if created else dict.fromkeys(missing, False)
        result["diff"] = {
            "before_header": url,
            "after_header": url,
            "before": before,
            "after": dict.fromkeys(missing, True),
        }
    return with_summary(url, result, planned=task.check_mode)


def _bucket(workspace: Workspace, task: StateStoreTask, url: str) -> Bucket | None:
    scheme, name = scheme_of(url), bucket_and_key(url)[0]
    if scheme == "s3":
        return S3Bucket(workspace.sessions.aws, name, task.location)
    if scheme == "gs":
        return GcsBucket(workspace.sessions.google, name, task.location, task.project)
    return SwiftContainer(workspace.sessions.openstack, name) if scheme == "swift" else None


def _serves_others(bucket: Bucket) -> bool:
    """Whoever may list only the store's own folder shares the bucket."""
    try:
        return bool(bucket.holds_files(""))
    except CloudError as error:
        if error.status == 403:
            return True
        raise


def _converge(bucket: Bucket, create: bool, missing: list[str]) -> None:
    if create:
        bucket.create()
    # One at a time: S3 refuses two changes of a bucket at once.
    for protection in bucket.missing_protections() if create else missing:
        bucket.protect(protection)
