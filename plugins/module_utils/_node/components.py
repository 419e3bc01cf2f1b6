"""Sections of the spec as nodeup reads them. Its format is kOps's internal one, which spells some fields otherwise."""

from __future__ import annotations

from .._common.data import Json, without_empty, without_none
from .._spec.cluster import Cluster, Group
from .scheduler import scheduler_flags

# None for a field that nodeup's format does not have.
_SPELLING: dict[str, str | None] = {
    "authenticationTokenWebhookCacheTtl": "authenticationTokenWebhookCacheTTL",
    "clientCaFile": "clientCAFile",
    "dockerDisableSharedPID": None,
    "ipvsExcludeCidrs": "ipvsExcludeCIDRs",
    "concurrentRcSyncs": "concurrentRCSyncs",
    "authorizationRbacSuperUser": "authorizationRBACSuperUser",
    "authorizationWebhookCacheAuthorizedTtl": "authorizationWebhookCacheAuthorizedTTL",
    "authorizationWebhookCacheUnauthorizedTtl": "authorizationWebhookCacheUnauthorizedTTL",
    "etcdCaFile": "etcdCAFile",
}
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


def respelled(section: Json) -> Json:
    return {name: value for key, value in section.items() if (name := _SPELLING.get(key, key))}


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
            "KubeAPIServer": respelled({key: value for key, value in flags.items() if key not in _OIDC}),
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
        "KubeControllerManager": respelled(cluster.get("kubeControllerManager", {})),
        "KubeScheduler": scheduler_flags(cluster),
    }


def kube_proxy(cluster: Cluster, role: str) -> Json | None:
    isolated = role == "ControlPlane" and cluster.get("isolateMasters")
    return None if isolated or cluster.get("kubeProxy.enabled") is False else respelled(cluster.get("kubeProxy", {}))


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


def for_role(owner: Cluster | Group, field: str, role: str) -> list[Json]:
    """The hooks or file assets that a role gets."""
    return [
        {key: value for key, value in item.items() if key != "roles"}
        for item in owner.get(field, ())
        if not item.get("roles") or role in ["ControlPlane" if name == "Master" else name for name in item["roles"]]
    ]


def hooks(owner: Cluster | Group, role: str) -> list[Json] | None:
    listed = for_role(owner, "hooks", role)
    for hook in listed:
        if "disabled" in hook:
            hook["enabled"] = not hook.pop("disabled")
    return listed or None
