"""OpenStack: one project in one region, with a host for each service."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from ..cloud import Call, Cloud, EtcdVolume, LaunchFault, Machine, Quirks, Refusal, etcd_volumes_by_tags
from ..emulation import Failure
from ..messages import Request, Response
from . import cinder, designate, keystone, neutron, nova, octavia, routing, security_groups, site
from .servers import Servers
from .swift import Container, Swift
from .table import World
from .wire import Ask, Route, bad_request, constant, error_response

_TABLES = (
    *(neutron.Networks, neutron.Subnets, neutron.Ports, routing.Routers, routing.FloatingIps),
    *(security_groups.SecurityGroups, security_groups.SecurityGroupRules),
    *(nova.Images, nova.Flavors, nova.KeyPairs, nova.ServerGroups, cinder.Volumes, cinder.VolumeTypes),
    *(octavia.Balancers, octavia.Listeners, octavia.Pools, octavia.Members, octavia.HealthMonitors),
    *(designate.Zones, designate.RecordSets),
)
_REFUSALS: dict[Refusal, Failure] = {
    "throttled": Failure(429, "OverLimit", "This request was rate-limited."),
    "server_error": Failure(503, "ServiceUnavailable", "The server is currently unavailable."),
    "expired": keystone.unauthorized(),
    "denied": Failure(403, "PolicyNotAuthorized", "Policy doesn't allow this to be performed."),
}
# CPUs and gigabytes.
_FLAVORS = {"m1.small": (1, 2), "m1.medium": (2, 4), "m1.large": (4, 8), "m1.xlarge": (8, 16)}
_IMAGES = {"ubuntu-24.04": "x86_64", "ubuntu-24.04-amd64": "x86_64", "ubuntu-24.04-arm64": "aarch64"}
_EXTENSIONS = ("allowed-address-pairs", "external-net", "router", "security-group", "standard-attr-tag")
# Set aside for benchmarks, and apart from Google Cloud's.
_PUBLIC_RANGE = "198.19.0.0/16"
_ROOT = re.compile(rf"(/v[\d.]+)(?:/(?:AUTH_)?{site.PROJECT_ID})?/?(.*)", re.DOTALL)


def _furnish(world: World) -> None:
    """What the cloud's operator has set up."""
    public = world["networks"].add(name="public", project_id="operator", **{"router:external": True})
    block = {"cidr": _PUBLIC_RANGE, "ip_version": 4, "enable_dhcp": False}
    world["subnets"].add(name="public-subnet", network_id=public["id"], project_id="operator", **block)
    world["security_groups"].add(name="default")
    world["zones"].add(name="example.com.", email="hostmaster@example.com")
    world["balancer_flavors"].add(name="small", enabled=True)
    for name, (cpus, memory) in _FLAVORS.items():
        world["flavors"].add(name=name, vcpus=cpus, ram=1024 * memory)
    for name, architecture in _IMAGES.items():
        world["images"].add(name=name, architecture=architecture)
    for name in ("__DEFAULT__", "fast"):
        world["volume_types"].add(name=name)


def _constant_routes() -> Iterator[Route]:
    zones = [{"zoneName": zone, "zoneState": {"available": True}, "hosts": None} for zone in site.ZONES]
    for service in ("nova", "cinder"):
        yield constant(service, "os-availability-zone", {"availabilityZoneInfo": zones})
    yield constant("neutron", "extensions", {"extensions": [{"alias": name, "name": name} for name in _EXTENSIONS]})
    yield constant("octavia", "lbaas/providers", {"providers": [{"name": "amphora"}, {"name": "ovn"}]})


def _service(request: Request) -> str:
    return request.host.partition(".")[0]


class OpenStack(Cloud):
    def __init__(self) -> None:
        self._world = world = World()
        self._keystone, self._swift, self._servers = keystone.Keystone(), Swift(), Servers(world)
        world.tables = {kind.plural: kind(world) for kind in _TABLES}
        world.tables |= {"servers": self._servers, "balancer_flavors": octavia.BalancerFlavors(world)}
        of_tables = (route for table in world.tables.values() for route in table.routes())
        routes = (*self._keystone.routes, *self._swift.routes, *of_tables, *_constant_routes())
        self._routes = [(re.compile(route.pattern), route) for route in routes]
        _furnish(world)

    def _route(self, request: Request) -> tuple[Route, dict[str, str]]:
        service, parts = _service(request), _ROOT.fullmatch(request.path)
        # Octavia also answers under Neutron's version.
        roots = (keystone.SERVICES[service].root, "/v2.0" if service == "octavia" else None)
        if parts and parts[1] in roots:
            for pattern, route in self._routes:
                if (route.service, route.method) == (service, request.method) and (
                    match := pattern.fullmatch(parts[2])
                ):
                    return route, {name: unquote(value) for name, value in match.groupdict().items()}
        # Not a 404, which a client would take for a resource that is absent.
        raise bad_request(f"The sandbox does not play {request.method} {request.path}.")

    def describe(self, request: Request) -> Call:
        service, headers = _service(request), request.headers
        if keystone.versions(service, request.path):
            return Call(service, "versions", write=False)
        try:
            operation = self._route(request)[0].operation
        except Failure:
            operation = request.method
        if b"os-getConsoleOutput" in request.body and operation == "servers.action":
            return Call(service, "servers.os-getConsoleOutput", False, headers.get("x-auth-token", ""))
        reads = request.method in ("GET", "HEAD")
        may_lag = reads and operation.startswith("objects") and "x-newest" not in headers
        return Call(service, operation, not reads and service != "keystone", headers.get("x-auth-token", ""), may_lag)

    def refusal(self, request: Request, reason: Refusal) -> Response:
        return error_response(_service(request), _REFUSALS[reason])

    def answer(self, request: Request, quirks: Quirks) -> Response:
        service = _service(request)
        if versions := keystone.versions(service, request.path):
            return versions
        self._world.timeline.catch_up()
        try:
            route, arguments = self._route(request)
            if route.operation != "token" and not self._keystone.admits(request.headers.get("x-auth-token", "")):
                raise keystone.unauthorized()
            return route.answer(Ask(request, arguments, quirks))
        except Failure as failure:
            return error_response(service, failure)

    def create_bucket(self, name: str) -> None:
        self._swift.containers.setdefault(name, Container())

    def read(self, bucket: str, key: str) -> bytes | None:
        stored = self._swift.containers.get(bucket, Container()).objects.get(key)
        return stored.data if stored else None

    def keys(self, bucket: str) -> list[str]:
        return list(self._swift.containers.get(bucket, Container()).objects)

    def write(self, bucket: str, key: str, data: bytes) -> None:
        self._swift.containers[bucket].put(key, data, {})

    def delete(self, bucket: str, key: str) -> None:
        self._swift.containers[bucket].objects.pop(key, None)

    def etcd_volumes(self, cluster_name: str) -> list[EtcdVolume]:
        volumes = self._world["volumes"].where()
        own = (volume for volume in volumes if volume["metadata"].get("KubernetesCluster") == cluster_name)
        return [found for volume in own for found in etcd_volumes_by_tags(volume["id"], volume["metadata"])]

    def destroy_volume(self, volume_id: str) -> None:
        self._world["volumes"].remove(self._world["volumes"].get(volume_id))

    def fail_launches(self, faults: Mapping[tuple[str, str], LaunchFault]) -> None:
        self._servers.launch_faults = dict(faults)

    def machines(self) -> list[Machine]:
        return self._servers.machines()

    def api_hosts(self, cluster_name: str) -> set[str]:
        return {
            address
            for balancer in self._world["loadbalancers"].where(name=f"api.{cluster_name}")
            for address in (balancer["vip_address"], *routing.floating_addresses(self._world, balancer["vip_port_id"]))
        }
