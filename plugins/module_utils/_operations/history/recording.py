"""Adding a run to a cluster's history. The record is written before the first change, so that no kill loses it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timezone

from ..._common.concurrency import background
from ..._common.data import Json
from ..._common.errors import KopsError
from ..._common.log import log
from ..._pki.kinds import SECRET
from ..._plan.plan import Change
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.history import HISTORY, Action, Outcome, Record, history_bytes, read_history
from ..._store.kinds import SPEC
from ..._store.lease import Lease
from ..._store.own_files import erase_old_versions
from ..._store.stored import CONFIG, SSH_KEY, read_cluster
from ..workspace import Workspace
from .author import find_author
from .specs import spec_after, stored_spec

_FOUND = "The spec as this collection found it. Another tool or a person had stored it."


class RecordingLease(Lease):
    """A lease that names who holds it, and under which that run adds its record.

    `in_cloud` is the cluster, if the task works in its cloud. A run that `ends_cluster` adds no record.
    """

    def __init__(
        self,
        workspace: Workspace,
        folder: ClusterFolder,
        purpose: str,
        in_cloud: Cluster | None,
        ends_cluster: bool = False,
    ) -> None:
        if not ends_cluster:
            folder.prefetch([HISTORY])
        self._author = find_author(workspace, in_cloud, asks_store=not ends_cluster)
        super().__init__(folder, purpose, workspace.task.lock_timeout, str(self._author))

    @contextlib.contextmanager
    def recording(
        self,
        folder: ClusterFolder,
        stored: Cluster | None,
        action: Action,
        planned: Json,
        changes: Sequence[Change] = (),
    ) -> Iterator[Json]:
        """Records the block as one run. `folder` and `stored` must be no older than the lease.

        `planned` is the result that the run means to have, of which `summary` and `plan_digest` are kept. The block is
        given a copy to update. If that says in the end that nothing has `changed`, the record is taken back.
        """
        before = stored_spec(folder, stored)
        deleted = (change.key for change in changes if change.action == "delete")
        removed = [str(key) for key in deleted if key.kind in (SPEC, SECRET, SSH_KEY)]
        facts = {"action": action, "spec": spec_after(before, changes), "removed": removed, **asdict(self._author)}
        entry = _Entry(self, folder, before, facts)
        result = planned | {"changed": True}
        entry.write("unfinished", result)
        try:
            yield result
        except KopsError as error:
            entry.close("failed", result | error.result)
            raise
        entry.close("done", result)

    def record_mended(self, folder: ClusterFolder, result: Json) -> None:
        """Records that lost files have come back. Others may still be damaged, and that must not fail this task."""
        try:
            spec = stored_spec(folder, read_cluster(folder))
            if CONFIG in spec:
                _Entry(self, folder, {}, {"action": "restore", "spec": spec, **asdict(self._author)}).write(
                    "done", result
                )
        except KopsError as error:
            log.warning("The history has no record of this task: %s", error)


class _Entry:
    """`before` is the spec that the run came upon, and `facts` holds fields of its record."""

    def __init__(self, lease: Lease, folder: ClusterFolder, before: Json, facts: Json) -> None:
        self._lease, self._url = lease, folder.url(HISTORY)
        self._store = folder.stores.of(self._url)
        self._earlier = read_history(folder)
        self._version = folder.version(HISTORY)
        if self._earlier:  # Each holds all but the last record, so they would only fill the bucket.
            background(lambda: erase_old_versions(self._store, self._url))
        last, now = self._earlier[-1] if self._earlier else None, f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
        found = Record(
            revision=last.revision + 1 if last else 1,
            time=now,
            action="found",
            outcome="done",
            summary=_FOUND,
            spec=before,
        )
        # Without it, there would be no way back to that spec. After an interrupted run, it is only half of one.
        is_news = last.outcome == "done" and last.spec != before if last else before != facts["spec"]
        self._found = [found] if before and is_news else []
        revision = found.revision + len(self._found)
        self._record = replace(found, revision=revision, **facts)

    def write(self, outcome: Outcome, result: Json) -> None:
        record = replace(
            self._record, outcome=outcome, summary=result.get("summary") or "", plan_digest=result.get("plan_digest")
        )
        self._put([*self._earlier, *self._found, record])

    def close(self, outcome: Outcome, result: Json) -> None:
        """The run's own result matters more than a failure here."""
        try:
            if result["changed"]:
                self.write(outcome, result)
            else:
                self._put(self._earlier)
        except (KopsError, OSError) as error:
            log.warning("Revision %d stays marked as unfinished in the history: %s", self._record.revision, error)

    def _put(self, records: list[Record]) -> None:
        self._lease.check()
        if records:
            self._version = self._store.write(self._url, history_bytes(records), self._version)
        else:
            self._store.delete([self._url])
