"""etcd, the API server, the controller manager and the scheduler."""

from __future__ import annotations

from ..._common.data import Json, merged
from ..cluster import Cluster
from ..subnets import parse_range, uses_alias_ranges
from .rules import Facts, leader_election, when

_ADMISSION_PLUGINS = (
    "DefaultStorageClass",
    "DefaultTolerationSeconds",
    "LimitRanger",
    "MutatingAdmissionWebhook",
    "NamespaceLifecycle",
    "NodeRestriction",
    "ResourceQuota",
    "RuntimeClass",
    "ServiceAccount",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionWebhook",
)
# The etcd clusters that take one kind of object off the main one: that kind, and the client port.
_SIDE_STORES = {"events": ("/events", 4002), "leases": ("coordination.k8s.io/leases", 4004)}


def etcd_clusters(cluster: Cluster) -> list[Json]:
    version = cluster.for_kubernetes("etcd")
    backups = f"{cluster.config_base}/backups/etcd"
    return [
        merged({"version": version, "backups": {"backupStore": f"{backups}/{etcd['name']}"}}, etcd)
        for etcd in cluster.etcd_clusters
    ]


def api_server(cluster: Cluster, facts: Facts) -> Json:
    members = {etcd["name"]: etcd.get("etcdMembers", ()) for etcd in cluster.etcd_clusters}
    scheme = "http" if facts.flags.enabled("EtcdEventsHTTP") else "https"
    side_stores = [_SIDE_STORES[name] for name in members if name in _SIDE_STORES]
    return {
        "kubeAPIServer": {
            "allowPrivileged": True,
            "anonymousAuth": False,
            "apiServerCount": len(members["main"]),
            "authenticationTokenWebhookConfigFile": when(
                cluster.has("authentication.kopeio"), "/etc/kubernetes/authn.config"
            ),
            "authorizationMode": "AlwaysAllow" if cluster.has("authorization.alwaysAllow") else "Node,RBAC",
            "bindAddress": "::" if cluster.is_ipv6_only else "0.0.0.0",
            "cloudProvider": when(not cluster.kubernetes_at_least("1.33"), "external"),
            "enableAdmissionPlugins": [*_ADMISSION_PLUGINS, *cluster.get("kubeAPIServer.appendAdmissionPlugins", ())],
            "enableAggregatorRouting": when(cluster.get("metricsServer.enabled"), True),
            "etcdServers": ["https://127.0.0.1:4001"],
            "etcdServersOverrides": [f"{kind}#{scheme}://127.0.0.1:{port}" for kind, port in side_stores] or None,
            "kubeletPreferredAddressTypes": ["InternalIP", "Hostname", "ExternalIP"],
            "logLevel": 2,
            "requestheaderAllowedNames": ["aggregator"],
            "requestheaderExtraHeaderPrefixes": ["X-Remote-Extra-"],
            "requestheaderGroupHeaders": ["X-Remote-Group"],
            "requestheaderUsernameHeaders": ["X-Remote-User"],
            "securePort": 443,
            "serviceClusterIPRange": cluster.spec["serviceClusterIPRange"],
            "storageBackend": "etcd3",
        }
    }


def pod_routing(cluster: Cluster) -> Json:
    """For the controller managers. With IPv6, it is kops-controller that gives each node its range."""
    return {
        "allocateNodeCIDRs": not cluster.is_ipv6_only,
        "clusterCIDR": when(not cluster.is_ipv6_only, cluster.get("podCIDR")),
        "clusterName": cluster.name,
        "configureCloudRoutes": cluster.has("networking.kubenet"),
        "leaderElection": leader_election(),
    }


def controller_manager(cluster: Cluster, facts: Facts) -> Json:
    defaults = {
        **pod_routing(cluster),
        "attachDetachReconcileSyncPeriod": "1m0s",
        "cloudProvider": "external",
        "controllers": when(cluster.is_ipv6_only, ["*", "-nodeipam"]),
        "logLevel": 2,
        "useServiceAccountCredentials": True,
    }
    if uses_alias_ranges(cluster):
        defaults["allocateNodeCIDRs"] = False
    pods = cluster.get("kubeControllerManager.clusterCIDR", "")
    if ":" in pods:
        prefix = parse_range(pods, "spec.kubeControllerManager.clusterCIDR").prefixlen
        # Half of the bits count nodes, but Kubernetes allows at most 16 for that.
        defaults["nodeCIDRMaskSize"] = prefix + min((128 - prefix) // 2, 16)
    return {"kubeControllerManager": defaults}


def scheduler(cluster: Cluster, facts: Facts) -> Json:
    election = when(not cluster.has("kubeScheduler.leaderElection"), leader_election())
    return {"kubeScheduler": {"leaderElection": election, "logLevel": 2}}
