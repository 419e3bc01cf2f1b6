"""Calico: its configuration, its controllers, and Typha, which fans out the API's updates in large clusters."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from ..._spec.cluster import Cluster
from .. import crds
from ..addon import NETWORKING, Addon
from ..builders.containers import container, exec_probe, http_probe, port
from ..builders.objects import SYSTEM, config_map, disruption_budget, fields, labelled, service, service_port, text
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    LINUX,
    MASTER,
    deployment,
    node_affinity,
    pod,
    requirement,
    rolling_update,
    tolerate,
)
from ..optional.pods import CRITICAL_ONLY, DEFAULT_SECCOMP
from .calico_access import access
from .calico_node import API_ENDPOINT, CONFIG, FROM_API_ENDPOINT, image, node_agent

_NAME, _ID = "networking.projectcalico.org", "k8s-1.25"
_TYPHA = "calico-typha"
_TYPHA_PORT = 5473
_TYPHA_SHUTDOWN_SECONDS = 300


def addon(context: Context) -> Addon:
    return Addon(_NAME, _ID, _objects(context), NETWORKING, prune=True)


def _objects(context: Context) -> Iterator[Json]:
    cluster = context.cluster
    options = cluster.get("networking.calico")
    if options.get("bpfEnabled"):
        # Without kube-proxy, nothing serves the API's cluster address until Calico runs.
        endpoint = {"KUBERNETES_SERVICE_HOST": cluster.api_internal_name, "KUBERNETES_SERVICE_PORT": 443}
        yield config_map(API_ENDPOINT, endpoint)
    mode = options.get("encapsulationMode", "")
    settings = {
        "typha_service_name": _TYPHA if options.get("typhaReplicas") else "none",
        "calico_backend": "bird" if mode == "ipip" else mode,
        "veth_mtu": options.get("mtu", 0),
        "cni_network_config": _cni_config(cluster, options),
    }
    yield config_map(CONFIG, settings)
    yield from crds.definitions(context, _NAME, _ID)
    yield from access()
    yield node_agent(cluster, options)
    yield from _controllers(cluster, options)
    if options.get("typhaReplicas"):
        yield from _typha(cluster, options)


def _cni_config(cluster: Cluster, options: Json) -> str:
    """Calico's installer fills in the `__NAMES__`, so this is not yet JSON."""
    ipv6 = cluster.is_ipv6_only
    plugin = fields(
        type="calico",
        log_level="info",
        log_file_path="/var/log/calico/cni/cni.log",
        datastore_type="kubernetes",
        nodename="__KUBERNETES_NODE_NAME__",
        mtu="<mtu>",
        ipam=fields(
            assign_ipv4=text(not ipv6),
            assign_ipv6=text(ipv6),
            type="host-local" if ipv6 else "calico-ipam",
            ranges="<ranges>" if ipv6 else None,
        ),
        container_settings={"allow_ip_forwarding": True} if options.get("allowIPForwarding") else None,
        policy={"type": "k8s"},
        kubernetes={"kubeconfig": "__KUBECONFIG_FILEPATH__"},
    )
    host_ports = {"type": "portmap", "snat": True, "capabilities": "<capabilities>"}
    config = json.dumps({"name": "k8s-pod-network", "cniVersion": "0.3.1", "plugins": [plugin, host_ports]}, indent=2)
    # It is compared word by word, so these are spaced as in a cluster that kOps made.
    return (
        config.replace('"<mtu>"', "__CNI_MTU__")
        .replace('"<ranges>"', '[[{ "subnet": "usePodCidrIPv6" }]]')
        .replace('"<capabilities>"', '{"portMappings": true}')
    )


def _controllers(cluster: Cluster, options: Json) -> list[Json]:
    name = "calico-kube-controllers"
    app = {"k8s-app": name}
    linux = requirement("kubernetes.io/os", "In", "linux")
    template = pod(
        container(
            name,
            image(cluster, "kube-controllers"),
            imagePullPolicy="IfNotPresent",
            env={"ENABLED_CONTROLLERS": "node,loadbalancer", "DATASTORE_TYPE": "kubernetes"},
            livenessProbe=exec_probe("/usr/bin/check-status", "-l", delay=10, period=10, timeout=10, failures=6),
            readinessProbe=exec_probe("/usr/bin/check-status", "-r", period=10),
            securityContext={"runAsNonRoot": True},
        ),
        affinity=node_affinity([requirement(CONTROL_PLANE), linux], [requirement(MASTER), linux]),
        tolerations=[tolerate(CRITICAL_ONLY), *(tolerate(key, "NoSchedule", None) for key in (MASTER, CONTROL_PLANE))],
        serviceAccountName=name,
        securityContext=DEFAULT_SECCOMP,
        priorityClassName=CLUSTER_CRITICAL,
    )
    template["metadata"] |= {"name": name, "namespace": SYSTEM}
    controllers = deployment(name, app, template, replicas=1, strategy={"type": "Recreate"})
    return labelled(app, [controllers, disruption_budget(name, app)])


def _typha(cluster: Cluster, options: Json) -> list[Json]:
    app = {"k8s-app": _TYPHA}
    metrics = options.get("typhaPrometheusMetricsEnabled", False)
    metrics_port = options.get("typhaPrometheusMetricsPort") or 9093
    settings = {
        "LOGSEVERITYSCREEN": "info",
        "LOGFILEPATH": "none",
        "LOGSEVERITYSYS": "none",
        "CONNECTIONREBALANCINGMODE": "kubernetes",
        "DATASTORETYPE": "kubernetes",
        "HEALTHENABLED": True,
        "SHUTDOWNTIMEOUTSECS": _TYPHA_SHUTDOWN_SECONDS,
        "PROMETHEUSMETRICSENABLED": metrics,
        "PROMETHEUSMETRICSPORT": metrics_port,
    }
    template = pod(
        container(
            _TYPHA,
            image(cluster, "typha"),
            imagePullPolicy="IfNotPresent",
            ports=[port(_TYPHA, _TYPHA_PORT), port("metrics", metrics_port) if metrics else None],
            envFrom=FROM_API_ENDPOINT,
            env={f"TYPHA_{name}": value for name, value in settings.items()},
            livenessProbe=http_probe("/liveness", 9098, host="localhost", delay=30, period=30, timeout=10),
            readinessProbe=http_probe("/readiness", 9098, host="localhost", period=10, timeout=10),
            securityContext={"runAsNonRoot": True, "allowPrivilegeEscalation": False},
        ),
        annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"},
        nodeSelector=LINUX,
        hostNetwork=True,
        terminationGracePeriodSeconds=_TYPHA_SHUTDOWN_SECONDS,
        tolerations=[tolerate(CRITICAL_ONLY), tolerate(effect="NoSchedule"), tolerate(effect="NoExecute")],
        serviceAccountName="calico-node",
        priorityClassName=CLUSTER_CRITICAL,
        securityContext={"fsGroup": 65534, **DEFAULT_SECCOMP},
    )
    replicas, strategy = options["typhaReplicas"], rolling_update(1, "100%")
    return labelled(
        app,
        [
            service(_TYPHA, app, [service_port(_TYPHA, _TYPHA_PORT, _TYPHA, "TCP")]),
            deployment(_TYPHA, app, template, replicas=replicas, revisionHistoryLimit=2, strategy=strategy),
            disruption_budget(_TYPHA, app),
        ],
    )
