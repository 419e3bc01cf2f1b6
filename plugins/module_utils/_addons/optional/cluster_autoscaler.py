"""The cluster autoscaler, and the groups that it may resize."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from ..._model.gce_names import group_manager_name, zone_shares
from ..._spec.cluster import Cluster, Group
from ..addon import Addon
from ..builders.containers import container, http_probe, port
from ..builders.objects import NULL, config_map, disruption_budget, flags, labelled, service, service_port
from ..builders.rbac import cluster_access, namespace_access, rule, service_account
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    MASTER,
    controller_replicas,
    deployment,
    on_nodes_labelled,
    pod,
    requirement,
    rolling_update,
    spread_out,
    tolerate,
)
from .extensions import all_of
from .pods import sized

_NAME = "cluster-autoscaler"
_ADDON = f"{_NAME}.addons.k8s.io"
_APP = {"app": _NAME}
_LABELS = {"app.kubernetes.io/name": _NAME, "k8s-addon": _ADDON, "k8s-app": _NAME}
_PORT = 8085
# Flags, and the fields that they come from.
_SCALING_FLAGS = {
    "ignore-daemonsets-utilization": "ignoreDaemonSetsUtilization",
    "scale-down-utilization-threshold": "scaleDownUtilizationThreshold",
    "skip-nodes-with-custom-controller-pods": "skipNodesWithCustomControllerPods",
    "skip-nodes-with-local-storage": "skipNodesWithLocalStorage",
    "skip-nodes-with-system-pods": "skipNodesWithSystemPods",
    "scale-down-delay-after-add": "scaleDownDelayAfterAdd",
    "scale-down-unneeded-time": "scaleDownUnneededTime",
    "scale-down-unready-time": "scaleDownUnreadyTime",
    "new-pod-scale-up-delay": "newPodScaleUpDelay",
    "max-node-provision-time": "maxNodeProvisionTime",
}


def addon(context: Context) -> Addon:
    return Addon(_ADDON, "k8s-1.15", labelled(_LABELS, _objects(context)))


def _objects(context: Context) -> Iterator[Json]:
    options = context.cluster.get("clusterAutoscaler")
    ports = [service_port("http", _PORT, _PORT, "TCP")]
    yield from _access()
    yield disruption_budget(_NAME, {"k8s-app": _NAME})
    yield service(_NAME, {"app.kubernetes.io/name": _NAME}, ports, {"type": "ClusterIP"})
    if options.get("expander") == "priority" and options.get("createPriorityExpanderConfig"):
        yield config_map(f"{_NAME}-priority-expander", {"priorities": _priorities(context.cluster)})
    yield _deployment(context, options)


def _priorities(cluster: Cluster) -> str:
    patterns: dict[str, list[str]] = cluster.get("clusterAutoscaler.customPriorityExpanderConfig", {})
    if not patterns:
        patterns = {}
        for group in cluster.groups_in_role("Node"):
            if group.has("autoscale"):
                patterns.setdefault(str(group.get("autoscalePriority", 0)), []).append(f"{group.name}.{cluster.name}")
    return "\n".join("\n- ".join([f"{priority}:", *names]) for priority, names in sorted(patterns.items()))


def _node_groups(context: Context) -> list[str]:
    """Each as `least:most:name`."""
    cluster = context.cluster
    found: dict[str, str] = {}
    for group in cluster.groups_in_role("Node"):
        if not group.get("autoscale", True):
            continue
        if cluster.cloud == "gce":
            found.update(_zonal_groups(context, group))
        else:
            found[group.name] = f"{group.get('minSize', 0)}:{group.get('maxSize', 0)}:{group.name}.{cluster.name}"
    return [found[name] for name in sorted(found)]


def _zonal_groups(context: Context, group: Group) -> Iterator[tuple[str, str]]:
    """On Google Cloud, each zone has a managed group with its share of the sizes."""
    zones = context.cluster.zones_of(group)
    shares = (zone_shares(group.get(size, 0), len(zones)) for size in ("minSize", "maxSize"))
    for zone, least, most in zip(zones, *shares, strict=True):
        manager = group_manager_name(context.cluster, group, zone)
        url = f"https://www.googleapis.com/compute/v1/projects/{context.account}/zones/{zone}/instanceGroups/{manager}"
        if len(zones) == 1:
            yield group.name, f"{least}:{most}:{url}"
        elif most:
            yield f"{group.name}-{zone}", f"{least}:{most}:{url}"


def _command(context: Context, options: Json) -> list[str]:
    cloud = context.cluster.cloud
    choice = {
        "balance-similar-node-groups": options.get("balanceSimilarNodeGroups"),
        "emit-per-nodegroup-metrics": options.get("emitPerNodegroupMetrics"),
        "cloud-provider": cloud,
        "aws-use-static-instance-list": options.get("awsUseStaticInstanceList") if cloud == "aws" else None,
        "expander": options.get("expander"),
    }
    scaling = {
        **{flag: options.get(field) for flag, field in _SCALING_FLAGS.items()},
        "cordon-node-before-terminating": options.get("cordonNodeBeforeTerminating", True),
    }
    return [
        f"./{_NAME}",
        *flags(choice),
        *(f"--nodes={group}" for group in _node_groups(context)),
        *flags(scaling),
        *flags({"logtostderr": True, "stderrthreshold": "info", "v": 4}),
    ]


def _deployment(context: Context, options: Json) -> Json:
    cluster = context.cluster
    on_workers = cluster.uses_service_account_roles
    off_spot = {"weight": 1, "preference": all_of(requirement("node-role.kubernetes.io/spot-worker", "DoesNotExist"))}
    template = pod(
        container(
            _NAME,
            options["image"],
            imagePullPolicy="IfNotPresent",
            command=_command(context, options),
            env={"AWS_REGION": context.region} if cluster.cloud == "aws" else None,
            livenessProbe=http_probe(
                "/health-check", "http", scheme="HTTP", period=10, timeout=1, failures=3, successes=1
            ),
            ports=[port("http", _PORT)],
            resources=sized(options, cpuRequest="100m", memoryRequest="300Mi"),
        ),
        labels=_LABELS,
        annotations={
            "prometheus.io/port": str(_PORT),
            "prometheus.io/scrape": "true",
            **options.get("podAnnotations", {}),
        },
        nodeSelector=NULL,
        affinity=(
            {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [off_spot]}}
            if on_workers
            else on_nodes_labelled(CONTROL_PLANE, MASTER)
        ),
        hostNetwork=None if on_workers else True,
        tolerations=None if on_workers else [tolerate(CONTROL_PLANE), tolerate(MASTER)],
        priorityClassName=CLUSTER_CRITICAL,
        dnsPolicy="ClusterFirst",
        serviceAccountName=_NAME,
        topologySpreadConstraints=spread_out(_APP),
    )
    replicas = controller_replicas(cluster)
    return deployment(
        _NAME, _APP, template, replicas=replicas, strategy=None if on_workers else rolling_update(surge=0)
    )


def _access() -> Iterator[Json]:
    read = "watch list get"
    rules = [
        rule("events endpoints", "create patch"),
        rule("pods/eviction", "create"),
        rule("pods/status", "update"),
        rule("endpoints", "get update", names=_NAME),
        rule("nodes", f"{read} update"),
        rule("resourceslices deviceclasses resourceclaims", read, "resource.k8s.io"),
        rule("namespaces pods services replicationcontrollers persistentvolumeclaims persistentvolumes", read),
        rule("jobs cronjobs", read, "batch"),
        rule("jobs", "get list patch watch", "batch extensions"),
        rule("replicasets daemonsets", read, "extensions"),
        rule("poddisruptionbudgets", "watch list", "policy"),
        rule("daemonsets replicasets statefulsets", read, "apps"),
        rule("storageclasses csinodes csidrivers csistoragecapacities volumeattachments", read, "storage.k8s.io"),
        rule("configmaps", "list watch get"),
        rule("leases", "create", "coordination.k8s.io"),
        rule("leases", "get update", "coordination.k8s.io", _NAME),
    ]
    status = [rule("configmaps", "create"), rule("configmaps", "delete get update", names=f"{_NAME}-status")]
    yield service_account(_NAME, automountServiceAccountToken=True)
    yield from cluster_access(_NAME, _NAME, rules)
    yield from namespace_access(_NAME, _NAME, status)
