"""The Amazon VPC CNI, which gives pods addresses of the VPC."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from ..._spec.cluster import Cluster
from .. import crds
from ..addon import NETWORKING, Addon
from ..builders.containers import (
    capabilities,
    container,
    exec_probe,
    from_field,
    host_volume,
    mount,
    port,
    resources,
    variables,
)
from ..builders.objects import config_map, flags, labelled
from ..builders.rbac import READ, cluster_access, rule, service_account
from ..builders.spec import selinux_context
from ..builders.workloads import NODE_CRITICAL, daemon_set, node_affinity, pod, requirement, rolling_update, tolerate

_ADDON, _ID = "networking.amazon-vpc-routed-eni", "k8s-1.16"
_NAME = "aws-node"
_REGISTRY = "602401143452.dkr.ecr.us-west-2.amazonaws.com"
_LABELS = {"app.kubernetes.io/name": _NAME, "app.kubernetes.io/instance": "aws-vpc-cni", "k8s-app": _NAME}
_LOGS = "/var/log/aws-routed-eni"
_NODE_NAME = from_field("spec.nodeName", "v1")
_CNI_BINARIES = mount("cni-bin-dir", "/host/opt/cni/bin")
_RUN = mount("run-dir", "/var/run/aws-node")
_DEFAULT_ENV = {
    "AWS_VPC_CNI_NODE_PORT_SUPPORT": True,
    "AWS_VPC_ENI_MTU": 9001,
    "AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER": False,
    "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": False,
    "AWS_VPC_K8S_CNI_EXTERNALSNAT": False,
    "AWS_VPC_K8S_CNI_LOG_FILE": f"/host{_LOGS}/ipamd.log",
    "AWS_VPC_K8S_CNI_LOGLEVEL": "DEBUG",
    "AWS_VPC_K8S_CNI_RANDOMIZESNAT": "prng",
    "AWS_VPC_K8S_CNI_VETHPREFIX": "eni",
    "AWS_VPC_K8S_PLUGIN_LOG_FILE": f"{_LOGS}/plugin.log",
    "AWS_VPC_K8S_PLUGIN_LOG_LEVEL": "DEBUG",
    "DISABLE_INTROSPECTION": False,
    "DISABLE_METRICS": False,
    "DISABLE_NETWORK_RESOURCE_PROVISIONING": False,
    "ENABLE_POD_ENI": False,
    "ENABLE_PREFIX_DELEGATION": False,
    "ENABLE_SUBNET_DISCOVERY": True,
    "NETWORK_POLICY_ENFORCING_MODE": "standard",
    "WARM_ENI_TARGET": 1,
    "WARM_PREFIX_TARGET": 1,
}
_CONTROLLER_SETTINGS = {
    "enable-windows-ipam": False,
    "enable-network-policy-controller": False,
    "enable-windows-prefix-delegation": False,
    "warm-prefix-target": 0,
    "warm-ip-target": 1,
    "minimum-ip-target": 3,
    "branch-eni-cooldown": 60,
}


def addon(context: Context) -> Addon:
    return Addon(_ADDON, _ID, _objects(context), NETWORKING, needs_rolling_update="all")


def _objects(context: Context) -> Iterator[Json]:
    env = _settings(context.cluster)
    yield from crds.definitions(context, _ADDON, _ID)
    yield from labelled(
        {**_LABELS, "app.kubernetes.io/version": context.cluster.release.versions["amazon-vpc"]},
        [
            service_account(_NAME),
            config_map("amazon-vpc-cni", _CONTROLLER_SETTINGS),
            *cluster_access(_NAME, _NAME, _rules(annotates_pods=bool(env.get("ANNOTATE_POD_IP")))),
            _daemon_set(context.cluster, env),
        ],
    )


def _settings(cluster: Cluster) -> Json:
    ipv6 = cluster.is_ipv6_only
    tags = {"KubernetesCluster": cluster.name, f"kubernetes.io/cluster/{cluster.name}": "owned"}
    env = {
        **_DEFAULT_ENV,
        **{entry["name"]: entry.get("value", "") for entry in cluster.get("networking.amazonvpc.env", ())},
        "ENABLE_IPv4": not ipv6,
        "ENABLE_IPv6": ipv6,
        **({"ENABLE_PREFIX_DELEGATION": True, "WARM_PREFIX_TARGET": 1} if ipv6 else {}),
        "ADDITIONAL_ENI_TAGS": json.dumps(tags, separators=(",", ":")),
    }
    return dict(sorted(env.items()))


def _rules(annotates_pods: bool) -> list[Json]:
    read, policies = "list watch get", "networking.k8s.aws"
    return [
        rule("eniconfigs", read, "crd.k8s.amazonaws.com"),
        rule("namespaces", read),
        rule("pods", f"{read} patch" if annotates_pods else read),
        rule("nodes", read),
        rule("events", "create patch list", "core events.k8s.io"),
        rule("policyendpoints clusterpolicyendpoints", READ, policies),
        rule("policyendpoints/status clusterpolicyendpoints/status", "get", policies),
        rule("cninodes", f"{READ} patch", "vpcresources.k8s.aws"),
        {"nonResourceURLs": [f"/apis/{policies}", f"/apis/{policies}/*"], "verbs": ["get"]},
    ]


def _daemon_set(cluster: Cluster, env: Json) -> Json:
    options = cluster.get("networking.amazonvpc")
    installer = container(
        "aws-vpc-cni-init",
        options.get("initImageName") or f"{_REGISTRY}/amazon-k8s-cni-init:{cluster.release.versions['amazon-vpc']}",
        imagePullPolicy="IfNotPresent",
        env={"DISABLE_TCP_EARLY_DEMUX": False, "ENABLE_IPv6": cluster.is_ipv6_only},
        securityContext={"privileged": True},
        resources=resources("25m"),
        volumeMounts=[_CNI_BINARIES],
    )
    template = pod(
        _address_manager(cluster, options, env),
        _policy_agent(options, cluster.release.versions["amazon-vpc-policy-agent"]),
        initContainers=[installer],
        labels=_LABELS,
        priorityClassName=NODE_CRITICAL,
        serviceAccountName=_NAME,
        hostNetwork=True,
        terminationGracePeriodSeconds=10,
        tolerations=[tolerate()],
        securityContext=selinux_context(cluster),
        volumes=[
            host_volume("bpf-pin-path", "/sys/fs/bpf"),
            host_volume("cni-bin-dir", "/opt/cni/bin"),
            host_volume("cni-net-dir", "/etc/cni/net.d"),
            host_volume("log-dir", _LOGS, "DirectoryOrCreate"),
            host_volume("run-dir", "/var/run/aws-node", "DirectoryOrCreate"),
            host_volume("xtables-lock", "/run/xtables.lock", "FileOrCreate"),
        ],
        affinity=node_affinity(
            [
                requirement("kubernetes.io/os", "In", "linux"),
                requirement("kubernetes.io/arch", "In", "amd64", "arm64"),
                requirement("eks.amazonaws.com/compute-type", "NotIn", "fargate", "hybrid", "auto"),
            ]
        ),
    )
    return daemon_set(_NAME, {"k8s-app": _NAME}, template, updateStrategy=rolling_update("10%"))


def _address_manager(cluster: Cluster, options: Json, env: Json) -> Json:
    check = ("/app/grpc-health-probe", "-addr=:50051", "-connect-timeout=5s", "-rpc-timeout=5s")
    main = container(
        _NAME,
        options.get("imageName") or f"{_REGISTRY}/amazon-k8s-cni:{cluster.release.versions['amazon-vpc']}",
        ports=[port("metrics", 61678, None)],
        livenessProbe=exec_probe(*check, delay=60, timeout=10),
        readinessProbe=exec_probe(*check, delay=1, timeout=10),
        env=env,
        resources=resources("25m"),
        securityContext={"capabilities": capabilities("NET_ADMIN NET_RAW")},
        volumeMounts=[
            _CNI_BINARIES,
            mount("cni-net-dir", "/host/etc/cni/net.d"),
            mount("log-dir", f"/host{_LOGS}"),
            _RUN,
            mount("xtables-lock", "/run/xtables.lock"),
        ],
    )
    # Appended, not merged: kOps keeps both entries when the spec has one of the same name.
    main["env"] += variables(
        {
            "VPC_CNI_VERSION": cluster.release.versions["amazon-vpc"],
            "MY_NODE_NAME": _NODE_NAME,
            "MY_POD_NAME": from_field("metadata.name", "v1"),
            "CLUSTER_NAME": cluster.name,
        }
    )
    return main


def _policy_agent(options: Json, version: str) -> Json:
    settings = {
        **{
            f"enable-{feature}": False for feature in ("ipv6", "network-policy", "cloudwatch-logs", "policy-event-logs")
        },
        "log-file": f"{_LOGS}/network-policy-agent.log",
        "metrics-bind-addr": ":8162",
        "health-probe-bind-addr": ":8163",
        "conntrack-cache-cleanup-period": 300,
        "conntrack-cache-table-size": 524288,
        "log-level": "debug",
    }
    return container(
        "aws-eks-nodeagent",
        options.get("networkPolicyAgentImage") or f"{_REGISTRY}/amazon/aws-network-policy-agent:{version}",
        imagePullPolicy="IfNotPresent",
        ports=[port("agentmetrics", 8162, None)],
        env={"MY_NODE_NAME": _NODE_NAME},
        args=flags(settings),
        resources=resources("25m"),
        securityContext={"capabilities": capabilities("NET_ADMIN"), "privileged": True},
        volumeMounts=[_CNI_BINARIES, mount("bpf-pin-path", "/sys/fs/bpf"), mount("log-dir", _LOGS), _RUN],
    )
