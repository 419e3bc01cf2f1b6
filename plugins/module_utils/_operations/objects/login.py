"""The three ways in which a task names a Kubernetes API: a stored cluster, a host, or a kubeconfig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._common.errors import Problem, Refused, refuse
from ..._kube.client import Client
from ..._kube.connection import Credentials, Endpoint, checked_url
from ..task import Task

# The options that count only beside another.
_GOES_WITH = {
    "api_server": "cluster",
    "context": "kubeconfig",
    **dict.fromkeys(("token", "username", "client_cert", "ca_cert"), "host"),
}


@dataclass(frozen=True, kw_only=True)
class LoginTask(Task):
    cluster: str | None
    kubeconfig: Any
    context: str | None
    host: str | None
    token: str | None
    username: str | None
    password: str | None
    client_cert: str | None
    client_key: str | None
    ca_cert: str | None
    validate_certs: bool


def log_in(task: LoginTask) -> tuple[Client, str]:
    """With the namespace for objects that name none."""
    refuse(_problems(task))
    if task.cluster:
        from ..access import open_api_access
        from ..workspace import Workspace

        return open_api_access(Workspace(task), task.cluster).client, "default"
    if task.host:
        endpoint = Endpoint(checked_url(task.host, "host"), _pem(task, "ca_cert"), verify=task.validate_certs)
        secrets = (task.token, task.username, task.password)
        credentials = Credentials(_pem(task, "client_cert"), _pem(task, "client_key"), *secrets)
        return Client(endpoint, lambda: credentials), "default"
    from ..._kube.kubeconfig import Kubeconfig

    config = Kubeconfig(task.kubeconfig, task.context)
    return Client(config.endpoint(), config.credentials), config.namespace


def _problems(task: LoginTask) -> Iterator[Problem]:
    given = {name for name, value in vars(task).items() if value}
    ways = given & {"cluster", "host", "kubeconfig"} or ({"kubeconfig"} if task.context else set())
    if not ways:
        yield Problem("cluster", "is missing; name the cluster, or give kubeconfig, context or host")
    for name, way in _GOES_WITH.items():
        if name in given and way not in ways:
            yield Problem(name, f"counts only with {way}; remove it, or connect by {way}")
    if not task.validate_certs and "host" not in ways:
        yield Problem("validate_certs", "can be turned off only with host; remove it")


def _pem(task: LoginTask, name: str) -> str | None:
    value: str | None = getattr(task, name)
    if not value or "-----BEGIN" in value:
        return value
    try:
        return Path(value).expanduser().read_text()
    except (OSError, ValueError):  # not quoted, as it may be a key in another format
        raise Refused([Problem(name, "is neither PEM text nor a readable PEM file; give one of these")]) from None
