"""Changes to the parts of a stored cluster's spec that do not concern its groups or subnets."""

from __future__ import annotations

from ...._common.data import Json, merged, without_none
from ...._common.errors import Problem, Refused
from ...cluster import Cluster
from ..options import NETWORKING
from ..overrides import overridden
from ..settings import (
    GATED_COMPONENTS,
    REPLACE_KUBE_PROXY,
    api_balancer,
    authorization,
    discovery,
    feature_gates,
    openstack_balancer,
)
from .draft import Draft
from .network import PRIVATE_TYPES

_OPENSTACK = "cloudConfig.openstack"
_OCTAVIA = f"{_OPENSTACK}.loadbalancer"
# The options that stand for just one field.
_FIELDS = {
    "channel": "channel",
    "kubernetes_version": "kubernetesVersion",
    "cloud_labels": "cloudLabels",
    "network_id": "networkID",
    "dns_zone": "dnsZone",
    "admin_access": "kubernetesApiAccess",
    "ssh_access": "sshAccess",
    "api_public_name": "masterPublicName",
    "project": "project",
    "gce_service_account": "cloudConfig.gceServiceAccount",
    "os_ext_net": f"{_OPENSTACK}.router.externalNetwork",
    "os_ext_subnet": f"{_OPENSTACK}.router.externalSubnet",
    "os_kubelet_ignore_az": f"{_OPENSTACK}.blockStorage.ignore-volume-az",
}


def stored_networking(stored: Cluster) -> str:
    """The choice that is nearest to the stored pod network. kOps takes a spec that names none for kubenet."""
    likeness = {
        name: sum(1 if stored.get(f"networking.{plugin}.{key}") == value else -1 for key, value in settings.items())
        for name, networking in NETWORKING.items()
        for plugin, settings in networking.items()
        if stored.has(f"networking.{plugin}")
    }
    return max(likeness, key=likeness.__getitem__, default="kubenet")


def change_settings(draft: Draft) -> None:
    given, stored = draft.given, draft.stored
    fields = {path: given[option] for option, path in _FIELDS.items() if option in given}
    # SSH goes on following the API's list for as long as the two are the same.
    ssh, api = (set(stored.get(field, ())) for field in ("sshAccess", "kubernetesApiAccess"))
    if ssh and ssh == api and api != set(given.get("admin_access", api)):
        fields.setdefault("sshAccess", given["admin_access"])
    draft.spec = overridden(draft.spec, fields, ())
    if given.get("disable_subnet_tags") not in (None, stored.get("DisableSubnetTags", False)):
        draft.put("DisableSubnetTags", given["disable_subnet_tags"] or None)
    if "authorization" in given:
        draft.put("authorization", authorization(given))
    if "kubernetes_feature_gates" in given:
        _change_feature_gates(draft)
    if "discovery_store" in given:
        _change_discovery(draft)
    if given.get("networking") not in (None, stored_networking(stored)):
        _change_networking(draft)


def _change_feature_gates(draft: Draft) -> None:
    """The option stands for the gates that every component has. One that is set for only some of them stays."""
    each_has = [draft.get(f"{component}.featureGates", {}) for component in GATED_COMPONENTS]
    shared = set(each_has[0]).intersection(*each_has)
    for component, gates in zip(GATED_COMPONENTS, each_has, strict=True):
        own = {gate: value for gate, value in gates.items() if gate not in shared}
        draft.put(f"{component}.featureGates", (own | feature_gates(draft.given)) or None)


def _change_discovery(draft: Draft) -> None:
    path = "serviceAccountIssuerDiscovery.discoveryStore"
    wanted = without_none(discovery(draft.stored.name, {**draft.given, "cloud": draft.stored.cloud}))
    if draft.get(path) is None:
        draft.spec = merged(wanted, draft.spec)
    location = wanted["serviceAccountIssuerDiscovery"]["discoveryStore"]
    if draft.get(path).rstrip("/") != location:
        draft.put(path, location)


def _change_networking(draft: Draft) -> None:
    ((old_plugin, old),) = NETWORKING[stored_networking(draft.stored)].items()
    ((plugin, new),) = NETWORKING[draft.given["networking"]].items()
    if plugin == old_plugin:
        for key in old.keys() | new.keys():
            if old.get(key) != new.get(key):
                draft.put(f"networking.{plugin}.{key}", new.get(key))
        return
    draft.put("networking", {plugin: dict(new)})
    if plugin in REPLACE_KUBE_PROXY:
        draft.put("kubeProxy.enabled", False)
    elif draft.get("kubeProxy.enabled") is False:
        draft.put("kubeProxy.enabled", None)
        draft.put("kubeProxy", draft.get("kubeProxy") or None)


def change_api(draft: Draft) -> None:
    """Comes after the subnets and the bastion, on which the way to the API and the DNS names depend."""
    given, stored = draft.given, draft.stored
    if "dns" in given:
        draft.put("topology.dns.type", given["dns"].title())
    elif stored.dns == "None" and draft.get("dnsZone") != stored.get("dnsZone"):
        raise Refused([Problem("dns_zone", "has no effect, as the cluster has no DNS records; add `dns: public`")])
    cluster = draft.cluster()
    _change_names(draft, cluster)
    named = {
        "type": given.get("api_loadbalancer_type", "").title(),
        "class": given.get("api_loadbalancer_class", "").title(),
        "sslCertificate": given.get("api_ssl_certificate"),
    }
    is_cut_off = _needs_balancer(cluster) and not _needs_balancer(stored)
    if not cluster.has("api.loadBalancer") and (is_cut_off or any(named.values())):
        draft.put("api.dns", None)
        draft.put("api.loadBalancer", api_balancer({"cloud": stored.cloud}))
    for field, value in named.items():
        if value:
            draft.put(f"api.loadBalancer.{field}", value)
    if stored.cloud == "openstack":
        _change_openstack(draft)


def _needs_balancer(cluster: Cluster) -> bool:
    names = {name for group in cluster.groups_in_role("ControlPlane") for name in group.get("subnets", ())}
    is_private = any(subnet["name"] in names and subnet.get("type") in PRIVATE_TYPES for subnet in cluster.subnets)
    return is_private or not cluster.publishes_dns_records


def _change_names(draft: Draft, cluster: Cluster) -> None:
    def names_bastion(side: Cluster) -> bool:
        return side.publishes_dns_records and bool(side.groups_in_role("Bastion"))

    stored, path = draft.stored, "topology.bastion.bastionPublicName"
    if names_bastion(cluster) != names_bastion(stored):
        draft.put(path, draft.get(path, f"bastion.{stored.name}") if names_bastion(cluster) else None)
    loses_records = stored.publishes_dns_records and not cluster.publishes_dns_records
    if (
        loses_records
        and "api_public_name" not in draft.given
        and stored.get("masterPublicName") == f"api.{stored.name}"
    ):
        draft.put("masterPublicName", None)


def _change_openstack(draft: Draft) -> None:
    given, network_path = draft.given, _FIELDS["os_ext_net"]
    if "os_dns_servers" in given:
        draft.put(f"{_OPENSTACK}.router.dnsServers", ",".join(given["os_dns_servers"]) or None)
    network, former_network = draft.get(network_path, ""), draft.stored.get(network_path, "")
    balancer: Json | None = draft.get(_OCTAVIA)
    if balancer is None:
        if "api_loadbalancer_type" in given:
            draft.put(_OCTAVIA, openstack_balancer({**given, "os_ext_net": network}))
        return
    if network != former_network and balancer.get("floatingNetwork", "") == former_network:
        balancer.update(floatingNetwork=network, floatingNetworkID=None)
    if "os_lb_floating_subnet" in given:
        balancer["floatingSubnet"] = given["os_lb_floating_subnet"]
    octavia, provider = balancer.get("useOctavia", False), balancer.get("provider")
    if given.get("os_octavia", octavia) != octavia or given.get("os_octavia_provider", provider) != provider:
        wanted = openstack_balancer({"os_octavia": octavia, **given})
        balancer.update({field: wanted[field] for field in ("method", "provider", "useOctavia")})
