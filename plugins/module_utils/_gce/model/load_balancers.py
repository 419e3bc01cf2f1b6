"""The API's load balancers: always an internal one for the nodes, and a public one if the spec asks for it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.cloud import Addresses
from ..._model.gce_names import CLUSTER_LABEL, dashed, group_manager_name, suffixed
from ..._plan.resource import Resource
from ..._plan.values import Key, Ref
from ..._spec.cluster import Cluster, Group
from ..place import Place
from .network import subnet_key, subnet_link

PORTS = {"api": 443, "kops-controller": 3988, "cilium-etcd": 4003}
_API_HEALTH_PORT = 3990


def balanced_ports(cluster: Cluster) -> dict[str, int]:
    used = {"api": True, "kops-controller": cluster.balances_kops_controller, "cilium-etcd": cluster.uses_cilium_etcd}
    return {service: port for service, port in PORTS.items() if used[service]}


def is_public(cluster: Cluster) -> bool:
    return bool(cluster.get("api.loadBalancer.type") == "Public")


def balanced_subnets(cluster: Cluster) -> list[Json]:
    names = {name for group in cluster.groups if group.has_api_server for name in group.get("subnets", ())}
    return [subnet for subnet in cluster.subnets if subnet["name"] in names and cluster.has("api.loadBalancer")]


def _address(cluster: Cluster, stem: str) -> Ref:
    return Ref("address", suffixed(cluster, stem), "address")


def addresses(cluster: Cluster) -> Addresses:
    internal = tuple(_address(cluster, f"api-{subnet['name']}") for subnet in balanced_subnets(cluster))
    public = (_address(cluster, "api"),) if is_public(cluster) else ()
    return Addresses((*public, *internal), internal if cluster.balances_kops_controller else ())


def load_balancers(cluster: Cluster) -> Iterator[Resource]:
    if is_public(cluster):
        yield from _public(cluster)
    if cluster.has("api.loadBalancer"):
        yield from _internal(cluster)


def _forwarding_rule(cluster: Cluster, stem: str, address: Resource, target: Key, fields: Json) -> Resource:
    common = {
        "IPAddress": address.ref("address"),
        "IPProtocol": "TCP",
        "labels": {CLUSTER_LABEL: dashed(cluster.name), "name": stem},
    }
    return Resource("forwarding-rule", suffixed(cluster, stem), common | fields, after=(target,))


def _public(cluster: Cluster) -> Iterator[Resource]:
    name, link = suffixed(cluster, "api"), Place.of(cluster).link
    check = Resource("http-health-check", name, {"port": _API_HEALTH_PORT, "requestPath": "/healthz"})
    pool = Resource("target-pool", name, {"healthChecks": [link("httpHealthChecks", name)]}, after=(check.key,))
    address = Resource("address", name, {"subnetwork": None})
    fields = {"loadBalancingScheme": "EXTERNAL", "portRange": "443-443", "target": link("targetPools", name)}
    yield from (check, pool, address, _forwarding_rule(cluster, "api", address, pool.key, fields))


def _backend(cluster: Cluster, service: str, probe: str, groups: list[Group]) -> Iterator[Resource]:
    name, link = suffixed(cluster, service), Place.of(cluster).link
    check = Resource("health-check", name, {"type": probe, f"{probe.lower()}HealthCheck": {"port": PORTS[service]}})
    zones = {group_manager_name(cluster, group, zone): zone for group in groups for zone in cluster.zones_of(group)}
    fields = {
        "protocol": "TCP",
        "loadBalancingScheme": "INTERNAL",
        "healthChecks": [link("healthChecks", name)],
        "backends": [{"group": link("instanceGroups", manager, zone)} for manager, zone in zones.items()],
    }
    yield check
    yield Resource("backend-service", name, fields, after=(check.key, *(Key("group-manager", each) for each in zones)))


def _internal(cluster: Cluster) -> Iterator[Resource]:
    place = Place.of(cluster)
    yield from _backend(cluster, "api", "TCP", [group for group in cluster.groups if group.has_api_server])
    # Dedicated API servers run neither kops-controller nor etcd.
    of_control_plane = "kops-controller" if cluster.groups_in_role("APIServer") else "api"
    if of_control_plane != "api":
        yield from _backend(cluster, of_control_plane, "SSL", cluster.groups_in_role("ControlPlane"))
    for subnet in balanced_subnets(cluster):
        where = {"subnetwork": subnet_link(cluster, subnet)}
        address = Resource(
            *_address(cluster, f"api-{subnet['name']}").key,
            {"addressType": "INTERNAL", "purpose": "SHARED_LOADBALANCER_VIP", **where},
            after=(subnet_key(cluster, subnet),),
        )
        yield address
        for service, port in balanced_ports(cluster).items():
            backend = Key("backend-service", suffixed(cluster, "api" if service == "api" else of_control_plane))
            fields = {
                "loadBalancingScheme": "INTERNAL",
                "ports": [str(port)],
                "backendService": place.link("backendServices", backend.name),
                "network": place.network,
                **where,
            }
            yield _forwarding_rule(cluster, f"{service}-{subnet['name']}", address, backend, fields)
