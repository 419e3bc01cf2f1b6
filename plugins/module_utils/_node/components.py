"""Sections of the spec as nodeup reads them. Its format is kOps's internal one, which spells some fields otherwise."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._common.data import Json, without_empty, without_none
from .._spec.cluster import Cluster, Group
from .scheduler import scheduler_flags

# None for a field that nodeup's format does not have.
_SPELLING: dict[str, str | None] = {
    "clientCaFile": "clientCAFile",
    "dockerDisableSharedPID": None,
    "ipvsExcludeCidrs": "ipvsExcludeCIDRs",
    "concurrentRcSyncs": "concurrentRCSyncs",
    "authorizationRbacSuperUser": "authorizationRBACSuperUser",
    "authorizationWebhookCacheAuthorizedTtl": "authorizationWebhookCacheAuthorizedTTL",
    "authorizationWebhookCacheUnauthorizedTtl": "authorizationWebhookCacheUnauthorizedTTL",
    "etcdCaFile": "etcdCAFile",
}
# The API server has a field of this name too, and there it keeps its spelling.
_KUBELET_SPELLING = _SPELLING | {"authenticationTokenWebhookCacheTtl": "authenticationTokenWebhookCacheTTL"}
# These move from the API server's section to `authentication.oidc`.
_OIDC = {
    "oidcClientID": "clientID",
    "oidcGroupsClaim": "groupsClaims",
    "oidcGroupsPrefix": "groupsPrefix",
    "oidcIssuerURL": "issuerURL",
    "oidcRequiredClaim": "requiredClaims",
    "oidcUsernameClaim": "usernameClaim",
    "oidcUsernamePrefix": "usernamePrefix",
}
# What nodeup is told of each network plugin.
_NETWORK_PLUGINS = {
    "amazonvpc": "amazonVPC",
    "calico": "calico",
    "cilium": "cilium",
    "flannel": "flannel",
    "kindnet": "kindnet",
    "kuberouter": "kubeRouter",
}
# What only a launch template or a scaling group can hold.
_NOT_FOR_KARPENTER = (
    "additionalUserData",
    "capacityRebalance",
    "cpuCredits",
    "detailedInstanceMonitoring",
    "externalLoadBalancers",
    "instanceInterruptionBehavior",
    "instanceMetadata",
    "instanceProtection",
    "maxInstanceLifetime",
    "rootVolumeOptimization",
    "suspendProcesses",
    "tenancy",
    "volumes",
)


# pylint: disable-next=dangerous-default-value
def _respelled(section: Json, spelling: Mapping[str, str | None] = _SPELLING) -> Json:
    return {name: value for key, value in section.items() if (name := spelling.get(key, key))}


def kubelet(group: Group) -> Json:
    return _respelled(group.get("kubelet", {}), _KUBELET_SPELLING)


def api_server(cluster: Cluster) -> Json:
    flags = cluster.get("kubeAPIServer", {})
    api = without_empty(
        {"publicName": cluster.get("masterPublicName"), "additionalSANs": cluster.get("additionalSans")}
    )
    if cluster.has("api.dns"):
        api["dns"] = {}
    if cluster.get("api.loadBalancer.useForInternalApi"):
        api["loadBalancer"] = {"useForInternalAPI": True}
    return without_none(
        {
            "ClusterDNSDomain": cluster.get("clusterDNSDomain", ""),
            "KubeAPIServer": _respelled({key: value for key, value in flags.items() if key not in _OIDC}),
            "API": api,
            "Authentication": _authentication(cluster, flags),
        }
    )


def _authentication(cluster: Cluster, flags: Json) -> Json | None:
    oidc = {name: flags[key] for key, name in _OIDC.items() if key in flags}
    if "groupsClaims" in oidc:
        oidc["groupsClaims"] = oidc["groupsClaims"].split(",")
    if "requiredClaims" in oidc:
        oidc["requiredClaims"] = dict(claim.partition("=")[::2] for claim in oidc["requiredClaims"])
    if not oidc and not cluster.has("authentication"):
        return None
    # The IAM authenticator's settings are for its add-on, and a change to them needs no new machines.
    changed = {"aws": {} if cluster.has("authentication.aws") else None, "oidc": oidc or None}
    return without_none(cluster.get("authentication", {}) | changed)


def control_plane(cluster: Cluster) -> Json:
    return {
        "KubeControllerManager": _respelled(cluster.get("kubeControllerManager", {})),
        "KubeScheduler": scheduler_flags(cluster),
    }


def kube_proxy(cluster: Cluster, role: str) -> Json | None:
    isolated = role == "ControlPlane" and cluster.get("isolateMasters")
    return None if isolated or cluster.get("kubeProxy.enabled") is False else _respelled(cluster.get("kubeProxy", {}))


def networking(cluster: Cluster) -> Json:
    result = without_empty({key: cluster.get(key) for key in ("nonMasqueradeCIDR", "serviceClusterIPRange")})
    result |= {name: {} for key, name in _NETWORK_PLUGINS.items() if cluster.has(f"networking.{key}")}
    if cluster.has("networking.calico.wireguardEnabled"):
        result["calico"] = {"wireguardEnabled": cluster.get("networking.calico.wireguardEnabled")}
    if cluster.get("networking.cilium.ipam") == "eni":
        result["cilium"] = {"ipam": "eni"}
    if cluster.get("networking.cni.usesSecondaryIP"):
        result["cni"] = {"usesSecondaryIP": True}
    return result


def _for_role(items: list[Json], names: set[str]) -> list[Json]:
    return [
        {key: value for key, value in item.items() if key != "roles"}
        for item in items
        if not item.get("roles") or names.intersection(item["roles"])
    ]


def file_assets(owner: Cluster | Group, role: str) -> list[Json]:
    return _for_role(owner.get("fileAssets", []), {role})


def hooks(owner: Cluster | Group, role: str) -> list[Json] | None:
    listed = _for_role(owner.get("hooks", []), {role, "Master"} if role == "ControlPlane" else {role})
    for hook in listed:
        if (disabled := hook.pop("disabled", None)) is not None:
            hook["enabled"] = disabled if isinstance(owner, Group) else not disabled
    return listed or None


def surprises(cluster: Cluster) -> Iterator[str]:
    """Where kOps reads a spec otherwise than it looks. Reading it differently would alter a cluster that runs."""
    for owner in (cluster, *cluster.groups):
        for index, asset in enumerate(owner.get("fileAssets", ())):
            if "Master" in (roles := asset.get("roles", ())) and "ControlPlane" not in roles:
                yield (
                    f"{owner.name}: spec.fileAssets[{index}] does not reach the control plane, as kOps knows no role "
                    "Master there. Write ControlPlane."
                )
    for group in cluster.groups:
        for field in filter(group.has, _NOT_FOR_KARPENTER if group.is_karpenter else ()):
            yield f"{group.name}: spec.{field} has no effect, as kOps does not pass it on to Karpenter. Remove it."
        for index, hook in enumerate(group.get("hooks", ())):
            if "disabled" in hook:
                yield (
                    f"{group.name}: spec.hooks[{index}] is {'on' if hook['disabled'] else 'off'}, as kOps reads "
                    "`disabled` the other way round in an instance group. Set it in the cluster's hooks instead."
                )
