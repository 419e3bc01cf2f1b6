"""What the cluster's DNS servers have in common."""

from __future__ import annotations

import json
from typing import Any

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..builders.containers import container, http_probe, port, resources
from ..builders.objects import SYSTEM, flags, service, service_port
from ..builders.rbac import cluster_access, rule, service_account
from ..builders.workloads import deployment, pod

DNS_APP = {"k8s-app": "kube-dns"}
CLUSTER_SERVICE = {"kubernetes.io/cluster-service": "true"}
DNS_PROTOCOLS = {"dns": "UDP", "dns-tcp": "TCP"}
DNS_PORTS = [port(name, 53, protocol) for name, protocol in DNS_PROTOCOLS.items()]


def block(header: str, *directives: str | None) -> str:
    """A section of a Corefile."""
    lines = [f"    {line}" for directive in directives if directive for line in directive.splitlines()]
    return "\n".join([f"{header} {{", *lines, "}\n"])


def dns_service(cluster: Cluster, title: str, *more_ports: Json, **rest: Any) -> Json:
    result = service(
        "kube-dns",
        DNS_APP,
        [*(service_port(name, 53, None, protocol) for name, protocol in DNS_PROTOCOLS.items()), *more_ports],
        {"clusterIP": cluster.get("kubeDNS.serverIP")},
        labels={**DNS_APP, **CLUSTER_SERVICE, "kubernetes.io/name": title},
        **rest,
    )
    # Without a version, `kubectl replace` cannot update a service.
    result["metadata"]["resourceVersion"] = "0"
    return result


def liveness(path: str, number: int) -> Json:
    return http_probe(path, number, scheme="HTTP", delay=60, timeout=5, successes=1, failures=5)


def autoscaler(cluster: Cluster, target: str, **pod_spec: Any) -> list[Json]:
    """Scales the deployment `target` with the size of the cluster."""
    name = f"{target}-autoscaler"
    linear = {"coresPerReplica": 256, "nodesPerReplica": 16, "preventSinglePointFailure": True}
    options = {
        "namespace": SYSTEM,
        "configmap": name,
        "target": f"Deployment/{target}",
        "default-params": json.dumps({"linear": linear}, separators=(",", ":")),
        "logtostderr": True,
        "v": 2,
    }
    program = container(
        "autoscaler",
        cluster.get("kubeDNS.cpaImage") or cluster.release.images[name],
        command=["/cluster-proportional-autoscaler", *flags(options)],
        resources=resources("20m", "10Mi"),
    )
    rules = [
        rule("nodes", "list watch"),
        rule("replicationcontrollers/scale", "get update"),
        rule("deployments/scale replicasets/scale", "get update", "extensions apps"),
        rule("configmaps", "get create"),
    ]
    app = {"k8s-app": name}
    return [
        service_account(name),
        *cluster_access(name, name, rules),
        deployment(name, app, pod(program, serviceAccountName=name, **pod_spec), labels={**app, **CLUSTER_SERVICE}),
    ]
