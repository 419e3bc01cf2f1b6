"""Calico's agent on every node."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json
from ..._node.environment import proxy_variables
from ..._spec.cluster import Cluster
from ..builders.containers import container, exec_probe, from_config_map, from_field, host_volume, mount, port
from ..builders.workloads import LINUX, NODE_CRITICAL, daemon_set, pod, rolling_update, tolerate
from ..optional.pods import CRITICAL_ONLY, DEFAULT_SECCOMP, sized

CONFIG = "calico-config"
API_ENDPOINT = "kubernetes-services-endpoint"
FROM_API_ENDPOINT = [{"configMapRef": {"name": API_ENDPOINT, "optional": True}}]

_NAME = "calico-node"
_NODE_NAME = from_field("spec.nodeName")
_BACKEND = from_config_map(CONFIG, "calico_backend")
_MTU = from_config_map(CONFIG, "veth_mtu")
# Felix's variables are these fields' names in capitals.
_FELIX_DEFAULTS: Json = {
    "bpfEnabled": False,
    "bpfExternalServiceMode": "Tunnel",
    "bpfKubeProxyIptablesCleanupEnabled": False,
    "bpfLogLevel": "Off",
    "chainInsertMode": "insert",
    "iptablesBackend": "Auto",
    "nftablesMode": None,
    "logSeverityScreen": "info",
    "prometheusMetricsEnabled": False,
    "prometheusMetricsPort": 9091,
    "prometheusGoMetricsEnabled": False,
    "prometheusProcessMetricsEnabled": False,
    "wireguardEnabled": False,
}


def image(cluster: Cluster, part: str) -> str:
    version = cluster.get("networking.calico.version") or cluster.release.versions["calico"]
    return f"{cluster.get('networking.calico.registry') or 'docker.io'}/calico/{part}:{version}"


def node_agent(cluster: Cluster, options: Json) -> Json:
    ipv6 = cluster.is_ipv6_only
    template = pod(
        _agent(cluster, options),
        initContainers=[None if ipv6 else _upgrade_ipam(cluster), _install_cni(cluster), _mount_bpf(cluster)],
        nodeSelector=LINUX,
        hostNetwork=True,
        tolerations=[tolerate(effect="NoSchedule"), tolerate(CRITICAL_ONLY), tolerate(effect="NoExecute")],
        serviceAccountName=_NAME,
        securityContext=DEFAULT_SECCOMP,
        terminationGracePeriodSeconds=0,
        priorityClassName=NODE_CRITICAL,
        volumes=[
            host_volume("lib-modules", "/lib/modules"),
            host_volume("var-run-calico", "/var/run/calico", "DirectoryOrCreate"),
            host_volume("var-lib-calico", "/var/lib/calico", "DirectoryOrCreate"),
            host_volume("xtables-lock", "/run/xtables.lock", "FileOrCreate"),
            host_volume("sys-fs", "/sys/fs/", "DirectoryOrCreate"),
            host_volume("bpffs", "/sys/fs/bpf", "Directory"),
            host_volume("nodeproc", "/proc"),
            host_volume("cni-bin-dir", "/opt/cni/bin", "DirectoryOrCreate"),
            host_volume("cni-net-dir", "/etc/cni/net.d"),
            host_volume("cni-log-dir", "/var/log/calico/cni"),
            None if ipv6 else host_volume("host-local-net-dir", "/var/lib/cni/networks"),
            host_volume("policysync", "/var/run/nodeagent", "DirectoryOrCreate"),
        ],
    )
    app = {"k8s-app": _NAME}
    return daemon_set(_NAME, app, template, labels=app, updateStrategy=rolling_update(1))


def _privileged(name: str, image_name: str, **rest: Any) -> Json:
    return container(name, image_name, imagePullPolicy="IfNotPresent", securityContext={"privileged": True}, **rest)


def _upgrade_ipam(cluster: Cluster) -> Json:
    return _privileged(
        "upgrade-ipam",
        image(cluster, "cni"),
        command=["/opt/cni/bin/calico-ipam", "-upgrade"],
        envFrom=FROM_API_ENDPOINT,
        env={"KUBERNETES_NODE_NAME": _NODE_NAME, "CALICO_NETWORKING_BACKEND": _BACKEND},
        volumeMounts=[mount("host-local-net-dir", "/var/lib/cni/networks"), mount("cni-bin-dir", "/host/opt/cni/bin")],
    )


def _install_cni(cluster: Cluster) -> Json:
    return _privileged(
        "install-cni",
        image(cluster, "cni"),
        command=["/opt/cni/bin/install"],
        envFrom=FROM_API_ENDPOINT,
        env={
            "CNI_CONF_NAME": "10-calico.conflist",
            "CNI_NETWORK_CONFIG": from_config_map(CONFIG, "cni_network_config"),
            "KUBERNETES_NODE_NAME": _NODE_NAME,
            "CNI_MTU": _MTU,
            "SLEEP": False,
        },
        volumeMounts=[mount("cni-bin-dir", "/host/opt/cni/bin"), mount("cni-net-dir", "/host/etc/cni/net.d")],
    )


def _mount_bpf(cluster: Cluster) -> Json:
    return _privileged(
        "ebpf-bootstrap",
        image(cluster, "node"),
        command=[_NAME, "-init", "-best-effort"],
        volumeMounts=[
            mount("sys-fs", "/sys/fs", mountPropagation="Bidirectional"),
            mount("var-run-calico", "/var/run/calico", mountPropagation="Bidirectional"),
            mount("nodeproc", "/nodeproc", True),
        ],
    )


def _agent(cluster: Cluster, options: Json) -> Json:
    felix = {field: options.get(field) or default for field, default in _FELIX_DEFAULTS.items()}
    daemons = ["felix"]
    if options.get("encapsulationMode") == "ipip":
        daemons.append("bird6" if cluster.is_ipv6_only else "bird")
    live, ready = ([f"-{daemon}-{state}" for daemon in daemons] for state in ("live", "ready"))
    return _privileged(
        _NAME,
        image(cluster, "node"),
        envFrom=FROM_API_ENDPOINT,
        env={
            **_network_settings(cluster, options),
            **{f"FELIX_{field.upper()}": value for field, value in felix.items()},
            **{name: value for name, value in sorted(proxy_variables(cluster).items()) if value},
        },
        resources=sized(options, cpuRequest="250m"),
        lifecycle={"preStop": exec_probe("/bin/calico-node", "-shutdown")},
        livenessProbe=exec_probe("/bin/calico-node", *live, delay=10, period=10, timeout=10, failures=6),
        readinessProbe=exec_probe("/bin/calico-node", *ready, period=10, timeout=10),
        ports=[port("metrics", felix["prometheusMetricsPort"])] if felix["prometheusMetricsEnabled"] else None,
        volumeMounts=[
            mount("cni-net-dir", "/host/etc/cni/net.d", False),
            mount("lib-modules", "/lib/modules", True),
            mount("xtables-lock", "/run/xtables.lock", False),
            mount("var-run-calico", "/var/run/calico", False),
            mount("var-lib-calico", "/var/lib/calico", False),
            mount("policysync", "/var/run/nodeagent"),
            mount("bpffs", "/sys/fs/bpf"),
            mount("cni-log-dir", "/var/log/calico/cni", True),
        ],
    )


def _network_settings(cluster: Cluster, options: Json) -> Json:
    ipv6 = cluster.is_ipv6_only
    source_check = options.get("awsSrcDstCheck") or "Disable"
    pool: Json = {"CALICO_IPV4POOL_CIDR": cluster.get("kubeControllerManager.clusterCIDR", "")}
    if ipv6:
        pool = {"CALICO_ROUTER_ID": "hash", "NO_DEFAULT_POOLS": True}

    def encapsulation(mode: str, default: str) -> str:
        return (options.get(f"{mode}Mode") or default) if options.get("encapsulationMode") == mode else "Never"

    return {
        "DATASTORE_TYPE": "kubernetes",
        "USE_POD_CIDR": ipv6 or None,
        "FELIX_TYPHAK8SSERVICENAME": (
            from_config_map(CONFIG, "typha_service_name") if options.get("typhaReplicas") else None
        ),
        "WAIT_FOR_DATASTORE": True,
        "NODENAME": _NODE_NAME,
        "CALICO_NETWORKING_BACKEND": _BACKEND,
        "CLUSTER_TYPE": "kops,bgp",
        "IP": "none" if ipv6 else "autodetect",
        "IP6": "autodetect" if ipv6 else "none",
        "IP_AUTODETECTION_METHOD": options.get("ipv4AutoDetectionMethod") or ("none" if ipv6 else "first-found"),
        "IP6_AUTODETECTION_METHOD": options.get("ipv6AutoDetectionMethod") or ("first-found" if ipv6 else "none"),
        "CALICO_IPV4POOL_IPIP": encapsulation("ipip", "Always" if cluster.cloud == "openstack" else "CrossSubnet"),
        "CALICO_IPV4POOL_VXLAN": encapsulation("vxlan", "CrossSubnet"),
        "CALICO_IPV6POOL_VXLAN": encapsulation("vxlan", "Never"),
        **{f"FELIX_{tunnel}MTU": _MTU for tunnel in ("IPINIP", "VXLAN", "WIREGUARD")},
        **pool,
        "CALICO_DISABLE_FILE_LOGGING": True,
        "FELIX_DEFAULTENDPOINTTOHOSTACTION": "ACCEPT",
        "FELIX_IPV6SUPPORT": ipv6,
        "FELIX_HEALTHENABLED": True,
        "FELIX_AWSSRCDSTCHECK": source_check if cluster.cloud == "aws" and not ipv6 else "DoNothing",
    }
