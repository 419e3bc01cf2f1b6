"""The node termination handler: a deployment that reads a queue, or a daemon set that reads instance metadata."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json
from ..._model.aws_names import queue_name
from ..._model.context import Context
from ..addon import Addon
from ..builders.containers import (
    container,
    from_field,
    host_volume,
    http_probe,
    mount,
    port,
    resources,
    selinux_options,
)
from ..builders.objects import NULL, disruption_budget, fields
from ..builders.rbac import cluster_access, rule, service_account
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    CONTROL_PLANE,
    LINUX,
    MASTER,
    NODE_CRITICAL,
    controller_replicas,
    daemon_set,
    deployment,
    node_affinity,
    on_nodes_labelled,
    pod,
    requirement,
    rolling_update,
    spread_out,
    tolerate,
)

_NAME = "aws-node-termination-handler"
_APP = {"app.kubernetes.io/name": _NAME, "app.kubernetes.io/instance": _NAME}
_K8S_APP = {"k8s-app": _NAME}


def termination_handler(context: Context) -> Addon:
    config = context.cluster.get("nodeTerminationHandler")
    release = {**_APP, "app.kubernetes.io/version": config["version"], "app.kubernetes.io/part-of": _NAME}
    rules = [
        rule("nodes", "get list patch update"),
        rule("pods", "list get"),
        rule("pods/eviction", "create"),
        *(rule("daemonsets", "get", group) for group in ("extensions", "apps")),
        rule("events", "create patch"),
    ]
    reader = _queue_reader if config.get("enableSQSTerminationDraining", True) else _metadata_reader
    objects = [
        service_account(_NAME, labels={**release, **_K8S_APP}),
        *cluster_access(_NAME, _NAME, rules, labels=release),
        *reader(context, config, release),
    ]
    return Addon("node-termination-handler.aws", "k8s-1.11", objects, prune=True)


def _handler(config: Json, probes: bool, source: Json, events: Json, security: Json, **rest: Any) -> Json:
    """`source` and `events` are the variables that depend on the mode."""
    env = {
        "NODE_NAME": from_field("spec.nodeName"),
        "POD_NAME": from_field("metadata.name"),
        "NAMESPACE": from_field("metadata.namespace"),
        "ENABLE_PROBES_SERVER": probes,
        "PROBES_SERVER_PORT": 8080,
        "PROBES_SERVER_ENDPOINT": "/healthz",
        "LOG_LEVEL": "info",
        "JSON_LOGGING": True,
        "LOG_FORMAT_VERSION": 2,
        "ENABLE_PROMETHEUS_SERVER": config.get("prometheusEnable", False),
        "PROMETHEUS_SERVER_PORT": 9092,
        **source,
        "DRY_RUN": False,
        "CORDON_ONLY": False,
        "TAINT_NODE": config.get("taintNode", False),
        "ENABLE_OUT_OF_SERVICE_TAINT": config.get("enableOutOfServiceTaint", False),
        "EXCLUDE_FROM_LOAD_BALANCERS": config.get("excludeFromLoadBalancers", True),
        "DELETE_LOCAL_DATA": True,
        "IGNORE_DAEMON_SETS": True,
        "POD_TERMINATION_GRACE_PERIOD": config["podTerminationGracePeriod"],
        "NODE_TERMINATION_GRACE_PERIOD": 120,
        "EMIT_KUBERNETES_EVENTS": True,
        **events,
        "WEBHOOK_TEMPLATE": config.get("webhookTemplate"),
        "WEBHOOK_URL": config.get("webhookURL"),
    }
    return container(
        _NAME,
        f"public.ecr.aws/aws-ec2/{_NAME}:{config['version']}",
        imagePullPolicy="IfNotPresent",
        env=env,
        securityContext=fields(
            allowPrivilegeEscalation=False, readOnlyRootFilesystem=True, runAsGroup=1000, runAsNonRoot=True, **security
        ),
        resources=resources(config["cpuRequest"], config["memoryRequest"], memory_limit=config.get("memoryLimit")),
        **rest,
    )


def _queue_reader(context: Context, config: Json, release: Json) -> list[Json]:
    cluster = context.cluster
    domain = "amazonaws.com.cn" if "cn-" in context.region else "amazonaws.com"
    handler = _handler(
        config,
        probes=True,
        source={"CHECK_TAG_BEFORE_DRAINING": True, "MANAGED_TAG": config["managedASGTag"], "USE_PROVIDER_ID": True},
        events={
            "COMPLETE_LIFECYCLE_ACTION_DELAY_SECONDS": -1,
            "ENABLE_SQS_TERMINATION_DRAINING": True,
            "QUEUE_URL": f"https://sqs.{context.region}.{domain}/{context.account}/{queue_name(cluster)}",
            "DELETE_SQS_MSG_IF_NODE_NOT_FOUND": config.get("deleteSQSMsgIfNodeNotFound", False),
            "WORKERS": 10,
            "HEARTBEAT_INTERVAL": -1,
            "HEARTBEAT_UNTIL": -1,
            "SQS_MSG_VISIBILITY_TIMEOUT_SEC": 20,
        },
        security={"runAsUser": 1000},
        ports=[port("liveness-probe", 8080), port("metrics", 9092)],
        livenessProbe=http_probe("/healthz", 8080, delay=5, period=5),
    )
    # Without a role of its own, it borrows the control plane's.
    on_control_plane: Json = {
        "affinity": on_nodes_labelled(CONTROL_PLANE, MASTER),
        "hostNetwork": True,
        "tolerations": [tolerate(CONTROL_PLANE), tolerate(MASTER)],
    }
    readers = {**_APP, "kops.k8s.io/nth-mode": "sqs"}
    labels = {**_K8S_APP, "app.kubernetes.io/component": "deployment"}
    template = pod(
        handler,
        labels={**readers, **labels},
        nodeSelector=NULL,
        serviceAccountName=_NAME,
        securityContext={"fsGroup": 1000},
        priorityClassName=CLUSTER_CRITICAL,
        topologySpreadConstraints=spread_out(readers),
        **({} if cluster.uses_service_account_roles else on_control_plane),
    )
    return [
        deployment(
            _NAME, {**_APP, **LINUX}, template, labels={**release, **labels}, replicas=controller_replicas(cluster)
        ),
        disruption_budget(_NAME, readers, labels=_APP),
    ]


def _metadata_reader(context: Context, config: Json, release: Json) -> list[Json]:
    uptime = "/proc/uptime"
    handler = _handler(
        config,
        probes=False,
        source={"METADATA_TRIES": 3},
        events={
            "ENABLE_SPOT_INTERRUPTION_DRAINING": config.get("enableSpotInterruptionDraining", True),
            "ENABLE_ASG_LIFECYCLE_DRAINING": True,
            "ENABLE_SCHEDULED_EVENT_DRAINING": config.get("enableScheduledEventDraining", True),
            "ENABLE_REBALANCE_MONITORING": config.get("enableRebalanceMonitoring", False),
            "ENABLE_REBALANCE_DRAINING": config.get("enableRebalanceDraining", False),
            "ENABLE_SQS_TERMINATION_DRAINING": False,
            "UPTIME_FROM_FILE": uptime,
        },
        security={"seLinuxOptions": selinux_options(context.cluster)},
        volumeMounts=[mount("uptime", uptime, True)],
    )
    labels = {**_K8S_APP, "app.kubernetes.io/component": "daemonset"}
    template = pod(
        handler,
        labels=labels,
        serviceAccountName=_NAME,
        securityContext={"fsGroup": 1000},
        priorityClassName=NODE_CRITICAL,
        hostNetwork=True,
        dnsPolicy="ClusterFirstWithHostNet",
        volumes=[host_volume("uptime", uptime)],
        nodeSelector=LINUX,
        affinity=node_affinity([requirement("eks.amazonaws.com/compute-type", "NotIn", "fargate")]),
        tolerations=[tolerate()],
    )
    strategy = rolling_update("25%")
    return [daemon_set(_NAME, {**_APP, **LINUX}, template, labels={**release, **labels}, updateStrategy=strategy)]
