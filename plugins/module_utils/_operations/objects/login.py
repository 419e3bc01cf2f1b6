"""The three ways in which a task names a Kubernetes API: a stored cluster, a host, or a kubeconfig."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..._common.data import Json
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


def log_in(task: Task) -> tuple[Client, str]:
    """With the namespace for objects that name none."""
    params = task.params
    refuse(_problems(params))
    if params["cluster"]:
        from ..access import open_api_access
        from ..workspace import Workspace

        return open_api_access(Workspace(task), params["cluster"]).client, "default"
    if params["host"]:
        endpoint = Endpoint(
            checked_url(params["host"], "host"), _pem(params, "ca_cert"), verify=params["validate_certs"]
        )
        secrets = (params["token"], params["username"], params["password"])
        credentials = Credentials(_pem(params, "client_cert"), _pem(params, "client_key"), *secrets)
        return Client(endpoint, lambda: credentials), "default"
    from ..._kube.kubeconfig import Kubeconfig

    config = Kubeconfig(params["kubeconfig"], params["context"])
    return Client(config.endpoint(), config.credentials), config.namespace


def _problems(params: Json) -> Iterator[Problem]:
    given = {name for name, value in params.items() if value}
    ways = given & {"cluster", "host", "kubeconfig"} or ({"kubeconfig"} if params["context"] else set())
    if not ways:
        yield Problem("cluster", "is missing; name the cluster, or give kubeconfig, context or host")
    for name, way in _GOES_WITH.items():
        if name in given and way not in ways:
            yield Problem(name, f"counts only with {way}; remove it, or connect by {way}")
    if not params["validate_certs"] and "host" not in ways:
        yield Problem("validate_certs", "can be turned off only with host; remove it")


def _pem(params: Json, name: str) -> str | None:
    value: str | None = params[name]
    if not value or "-----BEGIN" in value:
        return value
    try:
        return Path(value).expanduser().read_text()
    except (OSError, ValueError):  # not quoted, as it may be a key in another format
        raise Refused([Problem(name, "is neither PEM text nor a readable PEM file; give one of these")]) from None
