"""Networks, subnets, their tags, and the router."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import quote

from ..._common.data import Json, dig
from ..._common.errors import CloudError
from ..._common.retries import persevere, unless_missing
from ..._plan.handover import Handover
from ..._plan.resource import Found, Resource, Scope
from .. import api, names
from ..handover import handover_of
from .base import ProjectKind, RestKind


class Networks(RestKind):
    name = "network"
    collection = api.NETWORKS

    def items(self) -> Iterable[Json]:
        return self.project.networks()

    def name_of(self, item: Json) -> str:
        return names.network_name(self.cluster)

    def owns(self, item: Json) -> bool:
        return not self.cluster.shares_network

    def handover(self, scope: Scope) -> Handover:
        return handover_of(self.project, scope)


class Subnets(RestKind):
    name = "subnet"
    collection = api.SUBNETS
    uses = (Networks.name,)
    immutable = ("cidr",)

    def items(self) -> Iterable[Json]:
        return self.project.subnets()

    def owns(self, item: Json) -> bool:
        return item["id"] in self.project.own_subnets()

    def name_of(self, item: Json) -> str:
        return str(item["name" if self.owns(item) else "id"])

    def observe(self, scope: Scope) -> Iterator[Found]:
        staying = {resource.name for resource in scope.wanted("port")}
        ports = [port for port in scope.found("port") if port.name in staying or not port.owned]
        used = {port.outputs["subnet"] for port in ports if port.outputs["item"].get("device_id")}
        reason = "servers still use it; it goes in the first run after they are rolled"
        for found in super().observe(scope):
            yield replace(found, keep=reason) if found.outputs["id"] in used else found


class Tags(ProjectKind):
    """The cluster's name on a network or subnet. It goes with the cluster's own, and is taken off shared ones."""

    name = "tag"

    def observe(self, scope: Scope) -> Iterator[Found]:
        for kind in (Networks.name, Subnets.name):
            for found in scope.found(kind):
                if self.cluster.name in found.fields.get("tags", ()):
                    outputs = {"collection": f"{kind}s", "id": found.outputs["id"]}
                    yield Found(f"{kind} {found.name}", outputs=outputs, owned=not found.owned)

    def _path(self, subject: Json) -> str:
        return f"{subject['collection']}/{subject['id']}/tags/{quote(self.cluster.name)}"

    def create(self, resource: Resource) -> Json:
        self.api.call("PUT", "network", self._path(resource.settings))
        return {}

    def delete(self, found: Found) -> None:
        unless_missing(lambda: self.api.call("DELETE", "network", self._path(found.outputs)))


class Routers(RestKind):
    name = "router"
    collection = api.ROUTERS
    immutable = ("external_network",)

    def items(self) -> Iterable[Json]:
        return [router for router in super().items() if router["name"] == names.dashed(self.cluster.name)]

    def owns(self, item: Json) -> bool:
        """Clusters a.b-c and a-b.c give their routers one name."""
        ours = {network["id"] for network in self.project.networks()}
        served = {port["network_id"] for port in interfaces(self, item["id"])}
        return any(map(names.has_router, self.project.specs())) and (not served or not served.isdisjoint(ours))

    def fields_of(self, item: Json) -> Json:
        return {"external_network": dig(item, "external_gateway_info.network_id")}

    def body(self, resource: Resource) -> Json:
        return {"name": resource.name, **resource.settings}


def interfaces(kind: ProjectKind, router_id: str) -> list[Json]:
    ports = (port for port in kind.project.listed(api.PORTS) if port.get("device_id") == router_id)
    return [port for port in ports if "interface" in port["device_owner"]]


class RouterInterfaces(ProjectKind):
    """Each goes by the name of its subnet."""

    name = "router-interface"
    kops_names = ("RouterInterface",)
    routes_traffic = True
    uses = (Routers.name, Subnets.name)

    def observe(self, scope: Scope) -> Iterator[Found]:
        subnets = {found.outputs["id"]: found for found in scope.found(Subnets.name)}
        for router in scope.found(Routers.name):
            ports = interfaces(self, router.outputs["id"])
            for subnet_id in {address["subnet_id"] for port in ports for address in port["fixed_ips"]} & subnets.keys():
                subnet, outputs = subnets[subnet_id], {"router": router.outputs["id"], "subnet": subnet_id}
                keep = subnet.keep if router.owned else None
                yield Found(subnet.name, outputs=outputs, owned=subnet.owned, keep=keep)

    def _change(self, verb: str, link: Json) -> None:
        self.api.call("PUT", "network", f"routers/{link['router']}/{verb}", {"subnet_id": link["subnet"]})

    def create(self, resource: Resource) -> Json:
        link = resource.settings
        try:
            self._change("add_router_interface", link)
        except CloudError:
            # It may be the repetition of a request whose reply was lost.
            ports = self.api.listed(api.PORTS, device_id=link["router"])
            if not any(address["subnet_id"] == link["subnet"] for port in ports for address in port["fixed_ips"]):
                raise
        return {}

    def delete(self, found: Found) -> None:
        unless_missing(
            lambda: persevere(lambda: self._change("remove_router_interface", found.outputs), api.is_conflict, 20)
        )


NETWORK_KINDS = (Networks, Subnets, Tags, Routers, RouterInterfaces)
