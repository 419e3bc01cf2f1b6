"""The deprecated APIs that clients still ask for (https://kubernetes.io/blog/2020/09/03/warnings/#metrics)."""

from __future__ import annotations

import re
from typing import NamedTuple

from .client import Client
from .errors import KubeError

_SERIES = re.compile(rb"^apiserver_requested_deprecated_apis\{(.*)\} 1\r?$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="([^"]*)"')


class DeprecatedApi(NamedTuple):
    api_version: str
    resource: str
    # It is empty if no version is announced.
    removed_in: str


def requested_deprecated_apis(client: Client) -> list[DeprecatedApi]:
    """What the one API server that answers has been asked for since it started."""
    metrics = client.send("GET", "/metrics", headers={"Accept": "text/plain"})
    if b"\napiserver_" not in metrics:
        raise KubeError("Kubernetes GET /metrics", f"{client.endpoint.url} gives no metrics of an API server")
    series = (dict(_LABEL.findall(labels.decode())) for labels in _SERIES.findall(metrics))
    return sorted(
        {
            DeprecatedApi(f"{each['group']}/{each['version']}".lstrip("/"), each["resource"], each["removed_release"])
            for each in series
        }
    )
