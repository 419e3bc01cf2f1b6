"""Karpenter's controller."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._common.data import Json
from ..._model.context import Context
from .. import crds
from ..addon import Addon
from ..builders.containers import capabilities, container, from_field, from_resource, http_probe, port
from ..builders.objects import disruption_budget, labelled, matching, service, service_port
from ..builders.rbac import READ, cluster_access, cluster_role, namespace_access, rule, service_account
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    HOSTNAME,
    LINUX,
    MASTER,
    ZONE,
    deployment,
    node_affinity,
    pod,
    requirement,
    spread,
    tolerate,
)
from .extensions import aggregated_to
from .karpenter_groups import AWS_API, CORE_API, node_class, node_pool
from .pods import CRITICAL_ONLY, DEFAULT_SECCOMP, sized

_ADDON, _ID = "karpenter.sh", "k8s-1.19"
_NAME = "karpenter"
_APP = {"app.kubernetes.io/instance": _NAME, "app.kubernetes.io/name": _NAME}
_USER = 65532
_GATES = "ReservedCapacity=true,SpotToSpotConsolidation=false,NodeRepair=false,NodeOverlay=false,StaticCapacity=true"


def addon(context: Context, boot_scripts: Mapping[str, Any]) -> Addon:
    group_kinds = (("karpenter.k8s.aws", "EC2NodeClass"), ("karpenter.sh", "NodePool"))
    return Addon(_ADDON, _ID, _objects(context, boot_scripts), prune=True, also_prunes=group_kinds)


def _objects(context: Context, boot_scripts: Mapping[str, Any]) -> Iterator[Json]:
    cluster, version = context.cluster, context.cluster.release.versions["karpenter"]
    yield from crds.definitions(context, _ADDON, _ID)
    yield from labelled(
        {**_APP, "app.kubernetes.io/version": version, "helm.sh/chart": f"{_NAME}-{version}"},
        [
            *_access(),
            service(_NAME, _APP, [service_port("http-metrics", 8080, "http-metrics", "TCP")], {"type": "ClusterIP"}),
            _deployment(context),
            disruption_budget(_NAME, _APP),
        ],
    )
    for group in cluster.groups_in_role("Node"):
        if group.is_karpenter:
            yield node_class(context, group, boot_scripts[group.name])
            yield node_pool(cluster, group)


def _deployment(context: Context) -> Json:
    not_on_its_own_nodes = [
        requirement("kubernetes.io/os", "In", "linux"),
        requirement(f"{CORE_API}/nodepool", "DoesNotExist"),
        requirement(CONTROL_PLANE),
    ]
    apart = {"labelSelector": matching(_APP), "topologyKey": HOSTNAME}
    template = pod(
        _container(context),
        affinity={
            **node_affinity(not_on_its_own_nodes),
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]},
        },
        automountServiceAccountToken=True,
        dnsPolicy="ClusterFirst" if context.cluster.is_ipv6_only else "Default",
        nodeSelector=LINUX,
        priorityClassName=CLUSTER_CRITICAL,
        schedulerName="default-scheduler",
        securityContext={"fsGroup": _USER, **DEFAULT_SECCOMP},
        serviceAccountName=_NAME,
        tolerations=[tolerate(key) for key in (MASTER, CONTROL_PLANE, CRITICAL_ONLY)],
        topologySpreadConstraints=[spread(_APP, ZONE, strict=False)],
    )
    strategy = {"rollingUpdate": {"maxUnavailable": 1}}
    return deployment(_NAME, _APP, template, replicas=1, revisionHistoryLimit=10, strategy=strategy)


def _container(context: Context) -> Json:
    cluster = context.cluster
    options = cluster.get("karpenter")
    return container(
        "controller",
        options["image"],
        imagePullPolicy="IfNotPresent",
        env={
            "FEATURE_GATES": options.get("featureGates") or _GATES,
            "KUBERNETES_MIN_VERSION": context.cluster.release.versions["karpenter-oldest-kubernetes"],
            "KARPENTER_SERVICE": _NAME,
            "LOG_LEVEL": options["logLevel"],
            "LOG_OUTPUT_PATHS": "stdout",
            "LOG_ERROR_OUTPUT_PATHS": "stderr",
            "METRICS_PORT": 8080,
            "HEALTH_PROBE_PORT": 8081,
            "SYSTEM_NAMESPACE": from_field("metadata.namespace"),
            "CPU_REQUESTS": from_resource("requests.cpu", containerName="controller", divisor="1m"),
            "MEMORY_LIMIT": from_resource("limits.memory", containerName="controller", divisor="0"),
            "BATCH_MAX_DURATION": "10s",
            "BATCH_IDLE_DURATION": "1s",
            "PREFERENCE_POLICY": "Respect",
            "MIN_VALUES_POLICY": "Strict",
            "CLUSTER_NAME": cluster.name,
            "CLUSTER_ENDPOINT": f"https://{cluster.api_internal_name}",
            "VM_MEMORY_OVERHEAD_PERCENT": "0.075",
            "RESERVED_ENIS": 0,
            "IGNORE_DRA_REQUESTS": True,
            "AMI_REFRESH_INTERVAL": "1m",
            "SUBNET_REFRESH_INTERVAL": "1m",
            "AWS_REGION": context.region,
        },
        ports=[port("http-metrics", 8080), port("http", 8081)],
        livenessProbe=http_probe("/healthz", "http", delay=30, timeout=30),
        readinessProbe=http_probe("/readyz", "http", delay=5, timeout=30),
        resources=sized(options, as_numbers=False, cpuRequest="500m", memoryRequest="1Gi", memoryLimit="1Gi"),
        securityContext={
            "allowPrivilegeEscalation": False,
            "capabilities": capabilities(drop="ALL"),
            "privileged": False,
            "readOnlyRootFilesystem": True,
            "runAsGroup": _USER,
            "runAsNonRoot": True,
            "runAsUser": _USER,
        },
    )


def _access() -> Iterator[Json]:
    pools, claims = "nodepools nodepools/status", "nodeclaims nodeclaims/status"
    election = [
        rule("leases", "get watch", "coordination.k8s.io"),
        rule("leases", "patch update", "coordination.k8s.io", "karpenter-leader-election"),
        rule("leases", "create", "coordination.k8s.io"),
    ]
    classes = [
        rule("ec2nodeclasses", READ, AWS_API),
        rule("ec2nodeclasses ec2nodeclasses/status", "patch update", AWS_API),
    ]
    core = [
        rule(f"{pools} {claims} nodeoverlays nodeoverlays/status", READ, CORE_API),
        rule("pods nodes persistentvolumes persistentvolumeclaims replicationcontrollers namespaces", READ),
        rule("storageclasses csinodes volumeattachments", "get watch list", "storage.k8s.io"),
        rule("daemonsets deployments replicasets statefulsets", "list watch", "apps"),
        rule("poddisruptionbudgets", READ, "policy"),
        rule("events", READ),
        rule(claims, "create delete update patch", CORE_API),
        rule(f"{pools} nodeoverlays/status", "update patch", CORE_API),
        rule("events", "create patch"),
        rule("nodes", "patch delete update"),
        rule("pods/eviction", "create"),
        rule("pods", "delete"),
    ]
    manage = f"{READ} create delete patch"
    admin = [rule(f"{pools} {claims}", manage, CORE_API), rule("ec2nodeclasses", manage, AWS_API)]
    yield service_account(_NAME, automountServiceAccountToken=False)
    yield from namespace_access(_NAME, _NAME, election)
    yield from namespace_access(f"{_NAME}-dns", _NAME, [rule("services", "get", names="kube-dns")])
    yield from cluster_access(_NAME, _NAME, classes)
    yield from cluster_access(f"{_NAME}-core", _NAME, core)
    yield cluster_role(f"{_NAME}-admin", admin, labels=aggregated_to("admin"))
