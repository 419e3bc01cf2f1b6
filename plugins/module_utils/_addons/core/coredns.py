"""CoreDNS."""

from __future__ import annotations

from typing import Any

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
from ..builders.objects import config_map, disruption_budget, fields, service_port
from ..builders.rbac import cluster_role, cluster_role_binding, rule, service_account
from ..builders.spec import karpenter_tolerations
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    HOSTNAME,
    LINUX,
    ZONE,
    deployment,
    pod,
    rolling_update,
    spread,
    tolerate,
)
from .cluster_dns import CLUSTER_SERVICE, DNS_APP, DNS_PORTS, autoscaler, block, dns_service, liveness

_NAME = "coredns"
_HOSTS = "/rootfs/etc/hosts"
_METRICS_PORT = 9153


def coredns(cluster: Cluster) -> Addon:
    placement = {
        "nodeSelector": LINUX,
        "affinity": cluster.get("kubeDNS.affinity"),
        "tolerations": cluster.get("kubeDNS.tolerations") or [tolerate("CriticalAddonsOnly")],
    }
    rules = [
        rule("endpoints services pods namespaces", "list watch"),
        rule("endpointslices", "list watch", "discovery.k8s.io"),
    ]
    reader, defaults = "system:coredns", {"kubernetes.io/bootstrapping": "rbac-defaults"}
    autoupdate = {"rbac.authorization.kubernetes.io/autoupdate": "true"}
    priority = None if cluster.get("karpenter.enabled") else CLUSTER_CRITICAL
    objects = [
        service_account(_NAME, labels=CLUSTER_SERVICE),
        cluster_role(reader, rules, labels=defaults),
        cluster_role_binding(reader, reader, _NAME, labels=defaults, annotations=autoupdate),
        config_map(_NAME, {"Corefile": _corefile(cluster)}, labels={"addonmanager.kubernetes.io/mode": "EnsureExists"}),
        _deployment(cluster, **placement),
        dns_service(
            cluster, "CoreDNS", service_port("metrics", _METRICS_PORT, None, "TCP"), annotations=scrape(_METRICS_PORT)
        ),
        disruption_budget("kube-dns", DNS_APP, "50%"),
        *autoscaler(cluster, _NAME, priorityClassName=priority, **placement),
    ]
    return Addon("coredns.addons.k8s.io", "k8s-1.12", objects)


def _corefile(cluster: Cluster) -> str:
    if own := cluster.get("kubeDNS.externalCoreFile"):
        return str(own).rstrip("\n") + "\n"
    reverse = "in-addr.arpa ip6.arpa"
    hosts_zone = "k8s.local" if cluster.dns == "Gossip" else cluster.name
    upstream = " ".join(cluster.get("kubeDNS.upstreamNameservers", ())) or "/etc/resolv.conf"
    return block(
        ".:53",
        "errors",
        block("health", "lameduck 10s"),
        "ready",
        block(
            f"kubernetes {cluster.get('kubeDNS.domain')}. {reverse}",
            "pods insecure",
            f"fallthrough {reverse}",
            "ttl 30",
        ),
        None if cluster.publishes_dns_records else block(f"hosts {_HOSTS} {hosts_zone}", "ttl 30", "fallthrough"),
        f"prometheus :{_METRICS_PORT}",
        block(f"forward . {upstream}", "max_concurrent 1000"),
        "cache 30",
        "loop",
        "reload",
        "loadbalance",
        "dns64" if cluster.is_ipv6_only else None,
    )


def _deployment(cluster: Cluster, tolerations: list[Json], **placement: Any) -> Json:
    config = cluster.get("kubeDNS")
    reads_hosts = not cluster.publishes_dns_records
    server = container(
        _NAME,
        config.get("coreDNSImage") or cluster.release.images["coredns"],
        imagePullPolicy="IfNotPresent",
        args=["-conf", "/etc/coredns/Corefile"],
        resources=resources(config["cpuRequest"], config["memoryRequest"], memory_limit=config["memoryLimit"]),
        volumeMounts=[
            mount("config-volume", "/etc/coredns", True),
            mount("etc-hosts", _HOSTS, True) if reads_hosts else None,
        ],
        ports=[*DNS_PORTS, port("metrics", _METRICS_PORT)],
        securityContext=fields(
            allowPrivilegeEscalation=False,
            capabilities=capabilities("NET_BIND_SERVICE", "all"),
            readOnlyRootFilesystem=True,
            seLinuxOptions=selinux_options(cluster),
        ),
        livenessProbe=liveness("/health", 8080),
        readinessProbe=http_probe("/ready", 8181, scheme="HTTP", period=5, timeout=5, failures=1),
    )
    template = pod(
        server,
        annotations=config.get("podAnnotations"),
        priorityClassName=CLUSTER_CRITICAL,
        serviceAccountName=_NAME,
        tolerations=[*tolerations, *karpenter_tolerations(cluster)],
        topologySpreadConstraints=[
            spread(DNS_APP, ZONE, strict=False),
            spread(DNS_APP, HOSTNAME, strict=True, nodeTaintsPolicy="Honor"),
        ],
        dnsPolicy="Default",
        volumes=[
            config_volume("config-volume", _NAME),
            host_volume("etc-hosts", "/etc/hosts", "File") if reads_hosts else None,
        ],
        **placement,
    )
    labels = {**DNS_APP, **CLUSTER_SERVICE, "kubernetes.io/name": "CoreDNS"}
    return deployment(_NAME, DNS_APP, template, labels=labels, strategy=rolling_update(1, "10%"))
