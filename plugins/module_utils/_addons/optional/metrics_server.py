"""metrics-server, which serves the resource metrics API."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.containers import (
    capabilities,
    container,
    empty_volume,
    http_probe,
    mount,
    port,
    resources,
    secret_volume,
)
from ..builders.objects import SYSTEM, certificate, matching, namespaced, service, service_port
from ..builders.rbac import (
    READ,
    cluster_access,
    cluster_role,
    cluster_role_binding,
    role_binding,
    rule,
    service_account,
)
from ..builders.workloads import CLUSTER_CRITICAL, LINUX, deployment, pod, spread_out
from .extensions import aggregated_to, api_service, trusting
from .pods import DEFAULT_SECCOMP

_NAME = "metrics-server"
_ADDON = f"{_NAME}.addons.k8s.io"
_APP = {"k8s-app": _NAME}
_API = "metrics.k8s.io"
_SECRET = f"{_NAME}-tls"


def addon(cluster: Cluster) -> Addon:
    # As in kOps, an unset `insecure` gets a CA, although only `false` makes use of it.
    return Addon(_ADDON, "k8s-1.11", _objects(cluster), _APP, needs_pki=not cluster.get("metricsServer.insecure"))


def _objects(cluster: Cluster) -> Iterator[Json]:
    secure = not cluster.get("metricsServer.insecure", True)
    readers = aggregated_to("admin", "edit", "view")
    yield service_account(_NAME)
    yield cluster_role("system:aggregated-metrics-reader", [rule("pods nodes", READ, _API)], labels=readers)
    yield from cluster_access(f"system:{_NAME}", _NAME, [rule("nodes/metrics", "get"), rule("pods nodes", READ)])
    yield role_binding(f"{_NAME}-auth-reader", "extension-apiserver-authentication-reader", _NAME)
    yield cluster_role_binding(f"{_NAME}:system:auth-delegator", "system:auth-delegator", _NAME)
    yield service(_NAME, _APP, [{**service_port("https", 443, "https", "TCP"), "appProtocol": "https"}])
    yield _deployment(cluster, secure)
    trust = trusting(_NAME) if secure else None
    yield api_service(_API, "v1beta1", {"name": _NAME, "namespace": SYSTEM}, (100, 100), trust)
    yield namespaced("policy/v1", "PodDisruptionBudget", _NAME, spec={"minAvailable": 1, "selector": matching(_APP)})
    if secure:
        serving = {"secretName": _SECRET, "usages": ["server auth"], "dnsNames": [f"{_NAME}.{SYSTEM}.svc"]}
        yield certificate(_NAME, _ADDON, {**serving, "duration": "2160h", "renewBefore": "360h"})


def _deployment(cluster: Cluster, secure: bool) -> Json:
    address = "Hostname" if cluster.cloud == "aws" and not cluster.is_ipv6_only else "InternalIP"
    with_certificate = ["--tls-cert-file=/srv/tls.crt", "--tls-private-key-file=/srv/tls.key"]
    template = pod(
        container(
            _NAME,
            cluster.get("metricsServer.image") or cluster.release.images["metrics-server"],
            imagePullPolicy="IfNotPresent",
            args=[
                "--secure-port=10250",
                "--kubelet-use-node-status-port",
                "--metric-resolution=15s",
                f"--kubelet-preferred-address-types={address}",
                *(with_certificate if secure else ["--cert-dir=/tmp", "--kubelet-insecure-tls"]),
            ],
            ports=[port("https", 10250)],
            livenessProbe=http_probe("/livez", "https", scheme="HTTPS", period=10, failures=3),
            readinessProbe=http_probe("/readyz", "https", scheme="HTTPS", delay=20, period=10, failures=3),
            resources=resources("100m", "200Mi"),
            securityContext={
                "allowPrivilegeEscalation": False,
                "capabilities": capabilities(drop="ALL"),
                "readOnlyRootFilesystem": True,
                "runAsNonRoot": True,
                "runAsUser": 1000,
                **DEFAULT_SECCOMP,
            },
            volumeMounts=[mount("certs", "/srv") if secure else None, mount("tmp-dir", "/tmp")],
        ),
        nodeSelector=LINUX,
        priorityClassName=CLUSTER_CRITICAL,
        serviceAccountName=_NAME,
        topologySpreadConstraints=spread_out(_APP),
        volumes=[secret_volume("certs", _SECRET) if secure else None, empty_volume("tmp-dir")],
    )
    return deployment(_NAME, _APP, template, replicas=2)
