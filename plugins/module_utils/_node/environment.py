"""The environment variables that reach the nodes: proxies, the region, and credentials for the state store."""

from __future__ import annotations

import functools
import hashlib
import re
from typing import Any

from .._common.data import Json
from .._model.context import Context
from .._spec.cluster import Cluster, Group

_S3 = ("S3_ENDPOINT", "S3_REGION", "S3_ACCESS_KEY_ID", "S3_SECRET_ACCESS_KEY")
_OPENSTACK_SCOPE = (
    "OS_AUTH_URL",
    "OS_REGION_NAME",
    "OS_TENANT_ID",
    "OS_TENANT_NAME",
    "OS_PROJECT_ID",
    "OS_PROJECT_NAME",
    "OS_PROJECT_DOMAIN_ID",
    "OS_PROJECT_DOMAIN_NAME",
    "OS_DOMAIN_ID",
    "OS_DOMAIN_NAME",
)
_OPENSTACK_USER = ("OS_USERNAME", "OS_PASSWORD")
_OPENSTACK_APPLICATION = ("OS_APPLICATION_CREDENTIAL_ID", "OS_APPLICATION_CREDENTIAL_SECRET")
_SECRET_NAME = re.compile(r"(PASSWORD|SECRET|SECRET_KEY|TOKEN|ACCESS_KEY|ACCESS_KEY_ID)$")
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")


def proxy_url(cluster: Cluster) -> str:
    host, port = cluster.get("egressProxy.httpProxy.host", ""), cluster.get("egressProxy.httpProxy.port")
    return f"http://{host.removeprefix('http://')}{f':{port}' if port else ''}"


def proxy_variables(cluster: Cluster) -> dict[str, str]:
    if not cluster.has("egressProxy"):
        return {}
    url, excludes = proxy_url(cluster), cluster.get("egressProxy.excludes", "")
    return {"http_proxy": url, "https_proxy": url, "NO_PROXY": excludes, "no_proxy": excludes}


def system_variables(context: Context) -> dict[str, str]:
    """For the pods that read the state store or call the cloud, in order of name."""
    cluster = context.cluster
    passed_on = ("AWS_REGION", *_S3, *_OPENSTACK_SCOPE, *_OPENSTACK_USER, *_OPENSTACK_APPLICATION)
    variables = {name: context.environ[name] for name in passed_on if context.environ.get(name)}
    if cluster.cloud == "aws":
        variables["AWS_REGION"] = context.region
    if cluster.get("cloudConfig.openstack.insecureSkipVerify"):
        variables["KOPS_OS_TLS_INSECURE_SKIP_VERIFY"] = "true"
    return dict(sorted((variables | proxy_variables(cluster)).items()))


def boot_variables(context: Context, group: Group) -> dict[str, str]:
    """For nodeup, in order of name. Only the control plane gets credentials."""
    environ = context.environ
    names = ["GOSSIP_DNS_CONN_LIMIT"] if environ.get("GOSSIP_DNS_CONN_LIMIT") else []
    if group.is_control_plane and environ.get("S3_ENDPOINT"):
        names += _S3
    if group.is_control_plane and context.cluster.cloud == "openstack" and environ.get("OS_AUTH_URL"):
        names += _OPENSTACK_SCOPE
        names += _OPENSTACK_APPLICATION if all(map(environ.get, _OPENSTACK_APPLICATION)) else _OPENSTACK_USER
    variables = {name: environ.get(name, "") for name in names}
    if context.cluster.cloud == "aws":
        variables["AWS_REGION"] = context.region
    return dict(sorted(variables.items()))


def container_env(variables: dict[str, str]) -> list[Json]:
    """As a container's `env`, where an empty value is left out."""
    return [{"name": name, "value": value} if value else {"name": name} for name, value in variables.items()]


def concealed_value(name: str, value: str) -> str:
    """A variable's value as it may be shown. A changed credential still compares as changed."""
    if value and _SECRET_NAME.search(name):
        return _fingerprint(value)
    return _URL_LOGIN.sub(lambda login: _fingerprint(login[0]), value) if name.lower().endswith("_proxy") else value


def concealed(manifest: Any) -> Any:
    """Kubernetes objects as they may be shown, with the credentials in their containers' `env` concealed."""
    if isinstance(manifest, list):
        return [concealed(item) for item in manifest]
    if not isinstance(manifest, dict):
        return manifest
    if isinstance(name := manifest.get("name"), str) and isinstance(value := manifest.get("value"), str):
        return manifest | {"value": concealed_value(name, value)}
    return {key: concealed(item) for key, item in manifest.items()}


@functools.cache
def _fingerprint(secret: str) -> str:
    """Slow to compute and short, so that it does not help to guess a password."""
    digest = hashlib.scrypt(secret.encode(), salt=b"kopsible.kops", n=2**14, r=8, p=1, dklen=4)
    return f"(secret {digest.hex()})"
