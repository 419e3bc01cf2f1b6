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
from ..._common.log import log
from ..._kube.config_entries import ConfigEntries, certificate_login
from ..._kube.connection import Endpoint
from ..._pki.certificates import Keypair, checked_keypair, facts, is_issued_by
from ..._plan.risks import Hazard, unknown_risk_problems
from ..._sessions.sandbox import api_address
from ..._store.local import LocalStore
from ..._store.store import ABSENT, Conflict
from ..access import ADMIN_GROUP, Access, open_api_access
from ..workspace import Workspace
from .logins import LoginTask, exec_plugin, login_problems

_MODE = 0o600
_LONGEST_LIFETIME = 10 * 365 * 24 * 3600
_SAFE_ADMIN_DAYS = 30
_PATIENCE = 60


@dataclass(frozen=True, kw_only=True)
class KubeconfigTask(LoginTask):
    name: str
    dest: str | None
    context: str | None
    use_context: bool
    lifetime: int
    renew_before: int | None
    internal: bool


def export_kubeconfig(task: KubeconfigTask) -> Json:
    refuse([*_option_problems(task), *login_problems(task), *unknown_risk_problems(task.allow_risks)])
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


def _check_lifetime(task: KubeconfigTask) -> None:
    """Without `dest`, even check mode hands out a certificate that works, so a warning would not do."""
    risk = Hazard.LASTING_ADMIN_CERTIFICATE.value
    is_long = task.lifetime > timedelta(days=_SAFE_ADMIN_DAYS).total_seconds()
    if not is_long or ADMIN_GROUP not in task.certified_groups or risk in task.allow_risks:
        return
    cause = f"is over {_SAFE_ADMIN_DAYS} days, and a certificate for {ADMIN_GROUP} can be neither revoked nor limited"
    problem = Problem("lifetime", f"{cause}; shorten it, give user and other groups, or add {risk} to allow_risks")
    if not (task.check_mode and task.dest):
        raise Refused([problem])
    log.warning("This task needs approval. %s", problem)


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
        self._plugin = exec_plugin(task, access.cluster)
        self._endpoint = _endpoint(access, task)

    def _new_keypair(self) -> Keypair | None:
        task = self._task
        if task.login != "certificate":
            return None
        _check_lifetime(task)
        return self._access.client_keypair(task.user, task.certified_groups, self._lifetime)

    def _login(self, keypair: Keypair | None) -> Json:
        if keypair:
            return certificate_login(keypair)
        return {"exec": self._plugin} if self._plugin else {}

    def _described(self, keypair: Keypair | None) -> Json:
        known = facts(keypair.certificate) if keypair else None
        return {
            "context": self._context,
            "server": self._endpoint.url,
            "credentials": self._task.login,
            "user": known and known.common_name,
            "groups": sorted(known.organizations) if known else [],
            "expires": known and f"{known.not_after:%Y-%m-%dT%H:%M:%SZ}",
        }

    def returned(self) -> Json:
        keypair = self._new_keypair()
        document = ConfigEntries(self._context).merged(self._endpoint, self._login(keypair), True)
        return self._described(keypair) | {"kubeconfig": document}

    def merged_into(self, path: Path) -> Json:
        files, url = LocalStore(), f"file://{path}"
        blob = files.read(url)
        try:
            existing = ConfigEntries(self._context, blob.data if blob else b"")
        except ValueError as error:
            raise Refused([Problem("dest", f"{path} is no kubeconfig, as {error}; mend it or name another")]) from None
        refuse(existing.problems(self._plugin.get("command"), brings_login=self._task.login != "none"))
        kept = self._still_good(existing) if self._task.login == "certificate" else None
        keypair = kept or self._new_keypair()
        document = existing.merged(self._endpoint, self._login(keypair), self._task.use_context)
        mode = stat.S_IMODE(path.stat().st_mode) if blob else _MODE
        if not self._task.check_mode:
            if document != existing.document:
                files.write(url, yaml_text.dump(document).encode(), blob.version if blob else ABSENT)
            path.chmod(_MODE)
        notes = {
            f"entries of {self._context} for {self._endpoint.url}": document != existing.document,
            "a new certificate and key (redacted)": keypair is not kept,
            f"mode {_MODE:04o}, which was {mode:04o}": mode != _MODE,
        }
        lines = "".join(f"+{note}\n" for note, applies in notes.items() if applies)
        diff = {"diff": {"prepared": lines}} if self._task.diff and lines else {}
        return {"changed": bool(lines), "dest": str(path), **self._described(keypair), **diff}

    def _still_good(self, existing: ConfigEntries) -> Keypair | None:
        renew_before = self._task.renew_before
        margin = self._lifetime / 2 if renew_before is None else timedelta(seconds=renew_before)
        try:
            keypair = existing.keypair()
            checked_keypair(keypair.certificate, keypair.private_key)
        except ValueError:
            return None
        known = facts(keypair.certificate)
        lasts = known.not_after - datetime.now(timezone.utc) > margin
        has_groups = known.organizations == set(self._task.certified_groups)
        is_wanted = has_groups and self._task.user in (None, known.common_name)
        is_ours = is_issued_by(keypair.certificate, self._access.authority.signer.certificate)
        return keypair if lasts and is_wanted and is_ours else None
