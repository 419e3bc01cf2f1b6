"""Routers and floating IPs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from ..emulation import Failure, Json, free_address
from ..messages import Response, json_response
from .neutron import ACTIVE, INTERFACE, NAMED, NeutronTable, in_subnet
from .table import World, conflict
from .wire import Ask, Route, bad_request


def _external_subnet(world: World, network_id: str, subnet_id: str | None) -> Json:
    if not world["networks"].get(network_id)["router:external"]:
        raise bad_request(f"Network {network_id} is not a valid external network.")
    return world["subnets"].get(subnet_id) if subnet_id else world["subnets"].where(network_id=network_id)[0]


def floating_addresses(world: World, port_id: str) -> list[str]:
    return [each["floating_ip_address"] for each in world["floatingips"].where(port_id=port_id)]


class Routers(NeutronTable):
    path, singular, plural = "routers", "router", "routers"
    fields: ClassVar[Json] = {
        **NAMED,
        "admin_state_up": True,
        "availability_zone_hints": [],
        "external_gateway_info": None,
        "routes": [],
    }
    outputs = ACTIVE
    fixed = ("availability_zone_hints",)

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        yield self.route("PUT", "/{id}/add_router_interface", "add_interface", self._add_interface)
        yield self.route("PUT", "/{id}/remove_router_interface", "remove_interface", self._remove_interface)

    def settle(self, item: Json, before: Json | None) -> None:
        if not (gateway := item["external_gateway_info"]):
            item["external_gateway_info"] = None
            self._check_unused(item)
            return
        wish = (gateway.get("external_fixed_ips") or [{}])[0]
        subnet = _external_subnet(self.world, gateway.get("network_id", ""), wish.get("subnet_id"))
        address = {"subnet_id": subnet["id"], "ip_address": subnet["allocation_pools"][0]["end"]}
        item["external_gateway_info"] = {"enable_snat": True, **gateway, "external_fixed_ips": [address]}

    def _check_unused(self, router: Json, subnet_id: str | None = None) -> None:
        for address in self.world["floatingips"].where(router_id=router["id"]):
            if subnet_id is None or in_subnet(self.world["ports"].get(address["port_id"]), subnet_id):
                raise conflict("RouterInterfaceInUseByFloatingIP", f"Router {router['id']} is needed by a floating IP.")

    def _interfaces(self, router: Json) -> list[Json]:
        return self.world["ports"].where(device_id=router["id"], device_owner=INTERFACE)

    def _add_interface(self, ask: Ask) -> Response:
        router, subnet = self.get(ask.arguments["id"]), self.world["subnets"].get(ask.body.get("subnet_id", ""))
        if any(in_subnet(port, subnet["id"]) for port in self._interfaces(router)):
            raise bad_request(f"Bad router request: Router already has a port on subnet {subnet['id']}.")
        address = {"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}
        owner = {"device_id": router["id"], "device_owner": INTERFACE}
        port = self.world["ports"].add(network_id=subnet["network_id"], fixed_ips=[address], **owner)
        return json_response({"id": router["id"], "subnet_id": subnet["id"], "port_id": port["id"]})

    def _remove_interface(self, ask: Ask) -> Response:
        router = self.get(ask.arguments["id"])
        for port in self._interfaces(router):
            subnet_id = port["fixed_ips"][0]["subnet_id"]
            if ask.body.get("port_id") == port["id"] or ask.body.get("subnet_id") == subnet_id:
                self._check_unused(router, subnet_id)
                self.world["ports"].remove(port)
                return json_response({"id": router["id"], "subnet_id": subnet_id, "port_id": port["id"]})
        raise Failure(404, "RouterInterfaceNotFound", f"Router {router['id']} has no such interface")

    def delete(self, item: Json, ask: Ask) -> None:
        if self._interfaces(item):
            raise conflict("RouterInUse", f"Router {item['id']} still has ports")
        self.remove(item)


class FloatingIps(NeutronTable):
    path, singular, plural = "floatingips", "floatingip", "floatingips"
    fixed = ("floating_network_id", "floating_ip_address", "subnet_id")
    fields: ClassVar[Json] = {**dict.fromkeys((*fixed, "port_id", "fixed_ip_address")), "description": ""}
    outputs: ClassVar[Json] = {**ACTIVE, "router_id": None}
    required = ("floating_network_id",)
    references: ClassVar[Json] = {"port_id": "ports"}

    def settle(self, item: Json, before: Json | None) -> None:
        subnet = _external_subnet(self.world, item["floating_network_id"], item["subnet_id"])
        taken = {other["floating_ip_address"] for other in self.others(item)}
        if item["floating_ip_address"] in taken:
            raise conflict("IpAddressAlreadyAllocated", f"IP address {item['floating_ip_address']} already allocated.")
        item["floating_ip_address"] = item["floating_ip_address"] or free_address(subnet["cidr"], taken)
        if not item["port_id"]:
            item.update(status="DOWN", router_id=None, fixed_ip_address=None)
            return
        if self.others(item, "port_id"):
            raise conflict("FloatingIPPortAlreadyAssociated", f"Port {item['port_id']} already has a floating IP.")
        address = self.world["ports"].get(item["port_id"])["fixed_ips"][0]
        item.update(
            status="ACTIVE", router_id=self._router(address["subnet_id"]), fixed_ip_address=address["ip_address"]
        )

    def _router(self, subnet_id: str) -> str:
        for port in self.world["ports"].where(device_owner=INTERFACE):
            if in_subnet(port, subnet_id) and self.world["routers"].get(port["device_id"])["external_gateway_info"]:
                return str(port["device_id"])
        message = f"The external network is not reachable from subnet {subnet_id}."
        raise Failure(404, "ExternalGatewayForFloatingIPNotFound", message)

    def shown(self, item: Json, ask: Ask) -> Json:
        return {name: value for name, value in super().shown(item, ask).items() if name != "subnet_id"}
