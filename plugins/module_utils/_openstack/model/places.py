"""The numbered places of each instance group, each with its port and perhaps a floating address."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._common.data import Json
from ..._model.cloud import Addresses
from ..._model.surplus import size_limits
from ..._plan.resource import Resource
from ..._plan.values import Ref
from ..._spec.cluster import Cluster, Group
from .. import names
from .facts import Facts
from .network import floating_ip


@dataclass(frozen=True)
class Place:
    cluster: Cluster
    group: Group
    number: int
    subnet: Json

    @property
    def name(self) -> str:
        return names.place_name(self.cluster, self.group.name, self.number)

    @property
    def zone(self) -> str:
        """Without zones, kOps takes the subnet's name for one."""
        if zones := self.group.get("zones"):
            return str(zones[(self.number - 1) % len(zones)])
        return str(self.subnet["name"].replace("utility-", "", 1) if self.group.is_bastion else self.subnet["name"])

    @property
    def is_public(self) -> bool:
        exposed = self.group.is_bastion or self.subnet.get("type") in ("Public", "Utility")
        routed = names.setting(self.cluster, "router") is not None
        return routed and exposed and self.group.get("associatePublicIp", True)

    def port(self, output: str = "id") -> Ref:
        return Ref("port", f"port-{self.name}", output)


def places(cluster: Cluster, *groups: Group) -> Iterator[Place]:
    for group in groups:
        subnets = cluster.subnets_of(group)
        for index in range(size_limits(group)[0]):
            yield Place(cluster, group, index + 1, subnets[index % len(subnets)])


def place_resources(place: Place, facts: Facts) -> Iterator[Resource]:
    cluster, group = place.cluster, place.group
    subnet = names.subnet_name(cluster, place.subnet)
    own_groups = [names.security_group_name(cluster, group.role)]
    if group.is_control_plane and not names.has_balancer(cluster):
        own_groups.append(names.api_name(cluster))
    additional = [facts.security_groups[name]["id"] for name in group.get("additionalSecurityGroups", ())]
    fields = {
        "subnet": Ref("subnet", subnet),
        "security_groups": {*(Ref("security-group", name) for name in own_groups), *additional},
        "allowed_address_pairs": address_pairs(group),
        "tags": {
            names.port_tag(names.GROUP_KEY, names.dashed(group.name)),
            names.port_tag(names.NAME_KEY, names.dashed(f"port-{group.name}-{place.number}")),
            names.port_tag(names.OWNER_KEY, cluster.name),
        },
    }
    settings = {"network_id": Ref("network", names.network_name(cluster))}
    yield Resource("port", place.port().name, fields, settings, group=group.name)
    if place.is_public:
        yield floating_ip(facts, place.name, place.port(), subnet, group.name)


def address_pairs(group: Group) -> set[str]:
    """Each is an address or range, perhaps with a comma and a MAC address."""
    annotations = group.metadata.get("annotations", {})
    prefix = f"{names.ANNOTATION}allowedAddressPair/"
    return {value.rstrip(",").lower() for key, value in annotations.items() if key.startswith(prefix)}


def addresses(cluster: Cluster) -> Addresses:
    control_plane = list(places(cluster, *cluster.groups_in_role("ControlPlane")))
    public = [Ref("floating-ip", f"fip-{place.name}", "address") for place in control_plane if place.is_public]
    private = [place.port("address") for place in control_plane if cluster.balances_kops_controller]
    balancer = [Ref("floating-ip", f"fip-{names.api_name(cluster)}", "address")] * names.has_balancer(cluster)
    return Addresses((*private, *public, *balancer), tuple(public))
