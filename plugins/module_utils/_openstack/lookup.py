"""What a spec refers to in the cloud. Each question is asked once."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from .._common.concurrency import Memo
from .._common.data import Json
from .._common.errors import Problem, Refused
from .._model.dns import is_within, plain
from .._spec.cluster import Cluster, Group
from .._spec.lookup import ExistingNetwork, ExistingSubnet, Lookup
from .api import FLAVORS, IMAGES, NETWORKS, SECURITY_GROUPS, SUBNETS, ZONES, Api, Collection

# The least cores and MiB of memory that a default flavor has.
_DEFAULT_NEEDS = {"ControlPlane": (1, 4096), "APIServer": (1, 4096), "Node": (2, 4096), "Bastion": (1, 1024)}
_OCTAVIA_WITHOUT_ALLOWED_RANGES = (2, 12)


def only(path: str, what: str, matches: list[Json]) -> Json:
    if len(matches) != 1:
        cause = f"{len(matches)} fit ({', '.join(each['id'] for each in matches)})" if matches else "there is none"
        raise Refused([Problem(path, f"it must name one {what}, and {cause}; correct it, or check the project")])
    return matches[0]


class OpenStackLookup(Lookup):
    def __init__(self, api: Api) -> None:
        self._api = api
        self._answers: Memo[tuple[Any, ...], Any] = Memo(lambda key: key[0](*key[1:]))

    def _once(self, question: Callable[..., Any], *arguments: Any) -> Any:
        return self._answers((question, *arguments))

    def _search(self, collection: Collection, *filters: tuple[str, str]) -> list[Json]:
        return self._api.search(collection, **dict(filters))

    def where(self, collection: Collection, **filters: str) -> list[Json]:
        """Some services ignore an empty filter, and others match loosely."""
        items = self._once(self._search, collection, *filters.items())
        return [item for item in items if all(item.get(key) == value for key, value in filters.items())]

    def flavor(self, group: Group) -> Json:
        name = group.get("machineType")
        matches = [flavor for flavor in self.where(FLAVORS) if flavor["name"] == name]
        return only(f"InstanceGroup {group.name}: spec.machineType", f"flavor ({name})", matches[:1])

    def image(self, group: Group) -> Json:
        name = group.get("image", "")
        return only(f"InstanceGroup {group.name}: spec.image", f"image ({name})", self.where(IMAGES, name=name))

    def security_group(self, group: Group, name: str) -> Json:
        matches = self.where(SECURITY_GROUPS, name=name)
        own = [each for each in matches if each.get("project_id") == self._api.session.project_id]
        path = f"InstanceGroup {group.name}: spec.additionalSecurityGroups"
        return only(path, f"security group ({name})", own or matches)

    def external_network(self, path: str, name: str) -> Json:
        matches = [network for network in self.where(NETWORKS, name=name) if network.get("router:external")]
        return only(f"spec.cloudConfig.openstack.{path}", f"external network ({name})", matches)

    def external_network_id(self, name: str) -> str:
        return str(self.external_network("loadbalancer.floatingNetwork", name)["id"])

    def external_subnet(self, path: str, name: str) -> Json:
        return only(f"spec.cloudConfig.openstack.{path}", f"subnet ({name})", self.where(SUBNETS, name=name))

    def volume_zones(self) -> list[str]:
        reply = self._once(self._api.call, "GET", "block-storage", "os-availability-zone")
        return [zone["zoneName"] for zone in reply["availabilityZoneInfo"]]

    def listeners_filter_sources(self) -> bool:
        """Whether Octavia is new enough that kOps leaves the API's access list to it."""
        if not (endpoint := self._api.session.endpoint("load-balancer")):
            raise Refused([Problem("spec.cloudConfig.openstack.loadbalancer", "the cloud has no Octavia; remove it")])
        versions = self._once(self._api.call, "GET", "load-balancer", endpoint.removesuffix("v2"))["versions"]
        newest = max(tuple(map(int, re.findall(r"\d+", version["id"]))) for version in versions)
        return newest > _OCTAVIA_WITHOUT_ALLOWED_RANGES

    def zone_of(self, cluster: Cluster) -> Json | None:
        """The spec may name one by its ID or by its domain."""
        zones = self.where(ZONES) if self._api.session.endpoint("dns") else []
        if given := cluster.get("dnsZone"):
            fitting = [zone for zone in zones if plain(given) in (zone["id"], plain(zone["name"]))]
        else:
            fitting = [zone for zone in zones if is_within(cluster.name, zone["name"])]
        return max(fitting, key=lambda zone: len(zone["name"]), default=None)

    def dns_zone(self, cluster: Cluster) -> str | None:
        zone = self.zone_of(cluster)
        return zone["id"] if zone else None

    def default_machine_type(self, cluster: Cluster, group: Group) -> str | None:
        cores, memory = _DEFAULT_NEEDS[group.role]
        fitting = [flavor for flavor in self.where(FLAVORS) if flavor["vcpus"] >= cores and flavor["ram"] >= memory]
        return min(fitting, key=lambda flavor: (flavor["vcpus"], flavor["ram"]))["name"] if fitting else None

    def network(self, network_id: str) -> ExistingNetwork | None:
        """A network has no range here, and a subnet no zone."""
        if not self.where(NETWORKS, id=network_id):
            return None
        subnets = self.where(SUBNETS, network_id=network_id)
        return ExistingNetwork(network_id, "", [ExistingSubnet(each["id"], "", each["cidr"]) for each in subnets])

    def network_of_subnet(self, subnet_id: str) -> ExistingNetwork | None:
        subnets = self.where(SUBNETS, id=subnet_id)
        return self.network(subnets[0]["network_id"]) if subnets else None
