"""What Cilium's parts share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._common.data import Json
from ...._spec.cluster import Cluster
from ...builders.containers import (
    config_volume,
    container,
    from_field,
    host_volume,
    http_probe,
    mount,
    resources,
    scrape,
)
from ...builders.objects import Labels, fields, matching, service, service_port
from ...builders.workloads import HOSTNAME, LINUX, pod

NAME = "networking.cilium.io"
CONFIG_MAP = "cilium-config"
CONFIG_FOLDER = "/tmp/cilium/config-map"
AGENTS = {"k8s-app": "cilium"}
PART_OF = {"app.kubernetes.io/part-of": "cilium"}
OWNER_READS = 0o400
NODE_VARIABLES = {
    "K8S_NODE_NAME": from_field("spec.nodeName", "v1"),
    "CILIUM_K8S_NAMESPACE": from_field("metadata.namespace", "v1"),
}


def option(cluster: Cluster, path: str, default: Any = None) -> Any:
    return cluster.get(f"networking.cilium.{path}", default)


def part(name: str) -> Json:
    return {**PART_OF, "app.kubernetes.io/name": name}


def cilium_container(cluster: Cluster, name: str, image: str = "cilium", **rest: Any) -> Json:
    return container(
        name,
        f"{option(cluster, 'registry') or 'quay.io'}/cilium/{image}:{option(cluster, 'version')}",
        imagePullPolicy="IfNotPresent",
        terminationMessagePolicy="FallbackToLogsOnError",
        **rest,
    )


def cilium_pod(account: str, *containers: Json | None, token: bool = True, **rest: Any) -> Json:
    return pod(
        *containers,
        restartPolicy="Always",
        serviceAccountName=account,
        automountServiceAccountToken=token,
        nodeSelector=LINUX,
        **rest,
    )


def api_variables(cluster: Cluster) -> Json:
    """The API's service works only once Cilium does."""
    return {"KUBERNETES_SERVICE_HOST": cluster.api_internal_name, "KUBERNETES_SERVICE_PORT": 443}


def requests(cluster: Cluster) -> Json:
    return resources(option(cluster, "cpuRequest", "25m"), option(cluster, "memoryRequest", "128Mi"))


def health_probe(cluster: Cluster, number: int, **rest: Any) -> Json:
    return http_probe("/healthz", number, host="::1" if cluster.is_ipv6_only else "127.0.0.1", scheme="HTTP", **rest)


def same_node_as(labels: Labels) -> Json:
    return {
        "requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": matching(labels), "topologyKey": HOSTNAME}]
    }


def etcd_mounts(cluster: Cluster) -> list[Json]:
    mounts = [
        mount("etcd-config-path", "/var/lib/etcd-config", True),
        mount("etcd-secrets", "/var/lib/etcd-secrets", True),
    ]
    return mounts if option(cluster, "etcdManaged") else []


def etcd_volumes(cluster: Cluster) -> list[Json]:
    items = [{"key": "etcd-config", "path": "etcd.config"}]
    volumes = [
        config_volume("etcd-config-path", CONFIG_MAP, defaultMode=OWNER_READS, items=items),
        host_volume("etcd-secrets", "/etc/kubernetes/pki/cilium", "Directory"),
    ]
    return volumes if option(cluster, "etcdManaged") else []


def projected_secrets(name: str, *secrets: Json) -> Json:
    return {
        "name": name,
        "projected": {"defaultMode": OWNER_READS, "sources": [{"secret": secret} for secret in secrets]},
    }


def tls_files(secret: str, paths: Mapping[str, str], optional: bool | None = True) -> Json:
    return fields(name=secret, optional=optional, items=[{"key": key, "path": path} for key, path in paths.items()])


def metrics_service(name: str, port_name: str, number: int, labels: Labels) -> Json:
    ports, headless = [service_port(port_name, number, port_name, "TCP")], {"clusterIP": "None", "type": "ClusterIP"}
    return service(name, AGENTS, ports, headless, labels=labels, annotations=scrape(number))
