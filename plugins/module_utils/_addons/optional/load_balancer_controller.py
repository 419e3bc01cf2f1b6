"""The AWS load balancer controller. Without an IAM role of its own, it runs on the control plane."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from .. import crds
from ..addon import Addon
from ..builders.containers import container, from_field, http_probe, mount, port, scrape, secret_volume
from ..builders.objects import SYSTEM, certificate, flags, kube_object, labelled, namespaced, service, service_port
from ..builders.rbac import READ, cluster_access, namespace_access, rule, service_account
from ..builders.spec import cloud_labels
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    HOSTNAME,
    MASTER,
    deployment,
    on_nodes_labelled,
    pod,
    requirement,
    rolling_update,
    tolerate,
)
from .extensions import all_of
from .load_balancer_webhooks import CERTIFICATE, CONTROLLER, ELB, SERVICE, admission
from .pods import sized

_ADDON = f"{CONTROLLER}.addons.k8s.io"
_SECRET = "aws-load-balancer-webhook-tls"
_SELECTOR = {"app.kubernetes.io/component": "controller", "app.kubernetes.io/name": CONTROLLER}
_INSTANCE = {"app.kubernetes.io/instance": CONTROLLER}


def addon(context: Context) -> Addon:
    variant = "k8s-1.19-irsa" if context.cluster.uses_service_account_roles else "k8s-1.19"
    return Addon(_ADDON, variant, _objects(context, variant), needs_pki=True, prune=True)


def _objects(context: Context, variant: str) -> Iterator[Json]:
    yield from crds.definitions(context, _ADDON, variant)
    ingress_class = [
        kube_object(f"{ELB}/v1beta1", "IngressClassParams", "alb"),
        kube_object("networking.k8s.io/v1", "IngressClass", "alb", spec={"controller": "ingress.k8s.aws/alb"}),
    ]
    version = context.cluster.release.versions["load-balancer-controller"]
    labels = {**_INSTANCE, "app.kubernetes.io/name": CONTROLLER, "app.kubernetes.io/version": f"v{version}"}
    labels["helm.sh/chart"] = f"{CONTROLLER}-{version}"
    yield from labelled(labels, [*_access(), _deployment(context), *_serving(), *ingress_class, *admission()])


def _serving() -> Iterator[Json]:
    issuer, host = "aws-load-balancer-selfsigned-issuer", f"{SERVICE}.{SYSTEM}.svc"
    labels = {"app.kubernetes.io/component": "webhook", "prometheus.io/service-monitor": "false"}
    serving = {
        "dnsNames": [host, f"{host}.cluster.local"],
        "duration": "8760h0m0s",
        "renewBefore": "720h0m0s",
        "secretName": _SECRET,
    }
    yield service(SERVICE, _SELECTOR, [service_port("webhook-server", 443, "webhook-server")], labels=labels)
    yield namespaced("cert-manager.io/v1", "Issuer", issuer, spec={"selfSigned": {}})
    yield certificate(CERTIFICATE, issuer, serving)


def _deployment(context: Context) -> Json:
    placement: Json
    if context.cluster.uses_service_account_roles:
        peers = all_of(requirement("app.kubernetes.io/name", "In", CONTROLLER))
        apart = {"weight": 100, "podAffinityTerm": {"labelSelector": peers, "topologyKey": HOSTNAME}}
        placement = {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [apart]}}}
    else:
        placement = {
            "affinity": on_nodes_labelled(CONTROL_PLANE, MASTER),
            "tolerations": [tolerate(CONTROL_PLANE), tolerate(MASTER)],
            "hostNetwork": True,
        }
    template = pod(
        _container(context),
        labels=_INSTANCE,
        annotations=scrape(9442),
        priorityClassName=CLUSTER_CRITICAL,
        securityContext={"fsGroup": 65534},
        serviceAccountName=CONTROLLER,
        terminationGracePeriodSeconds=10,
        volumes=[secret_volume("cert", _SECRET, defaultMode=0o644)],
        **placement,
    )
    strategy = rolling_update(surge=0) if "hostNetwork" in placement else None
    return deployment(CONTROLLER, _SELECTOR, template, replicas=1, revisionHistoryLimit=10, strategy=strategy)


def _container(context: Context) -> Json:
    cluster, usual = context.cluster, "v" + context.cluster.release.versions["load-balancer-controller"]
    options = cluster.get("awsLoadBalancerController")
    settings = {
        "cluster-name": cluster.name,
        "ingress-class": "alb",
        "aws-region": context.region,
        "metrics-bind-addr": ":9442",
        "enable-waf": options.get("enableWAF", False),
        "enable-wafv2": options.get("enableWAFv2", False),
        "enable-shield": options.get("enableShield", False),
        "default-tags": cloud_labels(cluster),
    }
    return container(
        CONTROLLER,
        f"public.ecr.aws/eks/{CONTROLLER}:{options.get('version') or usual}",
        imagePullPolicy="IfNotPresent",
        args=flags(settings),
        env={"NODENAME": from_field("spec.nodeName", "v1")},
        ports=[port("webhook-server", 9443), port("metrics-server", 9442)],
        livenessProbe=http_probe("/healthz", 61779, scheme="HTTP", delay=30, timeout=10, failures=2),
        readinessProbe=http_probe("/readyz", 61779, scheme="HTTP", delay=10, timeout=10, failures=2, successes=1),
        resources=sized(
            options, as_numbers=False, cpuRequest="100m", memoryRequest="200Mi", cpuLimit="200m", memoryLimit="500Mi"
        ),
        securityContext={"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "runAsNonRoot": True},
        volumeMounts=[mount("cert", "/tmp/k8s-webhook-server/serving-certs", True)],
    )


def _access() -> Iterator[Json]:
    def each(resources: str, part: str) -> str:
        return " ".join(f"{resource}/{part}" for resource in resources.split())

    lock, gateway_api = f"{CONTROLLER}-leader", "gateway.networking.k8s.io"
    election = [
        rule("configmaps", "create"),
        rule("configmaps", "get patch update", names=lock),
        rule("leases", "create", "coordination.k8s.io"),
        rule("leases", "get update patch", "coordination.k8s.io", lock),
    ]
    configurations = "listenerruleconfigurations loadbalancerconfigurations targetgroupconfigurations"
    gateways, routes = "gatewayclasses gateways", "grpcroutes httproutes listenersets tcproutes tlsroutes udproutes"
    rules = [
        rule("configmaps", "create delete get update"),
        rule("endpoints namespaces nodes pods", READ),
        rule("events", "create patch"),
        rule("pods/status services/status", "patch update"),
        rule("services", "get list patch update watch"),
        rule("globalaccelerators", "get list patch watch", "aga.k8s.aws"),
        rule("globalaccelerators/finalizers globalaccelerators/status", "patch update", "aga.k8s.aws"),
        rule("endpointslices", READ, "discovery.k8s.io"),
        rule("albtargetcontrolconfigs", "get", ELB),
        rule("ingressclassparams", READ, ELB),
        rule("targetgroupbindings", "create delete get list patch update watch", ELB),
        rule("targetgroupbindings/status", "patch update", ELB),
        rule("ingresses", "get list patch update watch", "extensions networking.k8s.io"),
        rule("ingresses/status", "patch update", "extensions networking.k8s.io"),
        rule(configurations, "get list patch watch", "gateway.k8s.aws"),
        rule(each(configurations, "finalizers"), "patch update", "gateway.k8s.aws"),
        rule(each(configurations, "status"), "get patch update", "gateway.k8s.aws"),
        rule(f"{gateways} referencegrants", "get list patch watch", gateway_api),
        rule(each(gateways, "finalizers"), "patch update", gateway_api),
        rule(each(f"{gateways} {routes}", "status"), "get patch update", gateway_api),
        rule(routes, READ, gateway_api),
        rule(each(routes, "finalizers"), "update", gateway_api),
        rule("ingressclasses", READ, "networking.k8s.io"),
    ]
    yield service_account(CONTROLLER, automountServiceAccountToken=True)
    yield from namespace_access(f"{lock}-election-role", CONTROLLER, election, f"{lock}-election-rolebinding")
    yield from cluster_access(f"{CONTROLLER}-role", CONTROLLER, rules, f"{CONTROLLER}-rolebinding")
