"""Cilium: its operator and proxies, and the add-on as a whole."""

from __future__ import annotations

from collections.abc import Iterator

from ...._common import yaml_text
from ...._common.data import Json
from ...._common.errors import Problem, Refused
from ...._common.log import log
from ...._model.context import Context
from ...._spec.cluster import Cluster
from ...addon import NETWORKING, Addon
from ...builders.containers import capabilities, config_volume, from_config_map, mount, port
from ...builders.objects import config_map, disruption_budget, flags, kube_object, labelled, namespaced, service_port
from ...builders.rbac import service_account
from ...builders.spec import cloud_labels
from ...builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    MASTER,
    NOT_READY,
    UNINITIALIZED,
    controller_replicas,
    deployment,
    on_nodes_labelled,
    rolling_update,
    tolerate,
)
from .access import access
from .agent import IPSEC_SECRET, agent
from .common import (
    AGENTS,
    CONFIG_FOLDER,
    CONFIG_MAP,
    NAME,
    NODE_VARIABLES,
    PART_OF,
    api_variables,
    cilium_container,
    cilium_pod,
    etcd_mounts,
    etcd_volumes,
    health_probe,
    metrics_service,
    option,
    part,
    requests,
    same_node_as,
)
from .hubble import hubble
from .settings import settings

_OPERATOR = "cilium-operator"


def cilium(context: Context) -> Addon:
    cluster = context.cluster
    keys = _ipsec_keys(context)
    has_hubble = bool(option(cluster, "hubble.enabled"))
    objects = [
        namespaced("v1", "Secret", IPSEC_SECRET, stringData=keys) if keys else None,
        service_account("cilium"),
        service_account(_OPERATOR),
        config_map(CONFIG_MAP, settings(cluster)),
        *labelled(PART_OF, access(cluster)),
        agent(cluster, bool(keys)),
        *_operator(cluster),
        *(hubble(cluster) if has_hubble else ()),
        *(_ingress(cluster) if option(cluster, "ingress.enabled") else ()),
        *(_gateway(cluster) if option(cluster, "gatewayAPI.enabled") else ()),
    ]
    return Addon(
        NAME, "k8s-1.16", objects, NETWORKING, "k8s-1.16-v1.15", needs_rolling_update="all", needs_pki=has_hubble
    )


def _ipsec_keys(context: Context) -> Json:
    try:
        keys = yaml_text.load(context.secrets.get("ciliumpassword") or "{}")
    except ValueError:  # Its message quotes the secret.
        keys = None
    if not isinstance(keys, dict):
        remedy = "Store it in the form `keys: 3+ rfc4106(gcm(aes)) <key> 128`."
        raise Refused([Problem("secrets.ciliumpassword", f"It is not a YAML mapping. {remedy}")])
    return keys


def _operator(cluster: Cluster) -> Iterator[Json]:
    app = {"io.cilium/app": "operator"}
    selector = {**app, "name": _OPERATOR}
    labels = {**selector, **part(_OPERATOR)}
    program = cilium_container(
        cluster,
        _OPERATOR,
        "operator",
        command=[_OPERATOR],
        args=flags({"config-dir": CONFIG_FOLDER, "debug": "$(CILIUM_DEBUG)", "eni-tags": cloud_labels(cluster)}),
        env={**NODE_VARIABLES, "CILIUM_DEBUG": from_config_map(CONFIG_MAP, "debug", True), **api_variables(cluster)},
        ports=[port("prometheus", 9963, hostPort=9963)] if option(cluster, "enablePrometheusMetrics") else None,
        resources=requests(cluster),
        livenessProbe=health_probe(cluster, 9234, delay=60, period=10, timeout=3),
        readinessProbe=health_probe(cluster, 9234, delay=0, period=5, timeout=3, failures=5),
        volumeMounts=[mount("cilium-config-path", CONFIG_FOLDER, True), *etcd_mounts(cluster)],
        securityContext={"allowPrivilegeEscalation": False, "capabilities": capabilities(drop="ALL")},
    )
    taints = (CONTROL_PLANE, MASTER, NOT_READY, UNINITIALIZED, "node.cilium.io/agent-not-ready")
    template = cilium_pod(
        _OPERATOR,
        program,
        labels=labels,
        annotations=option(cluster, "operatorPodAnnotations"),
        securityContext={"seccompProfile": {"type": "RuntimeDefault"}},
        hostNetwork=True,
        priorityClassName=CLUSTER_CRITICAL,
        affinity={**on_nodes_labelled(CONTROL_PLANE, MASTER), "podAntiAffinity": same_node_as(app)},
        tolerations=[tolerate(key) for key in taints],
        volumes=[config_volume("cilium-config-path", CONFIG_MAP), *etcd_volumes(cluster)],
    )
    replicas, strategy = controller_replicas(cluster), rolling_update("50%", "25%")
    yield deployment(_OPERATOR, selector, template, labels=labels, replicas=replicas, strategy=strategy)
    yield disruption_budget(_OPERATOR, selector, labels=labels)


def _ingress(cluster: Cluster) -> Iterator[Json]:
    yield kube_object(
        "networking.k8s.io/v1", "IngressClass", "cilium", spec={"controller": "cilium.io/ingress-controller"}
    )
    if (option(cluster, "ingress.defaultLoadBalancerMode") or "shared") != "shared":
        return
    name = option(cluster, "ingress.sharedLoadBalancerServiceName")
    if not name:
        log.warning(
            "Cilium's shared ingress service has no name, as with kOps, so Kubernetes will reject it."
            " Set spec.networking.cilium.ingress.sharedLoadBalancerServiceName, for example to cilium-ingress."
        )
    ports = [service_port("http", 80, None, "TCP"), service_port("https", 443, None, "TCP")]
    spec = {"ports": ports, "type": "LoadBalancer", "externalTrafficPolicy": "Cluster"}
    yield namespaced("v1", "Service", name, labels={"cilium.io/ingress": "true", **PART_OF}, spec=spec)
    # Cilium takes the traffic before it gets here, but a service needs some endpoint.
    nowhere = {"addresses": [{"ip": "192.192.192.192"}], "ports": [{"port": 9999}]}
    yield namespaced("v1", "Endpoints", name, subsets=[nowhere])


def _gateway(cluster: Cluster) -> Iterator[Json]:
    if option(cluster, "enablePrometheusMetrics"):
        yield metrics_service("cilium-agent", "envoy-metrics", 9964, {**AGENTS, **part("cilium-agent")})
    spec = {"controllerName": "io.cilium/gateway-controller", "description": "The default Cilium GatewayClass"}
    yield kube_object("gateway.networking.k8s.io/v1", "GatewayClass", "cilium", spec=spec)
