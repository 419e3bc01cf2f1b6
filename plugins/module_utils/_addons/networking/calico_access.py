"""What Calico's parts may do in the Kubernetes API."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..builders.rbac import READ, cluster_access, rule, service_account, user_subject

_CALICO = "crd.projectcalico.org"
_ADDRESSES = "blockaffinities ipamblocks ipamhandles"
_MANAGE = "get list create update delete"

_CONTROLLERS = [
    rule("nodes", "watch list get"),
    rule("pods", READ),
    rule("namespaces", READ),
    rule("services services/status", "get list update watch"),
    rule("ipreservations", "list", _CALICO),
    rule(f"{_ADDRESSES} ipamconfigs tiers", f"{_MANAGE} watch", _CALICO),
    rule("ippools", "list watch", _CALICO),
    rule("hostendpoints", f"{_MANAGE} watch", _CALICO),
    rule("clusterinformations", "get list create update watch", _CALICO),
    rule("kubecontrollersconfigurations", "get list create update watch", _CALICO),
]
_NODE = [
    rule("serviceaccounts/token", "create", names="calico-cni-plugin"),
    rule("pods nodes namespaces", "get"),
    rule("endpointslices", "watch list", "discovery.k8s.io"),
    rule("endpoints services", "watch list get"),
    rule("configmaps", "get"),
    rule("nodes/status", "patch update"),
    rule("networkpolicies", "watch list", "networking.k8s.io"),
    rule("adminnetworkpolicies baselineadminnetworkpolicies", "watch list", "policy.networking.k8s.io"),
    rule("pods namespaces serviceaccounts", "list watch"),
    rule("pods/status", "patch"),
    rule(
        """globalfelixconfigs felixconfigurations bgppeers bgpfilters globalbgpconfigs bgpconfigurations ippools
        ipreservations ipamblocks globalnetworkpolicies stagedglobalnetworkpolicies networkpolicies
        stagednetworkpolicies stagedkubernetesnetworkpolicies globalnetworksets networksets clusterinformations
        hostendpoints blockaffinities caliconodestatuses tiers""",
        READ,
        _CALICO,
    ),
    rule("tiers", "create", _CALICO),
    rule("ippools felixconfigurations clusterinformations", "create update", _CALICO),
    rule("caliconodestatuses", "update", _CALICO),
    rule("nodes", READ),
    rule("bgpconfigurations bgppeers", "create update", _CALICO),
    rule(_ADDRESSES, _MANAGE, _CALICO),
    rule("ipamconfigs", "get create", _CALICO),
    rule("blockaffinities", "watch", _CALICO),
    rule("daemonsets", "get", "apps"),
]
_PLUGIN = [
    rule("pods nodes namespaces", "get"),
    rule("pods/status", "patch"),
    rule(f"{_ADDRESSES} clusterinformations ippools ipreservations ipamconfigs", _MANAGE, _CALICO),
]


def access() -> Iterator[Json]:
    accounts = {"calico-kube-controllers": _CONTROLLERS, "calico-node": _NODE, "calico-cni-plugin": _PLUGIN}
    for name, rules in accounts.items():
        yield service_account(name)
        yield from cluster_access(name, name, rules)
    garbage_collector = user_subject("system:kube-controller-manager")
    yield from cluster_access("calico-tier-getter", garbage_collector, [rule("tiers", "get", "projectcalico.org")])
