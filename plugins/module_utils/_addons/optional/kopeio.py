"""The two kope.io add-ons: an authentication API and an overlay network."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import NETWORKING, Addon
from ..builders.containers import container, from_field, host_volume, mount, port, resources
from ..builders.objects import NULL, SYSTEM, flags, kube_object, labelled, service, service_port
from ..builders.rbac import (
    READ,
    account_subject,
    cluster_access,
    cluster_role_binding,
    role_binding,
    rule,
    service_account,
    user_subject,
)
from ..builders.workloads import CONTROL_PLANE, MASTER, NODE_CRITICAL, daemon_set, on_nodes_labelled, pod, tolerate
from .extensions import api_service
from .pods import CRITICAL_ONLY


def authentication(cluster: Cluster) -> Addon:
    name = "authentication.kope.io"
    objects = labelled({"k8s-addon": name}, _auth_api(cluster))
    return Addon(name, "k8s-1.12", objects, {"role.kubernetes.io/authentication": "1"})


def networking(cluster: Cluster) -> Addon:
    name = "networking.kope.io"
    return Addon(name, "k8s-1.12", labelled({"k8s-addon": name}, _network_agent(cluster)), NETWORKING, prune=True)


def _auth_api(cluster: Cluster) -> Iterator[Json]:
    name, namespace = "auth-api", "kopeio-auth"
    app, account = {"app": name}, account_subject(name, namespace)
    settings = {
        "listen": "127.0.0.1:9001",
        "secure-port": 9002,
        "etcd-servers": "http://127.0.0.1:4001",
        "v": 8,
        "storage-backend": "etcd2",
    }
    template = pod(
        container(
            name,
            cluster.release.images["kopeio-authentication"],
            imagePullPolicy="Always",
            ports=[port(None, 9001, None)],
            command=[f"/{name}", *flags(settings)],
        ),
        affinity=on_nodes_labelled(CONTROL_PLANE, MASTER),
        serviceAccountName=name,
        hostNetwork=True,
        nodeSelector=NULL,
        priorityClassName=NODE_CRITICAL,
        tolerations=[*(tolerate(key, "NoSchedule", None) for key in (MASTER, CONTROL_PLANE)), tolerate(CRITICAL_ONLY)],
    )
    yield kube_object("v1", "Namespace", namespace)
    yield service_account(name, namespace=namespace)
    yield role_binding(f"{namespace}:{name}:auth-reader", "extension-apiserver-authentication-reader", account)
    yield cluster_role_binding(f"{namespace}:system:auth-delegator", "system:auth-delegator", account)
    yield from cluster_access(name, account, [rule("users", READ, "auth.kope.io")], namespace=namespace)
    yield service(name, app, [service_port(None, 443, 9002)], namespace=namespace)
    yield daemon_set(name, app, template, namespace=namespace)
    for group in ("auth.kope.io", "config.auth.kope.io"):
        yield api_service(group, "v1alpha1", {"name": name, "namespace": namespace}, (1000, 15))


def _network_agent(cluster: Cluster) -> Iterator[Json]:
    name = "kopeio-networking-agent"
    template = pod(
        container(
            "networking-agent",
            cluster.release.images["kopeio-networking"],
            resources=resources("50m", "100Mi", memory_limit="100Mi"),
            securityContext={"privileged": True},
            volumeMounts=[mount("lib-modules", "/lib/modules", True)],
            env={"NODE_NAME": from_field("spec.nodeName")},
        ),
        hostPID=True,
        hostIPC=True,
        hostNetwork=True,
        serviceAccountName=name,
        priorityClassName=NODE_CRITICAL,
        tolerations=[tolerate(effect="NoSchedule"), tolerate(effect="NoExecute")],
        volumes=[host_volume("lib-modules", "/lib/modules")],
    )
    rules = [rule("nodes", f"{READ} patch"), rule("nodes/status", "patch")]
    yield service_account(name)
    yield from cluster_access("kopeio:networking-agent", user_subject(f"system:serviceaccount:{SYSTEM}:{name}"), rules)
    yield daemon_set(name, {"name": name}, template)
