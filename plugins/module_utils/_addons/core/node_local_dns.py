"""The DNS cache on each node."""

from __future__ import annotations

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.containers import (
    capabilities,
    config_volume,
    container,
    host_volume,
    http_probe,
    mount,
    port,
    resources,
    scrape,
    selinux_options,
)
from ..builders.objects import config_map, fields, flags, labelled, service, service_port
from ..builders.rbac import service_account
from ..builders.workloads import NODE_CRITICAL, daemon_set, pod, tolerate
from .cluster_dns import CLUSTER_SERVICE, DNS_APP, DNS_PORTS, DNS_PROTOCOLS, block

_NAME = "node-local-dns"
_UPSTREAM = "kube-dns-upstream"
_HEALTH_PORT = 3989
_METRICS_PORT = 9253


def node_local_dns(cluster: Cluster) -> Addon:
    config = cluster.get("kubeDNS.nodeLocalDNS")
    app = {"k8s-app": _NAME}
    ports = [service_port(name, 53, 53, protocol) for name, protocol in DNS_PROTOCOLS.items()]
    corefile = config.get("externalCoreFile") or _corefile(cluster, config)
    objects = [
        service_account(_NAME, labels=CLUSTER_SERVICE),
        service(
            _UPSTREAM, DNS_APP, ports, labels={**DNS_APP, **CLUSTER_SERVICE, "kubernetes.io/name": "KubeDNSUpstream"}
        ),
        config_map(_NAME, {"Corefile": corefile.rstrip("\n") + "\n"}),
        daemon_set(
            _NAME, app, _pod(cluster, config), labels={**app, **CLUSTER_SERVICE}, updateStrategy={"type": "OnDelete"}
        ),
    ]
    reconciled = labelled({"addonmanager.kubernetes.io/mode": "Reconcile"}, objects)
    return Addon("nodelocaldns.addons.k8s.io", "k8s-1.12", reconciled, needs_rolling_update="all")


def _corefile(cluster: Cluster, config: Json) -> str:
    address = config["localIP"]
    # The cache fills in the __PILLAR__ words when it starts.
    server = (
        cluster.get("kubeDNS.serverIP") if cluster.get("kubeProxy.proxyMode") == "ipvs" else "__PILLAR__CLUSTER__DNS__"
    )
    to_cluster = block(f"forward . {server}", "force_tcp")

    def zone(name: str, forward: str = to_cluster, cache: str = "cache 30", last: str | None = None) -> str:
        metrics = f"prometheus :{_METRICS_PORT}"
        return block(f"{name}:53", "errors", cache, "reload", "loop", f"bind {address}", forward, metrics, last)

    host = f"[{address}]" if ":" in address else address
    short_cache = block("cache", "success 9984 30", "denial 9984 5")
    zones = [zone(cluster.get("kubeDNS.domain"), cache=short_cache, last=f"health {host}:{_HEALTH_PORT}")]
    if config.get("forwardToKubeDNS"):
        zones.append(zone("."))
    else:
        outside = zone(".", "forward . __PILLAR__UPSTREAM__SERVERS__", last="dns64" if cluster.is_ipv6_only else None)
        zones += [zone("in-addr.arpa"), zone("ip6.arpa"), outside]
    return "".join([*zones, config.get("additionalConfig", "")])


def _pod(cluster: Cluster, config: Json) -> Json:
    options = {"localip": config["localIP"], "conf": "/etc/Corefile", "upstreamsvc": _UPSTREAM, "setupiptables": False}
    cache = container(
        "node-cache",
        config["image"],
        args=flags(options, "-"),
        resources=resources(config["cpuRequest"], config["memoryRequest"]),
        securityContext=fields(capabilities=capabilities("NET_ADMIN"), seLinuxOptions=selinux_options(cluster)),
        ports=[*DNS_PORTS, port("metrics", _METRICS_PORT)],
        livenessProbe=http_probe("/health", _HEALTH_PORT, host=config["localIP"], delay=60, timeout=5),
        volumeMounts=[
            mount("xtables-lock", "/run/xtables.lock", False),
            mount("config-volume", "/etc/coredns"),
            mount("kube-dns-config", "/etc/kube-dns"),
        ],
    )
    return pod(
        cache,
        annotations={**scrape(_METRICS_PORT), **config.get("podAnnotations", {})},
        priorityClassName=NODE_CRITICAL,
        serviceAccountName=_NAME,
        hostNetwork=True,
        dnsPolicy="Default",
        tolerations=[tolerate("CriticalAddonsOnly"), tolerate(effect="NoExecute"), tolerate(effect="NoSchedule")],
        volumes=[
            host_volume("xtables-lock", "/run/xtables.lock", "FileOrCreate"),
            config_volume("kube-dns-config", "kube-dns", optional=True),
            config_volume("config-volume", _NAME, items=[{"key": "Corefile", "path": "Corefile.base"}]),
        ],
    )
