"""Address ranges, DNS inside the cluster, and the pod networks."""

from __future__ import annotations

from ..._common.data import Json
from ..cluster import Cluster
from ..subnets import parse_range
from .rules import Facts, when


def ranges(cluster: Cluster, facts: Facts) -> Json:
    if cluster.is_ipv6_only:
        return {"serviceClusterIPRange": cluster.service_range}
    *_lower, upper_half = parse_range(cluster.spec["nonMasqueradeCIDR"], "spec.nonMasqueradeCIDR").subnets()
    return {"podCIDR": str(upper_half), "serviceClusterIPRange": cluster.service_range}


def dns_service_address(cluster: Cluster) -> str:
    return str(parse_range(cluster.spec["serviceClusterIPRange"], "spec.serviceClusterIPRange").network_address + 10)


def cluster_dns(cluster: Cluster, facts: Facts) -> Json:
    cached = cluster.get("kubeDNS.nodeLocalDNS.enabled")
    return {
        "kubeDNS": {
            "provider": "CoreDNS",
            "domain": cluster.spec["clusterDNSDomain"],
            "serverIP": dns_service_address(cluster),
            "upstreamNameservers": when(cluster.is_ipv6_only and cluster.cloud == "aws", ["fd00:ec2::253"]),
            "cacheMaxConcurrent": 150,
            "cacheMaxSize": 1000,
            "cpuRequest": "100m",
            "memoryLimit": "170Mi",
            "memoryRequest": "70Mi",
            "nodeLocalDNS": {
                "enabled": False,
                "image": cluster.release.images["node-local-dns"],
                "localIP": when(cached, "fd00:90de:d95::1" if cluster.is_ipv6_only else "169.254.20.10"),
                "forwardToKubeDNS": when(cached, False),
                "cpuRequest": "25m",
                "memoryRequest": "5Mi",
            },
        }
    }


def calico(cluster: Cluster, facts: Facts) -> Json:
    if not cluster.has("networking.calico"):
        return {}
    return {"networking": {"calico": {"encapsulationMode": "none" if cluster.is_ipv6_only else "ipip"}}}


def cilium(cluster: Cluster, facts: Facts) -> Json:
    given = cluster.get("networking.cilium")
    if given is None:
        return {}
    uses_eni = given.get("ipam") == "eni"
    defaults = {
        "version": cluster.release.versions["cilium"],
        "clusterName": "default",
        "ipam": "kubernetes",
        "tunnel": "disabled" if uses_eni or cluster.is_ipv6_only else "vxlan",
        "disableMasquerade": cluster.is_ipv6_only,
        "enableBPFMasquerade": uses_eni,
        "encryptionType": when(given.get("enableEncryption"), "ipsec"),
        # Mentioning one of these turns it on.
        **{feature: {"enabled": feature in given} for feature in ("gatewayAPI", "hubble", "ingress")},
        "agentPrometheusPort": 9090,
        "bpfCTGlobalAnyMax": 262144,
        "bpfCTGlobalTCPMax": 524288,
        "bpfLBAlgorithm": "random",
        "bpfLBMaglevTableSize": "16381",
        "bpfLBMapMax": 65536,
        "bpfNATGlobalMax": 524288,
        "bpfNeighGlobalMax": 524288,
        "bpfPolicyMapMax": 16384,
        "cniExclusive": True,
        "cpuRequest": "25m",
        "disableCNPStatusUpdates": True,
        "enableEndpointHealthChecking": True,
        "enableHostFirewall": False,
        "enableL7Proxy": True,
        "enableLocalRedirectPolicy": False,
        "enableRemoteNodeIdentity": True,
        "enableUnreachableRoutes": False,
        "identityAllocationMode": "crd",
        "identityChangeGracePeriod": "5s",
        "memoryRequest": "128Mi",
        "monitorAggregation": "medium",
        "sidecarIstioProxyImage": "cilium/istio_proxy",
        "toFqdnsDnsRejectResponseCode": "refused",
    }
    return {"networking": {"cilium": defaults}}


def kindnet(cluster: Cluster, facts: Facts) -> Json:
    if not cluster.has("networking.kindnet"):
        return {}
    defaults: Json = {"version": cluster.release.versions["kindnet"], "fastPathThreshold": 0, "logLevel": 2}
    if not cluster.has("networking.kindnet.masquerade"):
        ipv6 = cluster.is_ipv6_only
        internal = [
            cluster.spec[key] for key in ("networkCIDR", "podCIDR", "serviceClusterIPRange") if cluster.has(key)
        ]
        defaults["masquerade"] = {"enabled": not ipv6, "nonMasqueradeCIDRs": when(not ipv6, internal)}
        # AWS translates to IPv4 in its NAT gateways.
        defaults["nat64"] = when(ipv6 and cluster.cloud != "aws", True)
    return {"networking": {"kindnet": defaults}}
