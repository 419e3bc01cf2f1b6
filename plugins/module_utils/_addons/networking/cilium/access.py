"""What Cilium's agent and operator may do."""

from __future__ import annotations

from collections.abc import Iterator

from ...._common.data import Json
from ...._spec.cluster import Cluster
from ...builders.rbac import READ, cluster_access, namespace_access, rule
from .common import CONFIG_MAP, option

_AGENT, _OPERATOR = "cilium", "cilium-operator"
_DEFINITIONS, _EXTENSIONS = "customresourcedefinitions", "apiextensions.k8s.io"
_READ_SLICES = rule("endpointslices", READ, "discovery.k8s.io")
# Cilium's own kinds, without their `cilium` prefix.
_COMMON_KINDS = """
    clusterwideenvoyconfigs clusterwidenetworkpolicies egressgatewaypolicies endpoints endpointslices envoyconfigs
    identities localredirectpolicies networkpolicies nodes nodeconfigs cidrgroups l2announcementpolicies podippools
"""
_WATCHED_KINDS = (
    f"loadbalancerippools bgppeeringpolicies bgpnodeconfigs bgpadvertisements bgppeerconfigs {_COMMON_KINDS}"
)
_DEFINED_KINDS = f"""
    loadbalancerippools bgppeeringpolicies bgpclusterconfigs bgppeerconfigs bgpadvertisements bgpnodeconfigs
    bgpnodeconfigoverrides {_COMMON_KINDS} gatewayclassconfigs
"""


def access(cluster: Cluster) -> Iterator[Json]:
    ingress, gateway = option(cluster, "ingress.enabled"), option(cluster, "gatewayAPI.enabled")
    yield from cluster_access(_AGENT, _AGENT, _agent_rules())
    proxy_rules = [*(_ingress_rules() if ingress else ()), *(_gateway_rules() if gateway else ())]
    yield from cluster_access(_OPERATOR, _OPERATOR, [*_operator_rules(), *proxy_rules])
    yield from namespace_access("cilium-config-agent", _AGENT, [rule("configmaps", READ)])
    read, write = [rule("secrets", READ)], [rule("secrets", "create delete update patch")]
    if ingress:
        yield from namespace_access("cilium-ingress-secrets", _AGENT, read, "cilium-secrets")
        yield from namespace_access("cilium-operator-ingress-secrets", _OPERATOR, write)
    if gateway:
        yield from namespace_access("cilium-gateway-secrets", _AGENT, read)
        yield from namespace_access("cilium-operator-gateway-secrets", _OPERATOR, write)
    if ingress or gateway:
        yield from namespace_access("cilium-envoy-config-secrets", _AGENT, read)


def _own(kinds: str, verbs: str) -> Json:
    return rule(" ".join(f"cilium{kind}" for kind in kinds.split()), verbs, "cilium.io")


def _agent_rules() -> list[Json]:
    return [
        rule("networkpolicies", READ, "networking.k8s.io"),
        _READ_SLICES,
        rule("namespaces services pods endpoints nodes secrets", READ),
        rule(_DEFINITIONS, "list watch get", _EXTENSIONS),
        _own(_WATCHED_KINDS, "list watch"),
        _own("identities endpoints nodes", "create"),
        _own("identities", "update"),
        _own("endpoints", "delete get"),
        _own("nodes nodes/status", "get update"),
        _own("endpoints/status endpoints l2announcementpolicies/status bgpnodeconfigs/status", "patch"),
    ]


def _operator_rules() -> list[Json]:
    defined = " ".join(f"cilium{kind}.cilium.io" for kind in _DEFINED_KINDS.split())
    manage = f"create update {READ} delete"
    return [
        rule("pods", f"{READ} delete"),
        rule("configmaps", "patch", names=CONFIG_MAP),
        rule("nodes", "list watch"),
        rule("nodes nodes/status", "patch"),
        _READ_SLICES,
        rule("services/status", "update patch"),
        rule("namespaces secrets", READ),
        rule("services endpoints", f"{READ} create update delete patch"),
        _own("networkpolicies clusterwidenetworkpolicies", f"create update deletecollection patch {READ}"),
        _own("networkpolicies/status clusterwidenetworkpolicies/status", "patch update"),
        _own("endpoints identities", "delete list watch"),
        _own("identities", "update"),
        _own("nodes", manage),
        _own("nodes/status", "update"),
        _own("endpointslices envoyconfigs bgppeerconfigs bgpadvertisements bgpnodeconfigs", f"{manage} patch"),
        _own("bgpclusterconfigs/status bgppeerconfigs/status", "update"),
        rule(_DEFINITIONS, f"create {READ}", _EXTENSIONS),
        rule(_DEFINITIONS, "update", _EXTENSIONS, defined),
        _own(
            "loadbalancerippools podippools bgppeeringpolicies bgpclusterconfigs bgpnodeconfigoverrides bgppeerconfigs",
            READ,
        ),
        _own("podippools", "create"),
        _own("loadbalancerippools/status", "patch"),
        rule("leases", "create get update", "coordination.k8s.io"),
    ]


def _ingress_rules() -> list[Json]:
    group = "networking.k8s.io"
    return [rule("ingresses ingressclasses", READ, group), rule("ingresses/status", "update", group)]


def _gateway_rules() -> list[Json]:
    group = "gateway.networking.k8s.io"
    statuses = "gatewayclasses/status gateways/status httproutes/status grpcroutes/status tlsroutes/status"
    return [
        rule("gatewayclasses gateways tlsroutes httproutes grpcroutes referencegrants referencepolicies", READ, group),
        rule("gatewayclasses", "patch", group),
        rule(statuses, "update patch", group),
        _own("gatewayclassconfigs", READ),
        _own("gatewayclassconfigs/status", "update patch"),
        rule("serviceimports", READ, "multicluster.x-k8s.io"),
    ]
