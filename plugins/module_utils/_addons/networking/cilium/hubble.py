"""Hubble, which shows the flows that Cilium sees."""

from __future__ import annotations

from collections.abc import Iterator

from ...._common.data import Json
from ...._spec.cluster import Cluster
from ...builders.containers import capabilities, config_volume, mount, port, timing
from ...builders.objects import NULL, certificate, config_map, fields, service, service_port
from ...builders.rbac import service_account
from ...builders.workloads import deployment, rolling_update
from .common import (
    AGENTS,
    NAME,
    cilium_container,
    cilium_pod,
    metrics_service,
    option,
    part,
    projected_secrets,
    same_node_as,
    tls_files,
)

_RELAY = "hubble-relay"
_RELAYS = {"k8s-app": _RELAY}
_TLS = "/var/lib/hubble-relay/tls"
_USER = 65532


def hubble(cluster: Cluster) -> Iterator[Json]:
    mesh_name = option(cluster, "clusterName", "")
    labels = {**_RELAYS, **part(_RELAY)}
    yield service_account(_RELAY, automountServiceAccountToken=False)
    yield config_map(f"{_RELAY}-config", {"config.yaml": _relay_config(mesh_name)})
    yield service(_RELAY, _RELAYS, [service_port(None, 80, "grpc", "TCP")], {"type": "ClusterIP"}, labels=labels)
    if option(cluster, "hubble.metrics"):
        yield metrics_service("hubble-metrics", "hubble-metrics", 9965, {"k8s-app": "hubble", **part("hubble")})
    peers = [service_port("peer-service", 443, 4244, "TCP")]
    yield service(
        "hubble-peer", AGENTS, peers, {"internalTrafficPolicy": "Local"}, labels={**AGENTS, **part("hubble-peer")}
    )
    yield deployment(_RELAY, _RELAYS, _relay_pod(cluster), labels=labels, replicas=2, strategy=rolling_update(1))
    yield _certificate(f"{_RELAY}-client-certs", f"{_RELAY}-client", "client auth")
    servers = f"*.{mesh_name.replace('.', '-')}.hubble-grpc.cilium.io"
    yield _certificate("hubble-server-certs", servers, "server auth", "client auth")


def _relay_config(mesh_name: str) -> str:
    config = {
        "cluster-name": f'"{mesh_name}"',
        "peer-service": '"hubble-peer.kube-system.svc.cluster.local.:443"',
        "listen-address": ":4245",
        "gops": "true",
        "gops-port": '"9893"',
        **dict.fromkeys(("retry-timeout", "sort-buffer-len-max", "sort-buffer-drain-timeout"), ""),
        "tls-hubble-client-cert-file": f"{_TLS}/client.crt",
        "tls-hubble-client-key-file": f"{_TLS}/client.key",
        "tls-hubble-server-ca-files": f"{_TLS}/hubble-server-ca.crt",
        "disable-server-tls": "true",
    }
    return "".join(f"{key}: {value}".rstrip() + "\n" for key, value in config.items())


def _relay_pod(cluster: Cluster) -> Json:
    def probe(**times: int) -> Json:
        return {"grpc": {"port": 4222}, **timing(**times)}

    seccomp = {"seccompProfile": {"type": "RuntimeDefault"}}
    relay = cilium_container(
        cluster,
        _RELAY,
        _RELAY,
        command=[_RELAY],
        args=["serve", "--debug" if option(cluster, "debug") else None],
        ports=[port("grpc", 4245, None)],
        readinessProbe=probe(timeout=3),
        livenessProbe=probe(delay=10, period=10, timeout=10, failures=12),
        startupProbe=probe(delay=10, period=3, failures=20),
        securityContext=fields(
            allowPrivilegeEscalation=False,
            capabilities=capabilities(drop="ALL"),
            runAsGroup=_USER,
            runAsNonRoot=True,
            runAsUser=_USER,
            **seccomp,
        ),
        volumeMounts=[mount("config", "/etc/hubble-relay", True), mount("tls", _TLS, True)],
    )
    paths = {"tls.crt": "client.crt", "tls.key": "client.key", "ca.crt": "hubble-server-ca.crt"}
    return cilium_pod(
        _RELAY,
        relay,
        token=False,
        labels=part(_RELAY),
        securityContext={"fsGroup": _USER, **seccomp},
        priorityClassName=NULL,
        terminationGracePeriodSeconds=1,
        affinity={"podAffinity": same_node_as(AGENTS)},
        volumes=[
            config_volume("config", f"{_RELAY}-config", items=[{"key": "config.yaml", "path": "config.yaml"}]),
            projected_secrets("tls", tls_files(f"{_RELAY}-client-certs", paths, optional=None)),
        ],
    )


def _certificate(name: str, subject: str, *usages: str) -> Json:
    spec = {
        "secretName": name,
        "commonName": subject,
        "dnsNames": [subject],
        "duration": "8760h0m0s",
        "privateKey": {"rotationPolicy": "Always"},
        "isCA": False,
        "usages": ["signing", "key encipherment", *usages],
    }
    return certificate(name, NAME, spec)
