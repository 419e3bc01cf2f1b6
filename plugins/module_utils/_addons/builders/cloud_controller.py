"""What the clouds' controller managers have in common."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json
from ..._spec.cluster import Cluster
from .containers import container, host_volume, mount, resources
from .objects import NULL, flags, text
from .rbac import account_subject, role_binding, rule
from .spec import selinux_context
from .workloads import CLUSTER_CRITICAL, NOT_READY, UNINITIALIZED, pod, tolerate

_CONFIG = "/etc/kubernetes/cloud.config"
_FLAGS = {
    "master": "master",
    "v": "logLevel",
    "cloud-provider": "cloudProvider",
    "cluster-name": "clusterName",
    "allow-untagged-cloud": "allowUntaggedCloud",
    "cluster-cidr": "clusterCIDR",
    "allocate-node-cidrs": "allocateNodeCIDRs",
    "configure-cloud-routes": "configureCloudRoutes",
    "controllers": "controllers",
    "cidr-allocator-type": "cidrAllocatorType",
    "use-service-account-credentials": "useServiceAccountCredentials",
    "enable-leader-migration": "enableLeaderMigration",
    "node-status-update-frequency": "nodeStatusUpdateFrequency",
    "concurrent-node-syncs": "concurrentNodeSyncs",
    "leader-elect": "leaderElection.leaderElect",
    "leader-elect-lease-duration": "leaderElection.leaderElectLeaseDuration",
    "leader-elect-renew-deadline": "leaderElection.leaderElectRenewDeadlineDuration",
    "leader-elect-resource-lock": "leaderElection.leaderElectResourceLock",
    "leader-elect-resource-name": "leaderElection.leaderElectResourceName",
    "leader-elect-resource-namespace": "leaderElection.leaderElectResourceNamespace",
    "leader-elect-retry-period": "leaderElection.leaderElectRetryPeriod",
}

MANAGER_ROLE = "system:cloud-controller-manager"
WRITE_EVENTS = rule("events", "create patch update")
MANAGE_NODES = [rule("nodes", "*"), rule("nodes/status", "patch")]


def manager_arguments(cluster: Cluster) -> list[str]:
    given = {}
    for flag, path in _FLAGS.items():
        value = cluster.get(f"cloudControllerManager.{path}")
        if word := ",".join(value) if isinstance(value, list) else text(value):
            given[flag] = word
    defaults = {"v": 2, "cloud-provider": cluster.cloud, "use-service-account-credentials": True}
    return [
        *sorted(flags(given)),
        *flags({flag: value for flag, value in defaults.items() if flag not in given}),
        f"--cloud-config={_CONFIG}",
    ]


def manager_resources(cluster: Cluster) -> Json:
    return resources(cluster.get("cloudControllerManager.cpuRequest", "200m"))


def manager_pod(cluster: Cluster, name: str, roles: list[str], probe: Json | None = None, **rest: Any) -> Json:
    """Reads the host's cloud.config. `roles` are the control plane's taints, in the order that they are tolerated."""
    return pod(
        container(
            name,
            cluster.get("cloudControllerManager.image"),
            imagePullPolicy="IfNotPresent",
            args=manager_arguments(cluster),
            env={"KUBERNETES_SERVICE_HOST": "127.0.0.1"},
            resources=manager_resources(cluster),
            livenessProbe=probe,
            volumeMounts=[mount("cloudconfig", _CONFIG, True)],
        ),
        nodeSelector=NULL,
        tolerations=[
            tolerate(UNINITIALIZED, "NoSchedule", None, value="true"),
            *(tolerate(key, "NoSchedule", None) for key in (NOT_READY, *roles)),
        ],
        securityContext=selinux_context(cluster),
        serviceAccountName=name,
        hostNetwork=True,
        priorityClassName=CLUSTER_CRITICAL,
        volumes=[host_volume("cloudconfig", _CONFIG, "")],
        **rest,
    )


def authentication_reader(account: str) -> Json:
    return role_binding(
        "cloud-controller-manager:apiserver-authentication-reader",
        "extension-apiserver-authentication-reader",
        account_subject(account, apiGroup=""),
    )
