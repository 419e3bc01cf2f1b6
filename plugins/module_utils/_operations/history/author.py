"""Who runs a task, as the history and the lease name them."""

from __future__ import annotations

import concurrent.futures
import getpass
import os
import socket
import subprocess
from dataclasses import dataclass

from ..._common.concurrency import background
from ..._common.environment import AWX_USER
from ..._common.errors import KopsError
from ..._common.log import log
from ..._plan.redact import shown_text
from ..._spec.cluster import Cluster
from ..._store.stores import scheme_of
from ..workspace import Workspace

# Those of AWX, GitHub Actions, GitLab CI and Jenkins, whose jobs may have no repository beside the playbook.
_COMMIT_VARIABLES = ("PROJECT_REVISION", "GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT")
# Seconds. A change does not wait longer to learn who makes it.
_PATIENCE = 10
_LONGEST_REASON = 1000


@dataclass(frozen=True)
class Author:
    reason: str | None
    identity: str | None
    user: str | None
    host: str
    commit: str | None
    job: str | None

    def __str__(self) -> str:
        details = {"as": self.identity, "AWX job": self.job, "commit": self.commit, "reason:": self.reason}
        known = (f"{label} {value}" for label, value in details.items() if value)
        return ", ".join([f"by {self.user or 'an unknown user'}", *known])


def find_author(workspace: Workspace, in_cloud: Cluster | None, asks_store: bool = True) -> Author:
    """The identity is that in the cloud of `in_cloud`, or else that at the state store."""
    identity = background(lambda: _identity(workspace, in_cloud, asks_store))
    commit, reason = _commit(), (workspace.task.reason or "").strip()
    concurrent.futures.wait([identity], _PATIENCE)
    return Author(
        reason=shown_text(reason)[:_LONGEST_REASON] or None,
        identity=identity.result() if identity.done() else None,
        user=os.environ.get(AWX_USER) or _login(),
        host=socket.gethostname(),
        commit=commit,
        # Other schedulers set JOB_ID too.
        job=os.environ.get("JOB_ID") if "AWX_HOST" in os.environ else None,
    )


def _identity(workspace: Workspace, in_cloud: Cluster | None, asks_store: bool) -> str | None:
    try:
        if in_cloud and (cloud := workspace.cloud(in_cloud)):
            return cloud.caller()
        return workspace.sessions.caller_at(scheme_of(workspace.state_store)) if asks_store else None
    except KopsError as error:
        log.info("the cloud identity is not known: %s", error)
        return None


def _login() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None


def _commit() -> str | None:
    """A task runs in its playbook's folder."""
    try:
        command = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=_PATIENCE).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return next(filter(None, map(os.environ.get, _COMMIT_VARIABLES)), None)
