"""external-dns, in the place of kOps's own DNS controller."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from ..._node.environment import system_variables
from ..addon import Addon
from ..builders.containers import capabilities, container, http_probe, port, resources
from ..builders.objects import NULL, service, service_port
from ..builders.rbac import cluster_access, rule, service_account
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    MASTER,
    NOT_READY,
    deployment,
    on_nodes_labelled,
    pod,
    tolerate,
)

_NAME = "external-dns"
_ADDON = f"{_NAME}.addons.k8s.io"
_APP = {"k8s-app": _NAME}
_PROVIDERS = {"aws": "aws", "gce": "google", "openstack": "designate"}
_NOBODY = 65534


def addon(context: Context) -> Addon:
    return Addon(_ADDON, "k8s-1.19", _objects(context))


def _objects(context: Context) -> Iterator[Json]:
    labels = {**_APP, "k8s-addon": _ADDON, "version": context.cluster.release.versions["external-dns-label"]}
    template = pod(
        _container(context),
        labels=labels,
        affinity=on_nodes_labelled(CONTROL_PLANE, MASTER),
        priorityClassName=CLUSTER_CRITICAL,
        serviceAccountName=_NAME,
        securityContext={"fsGroup": _NOBODY},
        tolerations=[tolerate(key, "NoSchedule", None) for key in (CONTROL_PLANE, MASTER, NOT_READY)],
        dnsPolicy="Default",
        hostNetwork=True,
        nodeSelector=NULL,
    )
    rules = [
        rule("services endpoints pods", "get watch list"),
        rule("ingresses", "get watch list", "extensions networking.k8s.io"),
        rule("nodes", "list watch"),
    ]
    yield service_account(_NAME)
    yield from cluster_access(f"kops:{_NAME}", _NAME, rules)
    yield deployment(_NAME, _APP, template, labels=labels, replicas=1, strategy={"type": "Recreate"})
    yield service(_NAME, _APP, [service_port("http", 80, "http", "TCP")], {"type": "ClusterIP"})


def _container(context: Context) -> Json:
    cluster = context.cluster
    namespace = cluster.get("externalDns.watchNamespace")
    passed_on = system_variables(context) if cluster.cloud == "openstack" else {}
    credentials = {name: value for name, value in passed_on.items() if name.startswith("OS_")}
    return container(
        _NAME,
        cluster.release.images["external-dns"],
        args=[
            f"--provider={_PROVIDERS[cluster.cloud]}",
            f"--google-project={context.account}" if cluster.cloud == "gce" else None,
            "--events",
            "--source=ingress" if cluster.get("externalDns.watchIngress", True) else None,
            "--source=pod",
            "--source=service",
            "--compatibility=kops-dns-controller",
            "--registry=txt",
            f"--txt-owner-id=kops-{cluster.name}",
            f"--zone-id-filter={cluster.get('dnsZone', '')}",
            f"--namespace={namespace}" if namespace else None,
        ],
        env={"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": 443, **credentials},
        ports=[port("http", 7979)],
        livenessProbe=http_probe("/healthz", "http", delay=10, period=10, timeout=5, failures=2, successes=1),
        readinessProbe=http_probe("/healthz", "http", delay=5, period=10, timeout=5, failures=6, successes=1),
        resources=resources("50m", "50Mi"),
        securityContext={
            "runAsNonRoot": True,
            "runAsUser": _NOBODY,
            "readOnlyRootFilesystem": True,
            "capabilities": capabilities(drop="ALL"),
        },
    )
