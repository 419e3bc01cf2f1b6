"""The use case of `kops_kubeconfig`."""

from __future__ import annotations

import contextlib
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from ..._common import yaml_text
from ..._common.concurrency import wait_until
from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._kube.admin_config import AdminConfig
from ..._kube.connection import Endpoint
from ..._pki.certificates import Keypair, checked_keypair, facts, is_issued_by
from ..._sessions.sandbox import api_address
from ..._store.local import LocalStore
from ..._store.store import ABSENT, Conflict
from ..access import Access, open_api_access
from ..task import Task
from ..workspace import Workspace

_MODE = 0o600
_LONGEST_LIFETIME = 10 * 365 * 24 * 3600
_PATIENCE = 60


@dataclass(frozen=True, kw_only=True)
class KubeconfigTask(Task):
    name: str
    dest: str | None
    context: str | None
    use_context: bool
    lifetime: int
    renew_before: int | None
    internal: bool


def export_kubeconfig(task: KubeconfigTask) -> Json:
    refuse(_option_problems(task))
    export = _Export(open_api_access(Workspace(task), task.name), task)
    if task.dest is None:
        return export.returned()
    path = Path(task.dest).resolve()

    def merged() -> Json | None:
        with contextlib.suppress(Conflict):  # a play's other hosts may be adding their clusters
            return export.merged_into(path)
        return None

    return wait_until(merged, f"others to stop changing {path}", _PATIENCE, longest_pause=0.5)


def _option_problems(task: KubeconfigTask) -> Iterator[Problem]:
    if not 0 < task.lifetime <= _LONGEST_LIFETIME:
        yield Problem("lifetime", "is out of range; give seconds, from 1 up to ten years")
    elif not 0 <= (task.renew_before or 0) <= task.lifetime:
        yield Problem("renew_before", f"is out of range; give seconds, from 0 up to the lifetime of {task.lifetime}")
    if task.dest is not None and Path(task.dest).is_dir():
        yield Problem("dest", "is a folder; name a file, such as ~/.kube/config")


def _endpoint(access: Access, task: KubeconfigTask) -> Endpoint:
    """Other tools do not go through the sandbox's proxy, so they get its address on loopback."""
    endpoint = access.endpoint(task.internal)
    direct = access.workspace.sandboxed and not task.api_server and api_address(access.cluster.name)
    return replace(endpoint, url=direct) if direct else endpoint


class _Export:
    def __init__(self, access: Access, task: KubeconfigTask) -> None:
        self._access, self._task = access, task
        self._context = self._task.context or access.cluster.name
        self._lifetime = timedelta(seconds=self._task.lifetime)
        self._endpoint = _endpoint(access, task)

    def _described(self, keypair: Keypair) -> Json:
        expires = f"{facts(keypair.certificate).not_after:%Y-%m-%dT%H:%M:%SZ}"
        return {"context": self._context, "server": self._endpoint.url, "expires": expires}

    def returned(self) -> Json:
        keypair = self._access.admin_keypair(self._lifetime)
        return self._described(keypair) | {
            "kubeconfig": AdminConfig(self._context).merged(self._endpoint, keypair, True)
        }

    def merged_into(self, path: Path) -> Json:
        files, url = LocalStore(), f"file://{path}"
        blob = files.read(url)
        try:
            existing = AdminConfig(self._context, blob.data if blob else b"")
        except ValueError as error:
            raise Refused([Problem("dest", f"{path} is no kubeconfig, as {error}; mend it or name another")]) from None
        refuse(existing.problems())
        kept = self._still_good(existing)
        keypair = kept or self._access.admin_keypair(self._lifetime)
        document = existing.merged(self._endpoint, keypair, self._task.use_context)
        mode = stat.S_IMODE(path.stat().st_mode) if blob else _MODE
        if not self._task.check_mode:
            if document != existing.document:
                files.write(url, yaml_text.dump(document).encode(), blob.version if blob else ABSENT)
            path.chmod(_MODE)
        notes = {
            f"entries of {self._context} for {self._endpoint.url}": document != existing.document,
            "a new certificate and key (redacted)": not kept,
            f"mode {_MODE:04o}, which was {mode:04o}": mode != _MODE,
        }
        lines = "".join(f"+{note}\n" for note, applies in notes.items() if applies)
        diff = {"diff": {"prepared": lines}} if self._task.diff and lines else {}
        return {"changed": bool(lines), "dest": str(path), **self._described(keypair), **diff}

    def _still_good(self, existing: AdminConfig) -> Keypair | None:
        renew_before = self._task.renew_before
        margin = self._lifetime / 2 if renew_before is None else timedelta(seconds=renew_before)
        try:
            keypair = existing.keypair()
            checked_keypair(keypair.certificate, keypair.private_key)
        except ValueError:
            return None
        known = facts(keypair.certificate)
        lasts = known.not_after - datetime.now(timezone.utc) > margin
        is_admin = "O=system:masters" in known.subject.split(",")
        is_ours = is_issued_by(keypair.certificate, self._access.authority.signer.certificate)
        return keypair if lasts and is_admin and is_ours else None
