"""cert-manager: the controller, the injector of CA bundles, and the webhook."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..._model.context import Context
from .. import crds
from ..addon import Addon
from ..builders.containers import capabilities, container, from_field, http_probe, port
from ..builders.objects import SYSTEM, flags, labelled, service, service_port, text
from ..builders.rbac import service_account
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    LINUX,
    MASTER,
    deployment,
    on_nodes_labelled,
    pod,
    requirement,
    tolerate,
)
from . import cert_manager_access as access
from .cert_manager_access import CONTROLLER, INJECTOR, WEBHOOK, WEBHOOK_CA
from .extensions import all_of, intercept, webhook, webhooks
from .pods import DEFAULT_SECCOMP

_NAME, _ID = "certmanager.io", "k8s-1.16"
_METRICS_PORT = 9402
_METRICS = port("http-metrics", _METRICS_PORT)


def addon(context: Context) -> Addon:
    return Addon(_NAME, _ID, _objects(context), {}, prune=True)


def _objects(context: Context) -> Iterator[Json]:
    version = context.cluster.release.versions["cert-manager"]
    yield from crds.definitions(context, _NAME, _ID)
    yield from labelled(_labels(version, "cainjector"), [*access.injector(), *_injector(version)])
    yield from labelled(_labels(version, "controller"), [*access.controller(), *_controller(version, context)])
    yield from labelled(_labels(version, "webhook"), [*access.webhook(), *_webhook(version)])


def _selector(component: str) -> dict[str, str]:
    return {
        "app.kubernetes.io/name": CONTROLLER if component == "controller" else component,
        "app.kubernetes.io/instance": CONTROLLER,
        "app.kubernetes.io/component": component,
    }


def _labels(version: str, component: str) -> dict[str, str]:
    selector = _selector(component)
    return {**selector, "app": selector["app.kubernetes.io/name"], "app.kubernetes.io/version": version}


def _image(version: str, component: str) -> str:
    return f"quay.io/jetstack/cert-manager-{component}:{version}"


def _container(version: str, component: str, args: list[str], env: Json | None = None, **rest: Any) -> Json:
    return container(
        f"cert-manager-{component}",
        _image(version, component),
        imagePullPolicy="IfNotPresent",
        args=["--v=2", *args],
        env={"POD_NAMESPACE": from_field("metadata.namespace"), **(env or {})},
        securityContext={
            "allowPrivilegeEscalation": False,
            "capabilities": capabilities(drop="ALL"),
            "readOnlyRootFilesystem": True,
        },
        **rest,
    )


def _component(
    version: str, name: str, component: str, main: Json, ports: list[Json], **pod_fields: Any
) -> Iterator[Json]:
    scrape = {"path": "/metrics", "scrape": "true", "port": str(_METRICS_PORT)}
    template = pod(
        main,
        labels=_labels(version, component),
        annotations={f"prometheus.io/{key}": value for key, value in scrape.items()},
        serviceAccountName=name,
        enableServiceLinks=False,
        priorityClassName=CLUSTER_CRITICAL,
        securityContext={"runAsNonRoot": True, **DEFAULT_SECCOMP},
        nodeSelector=LINUX,
        affinity=on_nodes_labelled(CONTROL_PLANE, MASTER),
        tolerations=[tolerate(CONTROL_PLANE), tolerate(MASTER)],
        **pod_fields,
    )
    yield service_account(name, automountServiceAccountToken=True)
    yield service(name, _selector(component), ports, {"type": "ClusterIP"})
    yield deployment(name, _selector(component), template, replicas=1)


def _injector(version: str) -> Iterator[Json]:
    main = _container(version, "cainjector", [f"--leader-election-namespace={SYSTEM}"], ports=[_METRICS])
    return _component(
        version, INJECTOR, "cainjector", main, [service_port("http-metrics", _METRICS_PORT, protocol="TCP")]
    )


def _controller(version: str, context: Context) -> Iterator[Json]:
    options = context.cluster.get("certManager")
    settings = {
        "cluster-resource-namespace": "$(POD_NAMESPACE)",
        "leader-election-namespace": SYSTEM,
        "acme-http01-solver-image": _image(version, "acmesolver"),
        "max-concurrent-challenges": 60,
        "enable-certificate-owner-ref": True,
    }
    if "defaultIssuer" in options:
        issuer = {"name": options["defaultIssuer"], "kind": "ClusterIssuer", "group": "cert-manager.io"}
        settings |= {f"default-issuer-{key}": value for key, value in issuer.items()}
    gates = [f"--feature-gates={gate}={text(on)}" for gate, on in sorted(options.get("featureGates", {}).items())]
    main = _container(
        version,
        "controller",
        flags(settings) + gates,
        {"AWS_REGION": context.region if context.cluster.cloud == "aws" else None},
        ports=[_METRICS, port("http-healthz", 9403)],
        livenessProbe=http_probe(
            "/livez", "http-healthz", scheme="HTTP", delay=10, period=10, timeout=15, failures=8, successes=1
        ),
    )
    ports = [service_port("tcp-prometheus-servicemonitor", _METRICS_PORT, "http-metrics", "TCP")]
    servers = options.get("nameservers")
    own_dns = {"dnsPolicy": "None", "dnsConfig": {"nameservers": servers}} if servers else {}
    return _component(version, CONTROLLER, "controller", main, ports, **own_dns)


def _webhook(version: str) -> Iterator[Json]:
    def probe(path: str, delay: int, period: int) -> Json:
        return http_probe(
            path, "healthcheck", scheme="HTTP", delay=delay, period=period, timeout=1, failures=3, successes=1
        )

    settings = {
        "secure-port": 10250,
        "dynamic-serving-ca-secret-namespace": "$(POD_NAMESPACE)",
        "dynamic-serving-ca-secret-name": WEBHOOK_CA,
    }
    hosts = (WEBHOOK, f"{WEBHOOK}.$(POD_NAMESPACE)", f"{WEBHOOK}.$(POD_NAMESPACE).svc")
    main = _container(
        version,
        "webhook",
        flags(settings) + [f"--dynamic-serving-dns-names={host}" for host in hosts],
        ports=[port("https", 10250), port("healthcheck", 6080), _METRICS],
        livenessProbe=probe("/livez", 60, 10),
        readinessProbe=probe("/healthz", 5, 5),
    )
    ports = [service_port("https", 443, "https", "TCP"), service_port("metrics", _METRICS_PORT, "http-metrics", "TCP")]
    yield from _component(version, WEBHOOK, "webhook", main, ports)

    trust = {"cert-manager.io/inject-ca-from-secret": f"{SYSTEM}/{WEBHOOK_CA}"}
    requests = intercept("CREATE", "certificaterequests", "cert-manager.io")
    everything = intercept("CREATE UPDATE", "*/*", "cert-manager.io acme.cert-manager.io")
    not_exempt = all_of(requirement("cert-manager.io/disable-validation", "NotIn", "true"))
    yield webhooks("Mutating", WEBHOOK, trust, _hook("/mutate", requests))
    yield webhooks("Validating", WEBHOOK, trust, _hook("/validate", everything, namespaceSelector=not_exempt))


def _hook(path: str, rule: Json, **rest: Any) -> Json:
    name = "webhook.cert-manager.io"
    return webhook(name, WEBHOOK, path, rule, reviews="v1", matchPolicy="Equivalent", timeoutSeconds=30, **rest)
