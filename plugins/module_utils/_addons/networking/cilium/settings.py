"""The content of Cilium's config map."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from ...._common.data import Json
from ...._spec.cluster import Cluster
from ...builders.objects import SYSTEM
from ...builders.spec import cloud_labels
from .common import option

# Settings that no field of the spec changes, except `extraConfig`.
_ON = """
    bpf-events-drop-enabled bpf-events-policy-verdict-enabled bpf-events-trace-enabled
    enable-auto-protect-node-port-range enable-health-check-nodeport enable-health-checking
    enable-internal-traffic-policy enable-k8s-networkpolicy enable-lb-ipam enable-non-default-deny-policies
    enable-source-ip-verification enable-svc-source-range-check enable-tcx enable-xt-socket-fallback mesh-auth-enabled
    node-port-bind-protection remove-cilium-node-taints set-cilium-is-up-condition set-cilium-node-taints
    synchronize-k8s-nodes tofqdns-enable-dns-compression tofqdns-preallocate-identities
"""
_OFF = """
    bpf-distributed-lru bpf-lb-algorithm-annotation bpf-lb-external-clusterip bpf-lb-mode-annotation
    bpf-lb-source-range-all-types clustermesh-enable-endpoint-sync clustermesh-enable-mcs-api custom-cni-conf
    direct-routing-skip-unreachable enable-bpf-clock-probe enable-endpoint-lockdown-on-policy-overflow
    enable-health-check-loadbalancer-ip enable-ipv4-big-tcp enable-ipv6-big-tcp enable-ipv6-masquerade
    enable-l2-neigh-discovery enable-masquerade-to-route-source enable-node-selector-labels enable-sctp enable-vtep
    enable-well-known-identities envoy-keep-cap-netbindservice external-envoy-proxy install-no-conntrack-iptables-rules
    iptables-random-fully k8s-require-ipv4-pod-cidr k8s-require-ipv6-pod-cidr policy-default-local-cluster
"""
_VALUES = """
    agent-not-ready-taint-key=node.cilium.io/agent-not-ready
    bpf-lb-acceleration=disabled bpf-lb-map-max=65536 bpf-map-dynamic-size-ratio=0.0025 bpf-policy-map-max=16384
    bpf-policy-stats-map-max=65536 bpf-root=/sys/fs/bpf cgroup-root=/run/cilium/cgroupv2 procfs=/host/proc
    cilium-endpoint-gc-interval=5m0s nodes-gc-interval=5m0s unmanaged-pod-watcher-interval=15
    cni-log-file=/var/run/cilium/cilium-cni.log write-cni-conf-when-ready=/host/etc/cni/net.d/05-cilium.conflist
    datapath-mode=veth debug-verbose= default-lb-service-ipam=lbipam dnsproxy-socket-linger-timeout=10
    egress-gateway-reconciliation-trigger-interval=1s enable-policy=default policy-cidr-match-mode=
    envoy-access-log-buffer-size=4096 envoy-base-id=0 http-retry-count=3 http-stream-idle-timeout=300
    health-check-icmp-failure-threshold=3 max-connected-clusters=255 nodeport-addresses=
    identity-gc-interval=15m0s identity-heartbeat-timeout=30m0s identity-management-mode=agent
    mesh-auth-gc-interval=5m0s mesh-auth-queue-size=1024 mesh-auth-rotated-identities-queue-size=1024
    metrics-sampling-interval=5m monitor-aggregation-flags=all monitor-aggregation-interval=5s
    nat-map-stats-entries=32 nat-map-stats-interval=30s
    proxy-connect-timeout=2 proxy-idle-timeout-seconds=60 proxy-initial-fetch-timeout=30
    proxy-max-concurrent-retries=128 proxy-max-connection-duration-seconds=0 proxy-max-requests-per-connection=0
    proxy-xff-num-trusted-hops-egress=0 proxy-xff-num-trusted-hops-ingress=0
    tofqdns-endpoint-max-ip-per-hostname=1000 tofqdns-idle-connection-grace-period=0s
    tofqdns-max-deferred-connection-deletes=10000 tofqdns-proxy-response-max-delay=100ms
    vtep-cidr= vtep-endpoint= vtep-mac= vtep-mask=
"""
# Settings that copy a field of the spec.
_SWITCHES = {
    "auto-direct-node-routes": "autoDirectNodeRoutes",
    "bpf-lb-sock": "bpfLBSock",
    "bpf-lb-sock-hostns-only": "bpfLBSockHostNSOnly",
    "cni-exclusive": "cniExclusive",
    "debug": "debug",
    "disable-endpoint-crd": "disableEndpointCRD",
    "enable-endpoint-health-checking": "enableEndpointHealthChecking",
    "enable-host-firewall": "enableHostFirewall",
    "enable-l7-proxy": "enableL7Proxy",
    "enable-local-redirect-policy": "enableLocalRedirectPolicy",
    "enable-node-port": "enableNodePort",
    "enable-service-topology": "enableServiceTopology",
    "kube-proxy-replacement": "enableNodePort",
    "preallocate-bpf-maps": "preallocateBPFMaps",
}
_WORDS = {
    "cluster-name": "clusterName",
    "identity-allocation-mode": "identityAllocationMode",
    "identity-change-grace-period": "identityChangeGracePeriod",
    "monitor-aggregation": "monitorAggregation",
    "tofqdns-dns-reject-response-code": "toFqdnsDnsRejectResponseCode",
}


def settings(cluster: Cluster) -> Json:
    get = functools.partial(option, cluster)
    ipv6 = cluster.is_ipv6_only
    result: Json = {
        **dict.fromkeys(_ON.split(), True),
        **dict.fromkeys(_OFF.split(), False),
        **dict(pair.split("=") for pair in _VALUES.split()),
        **{key: get(name, False) for key, name in _SWITCHES.items()},
        **{key: get(name, "") for key, name in _WORDS.items()},
        "cluster-id": get("clusterID") or None,
        "enable-ipv4": not ipv6,
        "enable-ipv6": ipv6,
        "enable-ipv4-masquerade": not get("disableMasquerade"),
        "enable-bpf-masquerade": get("enableBPFMasquerade", False) and not ipv6,
        "operator-api-serve-addr": "[::1]:9234" if ipv6 else "127.0.0.1:9234",
    }
    for feature in (_routing, _addressing, _encryption, _etcd, _metrics, _hubble, _proxies):
        for group in feature(cluster):
            result.update(group)
    return {**result, **get("extraConfig", {})}


def _routing(cluster: Cluster) -> Iterator[Json]:
    if (tunnel := option(cluster, "tunnel", "")) == "disabled":
        yield {"routing-mode": "native"}
    else:
        yield {
            "routing-mode": "tunnel",
            "tunnel-protocol": tunnel,
            "tunnel-source-port-range": "0-0",
            "service-no-backend-response": "reject",
        }
    if chaining := option(cluster, "chainingMode"):
        yield {
            "cni-chaining-mode": chaining,
            "enable-host-legacy-routing": True,
            "enable-local-node-route": None if chaining == "portmap" else False,
        }
    else:
        yield {"dnsproxy-enable-transparent-mode": True}


def _addressing(cluster: Cluster) -> Iterator[Json]:
    if ipam := option(cluster, "ipam"):
        yield {"ipam": ipam, "ipam-cilium-node-update-rate": "15s", "cluster-pool-ipv4-mask-size": 24}
    if ipam == "eni":
        yield {
            "enable-endpoint-routes": True,
            "auto-create-cilium-node-resource": True,
            "eni-tags": cloud_labels(cluster),
        }


def _encryption(cluster: Cluster) -> Iterator[Json]:
    if not option(cluster, "enableEncryption"):
        return
    yield {"encrypt-node": option(cluster, "nodeEncryption", False)}
    if option(cluster, "encryptionType") == "wireguard":
        yield {"enable-wireguard": True}
    elif option(cluster, "encryptionType") == "ipsec":
        yield {
            "enable-ipsec": True,
            "enable-ipsec-encrypted-overlay": False,
            "enable-ipsec-key-watcher": True,
            "ipsec-key-file": "/etc/ipsec/keys",
            "ipsec-key-rotation-duration": "5m",
        }


def _etcd(cluster: Cluster) -> Iterator[Json]:
    if option(cluster, "etcdManaged"):
        files = {"trusted-ca": "ca.crt", "key": "client-cilium.key", "cert": "client-cilium.crt"}
        lines = [f"{use}-file: '/var/lib/etcd-secrets/etcd-{name}'" for use, name in files.items()]
        yield {
            "kvstore": "etcd",
            "kvstore-opt": '{"etcd.config": "/var/lib/etcd-config/etcd.config"}',
            "etcd-config": "\n".join(["---", "endpoints:", f"  - https://{cluster.api_internal_name}:4003", *lines]),
        }


def _metrics(cluster: Cluster) -> Iterator[Json]:
    if option(cluster, "enablePrometheusMetrics"):
        yield {
            "enable-metrics": True,
            "metrics": " ".join(option(cluster, "metrics", ())) or None,
            "controller-group-metrics": "write-cni-file sync-host-ips sync-lb-maps-with-k8s-services",
            "prometheus-serve-addr": f":{option(cluster, 'agentPrometheusPort')}",
            "operator-prometheus-serve-addr": ":9963",
            "proxy-prometheus-port": 9964,
        }


def _hubble(cluster: Cluster) -> Iterator[Json]:
    if not option(cluster, "hubble.enabled"):
        return
    files = {"cert-file": "server.crt", "key-file": "server.key", "client-ca-files": "client-ca.crt"}
    yield {
        "enable-hubble": True,
        "hubble-socket-path": "/var/run/cilium/hubble.sock",
        "hubble-listen-address": ":4244",
        "hubble-network-policy-correlation-enabled": True,
        "hubble-disable-tls": False,
        **{f"hubble-tls-{use}": f"/var/lib/cilium/tls/hubble/{name}" for use, name in files.items()},
    }
    if metrics := option(cluster, "hubble.metrics"):
        yield {
            "hubble-metrics": " ".join(metrics),
            "hubble-metrics-server": ":9965",
            "hubble-metrics-server-enable-tls": False,
            "enable-hubble-open-metrics": False,
        }


def _proxies(cluster: Cluster) -> Iterator[Json]:
    ingress, gateway = option(cluster, "ingress", {}), option(cluster, "gatewayAPI", {})
    if ingress.get("enabled") or gateway.get("enabled"):
        yield {"enable-envoy-config": True, "envoy-config-retry-interval": "15s", "envoy-secrets-namespace": SYSTEM}
    if ingress.get("enabled"):
        yield {
            "enable-ingress-controller": True,
            "enable-ingress-proxy-protocol": False,
            "enable-ingress-secrets-sync": ingress.get("enableSecretsSync"),
            "enforce-ingress-https": ingress.get("enforceHttps"),
            "ingress-default-lb-mode": ingress.get("defaultLoadBalancerMode") or None,
            "ingress-hostnetwork-enabled": False,
            "ingress-hostnetwork-nodelabelselector": "",
            "ingress-hostnetwork-shared-listener-port": 8080,
            "ingress-lb-annotation-prefixes": ingress.get("loadBalancerAnnotationPrefixes") or None,
            "ingress-secrets-namespace": SYSTEM,
            "ingress-shared-lb-service-name": ingress.get("sharedLoadBalancerServiceName") or None,
        }
    if gateway.get("enabled"):
        yield {
            "enable-gateway-api": True,
            "enable-gateway-api-secrets-sync": gateway.get("enableSecretsSync"),
            **{f"enable-gateway-api-{feature}": False for feature in ("alpn", "app-protocol", "proxy-protocol")},
            "gateway-api-hostnetwork-enabled": False,
            "gateway-api-hostnetwork-nodelabelselector": "",
            "gateway-api-secrets-namespace": SYSTEM,
            "gateway-api-service-externaltrafficpolicy": "Cluster",
            "gateway-api-xff-num-trusted-hops": 0,
        }
