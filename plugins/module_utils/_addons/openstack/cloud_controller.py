"""OpenStack's controller manager, and the secret with which it and Cinder's driver reach the cloud."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from ..._spec.cluster import Cluster, version_tuple
from ..addon import Addon
from ..builders.cloud_controller import MANAGE_NODES, MANAGER_ROLE, WRITE_EVENTS, manager_arguments, manager_resources
from ..builders.containers import container, mount, secret_volume, selinux_options
from ..builders.objects import NULL, fields, flags, labelled, namespaced
from ..builders.rbac import READ, cluster_access, rule, service_account
from ..builders.spec import host_certificates
from ..builders.workloads import (
    CONTROL_PLANE,
    MASTER,
    NODE_CRITICAL,
    daemon_set,
    on_nodes_labelled,
    pod,
    rolling_update,
    tolerate,
)

SECRET = "openstack-project"
CONFIG_MOUNT = mount("cloudconfig", "/etc/kubernetes", True)
CONFIG_VOLUME = secret_volume("cloudconfig", SECRET)

_NAME = "openstack-cloud-provider"
_ACCOUNT = "cloud-controller-manager"
_PROGRAM = "openstack-cloud-controller-manager"
# Each setting takes the first of its variables that is set.
_LOGIN = {
    "auth-url": "OS_AUTH_URL",
    "username": "OS_USERNAME",
    "password": "OS_PASSWORD",
    "region": "OS_REGION_NAME",
    "tenant-id": "OS_TENANT_ID OS_PROJECT_ID",
    "tenant-name": "OS_TENANT_NAME OS_PROJECT_NAME",
    "domain-name": "OS_DOMAIN_NAME",
    "domain-id": "OS_DOMAIN_ID",
    "application-credential-id": "OS_APPLICATION_CREDENTIAL_ID",
    "application-credential-secret": "OS_APPLICATION_CREDENTIAL_SECRET",
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def provider_image(cluster: Cluster, name: str) -> str:
    major, minor, _patch = version_tuple(cluster.spec["kubernetesVersion"])
    return f"registry.k8s.io/provider-os/{name}:v{major}.{minor}.0"


def cloud_controller(context: Context) -> Addon:
    rules = [
        rule("leases", "get create update", "coordination.k8s.io"),
        WRITE_EVENTS,
        *MANAGE_NODES,
        rule("services", "list patch update watch"),
        rule("services/status", "patch"),
        rule("serviceaccounts", "create get"),
        rule("serviceaccounts/token", "create"),
        rule("persistentvolumes", "*"),
        rule("endpoints", f"create {READ} update"),
        rule("configmaps", READ),
        rule("secrets", "list get watch"),
    ]
    objects = [
        service_account(_ACCOUNT),
        *cluster_access(MANAGER_ROLE, _ACCOUNT, rules),
        *cluster_access("system:cloud-node-controller", "cloud-node-controller", [*MANAGE_NODES, WRITE_EVENTS]),
        daemon_set(_NAME, {"name": _NAME}, _pod(context.cluster), updateStrategy=rolling_update()),
    ]
    secret = namespaced("v1", "Secret", SECRET, stringData={"cloud.config": _cloud_config(context)})
    return Addon(
        "openstack.addons.k8s.io", "k8s-1.13-ccm", [secret, *labelled({"k8s-app": _NAME}, objects)], file="k8s-1.13"
    )


def _pod(cluster: Cluster) -> Json:
    certificates_mount, certificates_volume = host_certificates(cluster)
    manager = container(
        _PROGRAM,
        cluster.get("cloudControllerManager.image") or provider_image(cluster, _PROGRAM),
        args=[f"/bin/{_PROGRAM}", *manager_arguments(cluster)],
        resources=manager_resources(cluster),
        volumeMounts=[CONFIG_MOUNT, certificates_mount],
    )
    return pod(
        manager,
        affinity=on_nodes_labelled(CONTROL_PLANE, MASTER),
        hostNetwork=True,
        priorityClassName=NODE_CRITICAL,
        nodeSelector=NULL,
        securityContext=fields(runAsUser=1001, seLinuxOptions=selinux_options(cluster)),
        serviceAccountName=_ACCOUNT,
        tolerations=[tolerate(effect="NoSchedule"), tolerate("CriticalAddonsOnly")],
        volumes=[CONFIG_VOLUME, certificates_volume],
    )


def _cloud_config(context: Context) -> str:
    def first_set(names: str) -> str:
        return next(filter(None, map(context.environ.get, names.split())), "")

    login = {key: f'"{first_set(names).translate(_ESCAPES)}"' for key, names in _LOGIN.items()}
    paragraphs = [["[global]", *flags(login, "")], *_settings(context.cluster.get("cloudConfig.openstack", {}))]
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in paragraphs)


def _settings(config: Json) -> Iterator[list[str]]:
    if (balancer := config.get("loadbalancer")) is not None:
        balancing = {
            "floating-network-id": balancer.get("floatingNetworkID", ""),
            "lb-method": balancer.get("method", ""),
            "lb-provider": balancer.get("provider", ""),
            "use-octavia": balancer.get("useOctavia", False),
            "manage-security-groups": balancer.get("manageSecurityGroups", False),
            "enable-ingress-hostname": balancer.get("enableIngressHostname", False),
            "ingress-hostname-suffix": balancer.get("ingressHostnameSuffix") or "nip.io",
        }
        yield ["[LoadBalancer]", *flags(balancing, "")]
        if (monitor := config.get("monitor")) is not None:
            checks = {
                "delay": monitor.get("delay", ""),
                "timeout": monitor.get("timeout", ""),
                "max-retries": monitor.get("maxRetries", 0),
            }
            yield ["create-monitor=yes", *flags(checks, "monitor-")]
    if (storage := config.get("blockStorage")) is not None:
        defaults = {"bs-version": "", "ignore-volume-az": False, "ignore-volume-microversion": False}
        yield ["[BlockStorage]", *flags({key: storage.get(key, default) for key, default in defaults.items()}, "")]
    network = config.get("network", {})
    lines = [
        *flags({"ipv6-support-disabled": network.get("ipv6SupportDisabled")}, ""),
        *(
            f"{side}-network-name={name}"
            for side in ("public", "internal")
            for name in network.get(f"{side}NetworkNames", ())
        ),
        *flags({"address-sort-order": network.get("addressSortOrder")}, ""),
    ]
    if lines:
        yield ["[Networking]", *lines]
