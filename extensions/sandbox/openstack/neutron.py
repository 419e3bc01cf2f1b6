"""Networks, subnets and ports."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import ClassVar

from ..emulation import Failure, Json, address_range, free_address
from ..messages import Response, json_response
from .site import PROJECT_ID
from .table import Table, conflict
from .wire import Ask, Route, bad_request

NAMED: Json = {"name": "", "description": ""}
ACTIVE: Json = {"status": "ACTIVE", "tags": []}
DHCP, INTERFACE = "network:dhcp", "network:router_interface"
_MOST_TAGS, _LONGEST_TAG = 50, 255


def in_subnet(port: Json, subnet_id: str) -> bool:
    return any(address["subnet_id"] == subnet_id for address in port["fixed_ips"])


class NeutronTable(Table):
    service = "neutron"
    checks_filters = True

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        for method in ("GET", "PUT", "DELETE"):
            for below in ("/{id}/tags", "/{id}/tags/{tag}"):
                yield self.route(method, below, "tags", self._on_tags)

    def shown(self, item: Json, ask: Ask) -> Json:
        times = {name: item[name] + "Z" for name in ("created_at", "updated_at")}
        return item | {"tenant_id": item["project_id"], **times}

    def on_create(self, ask: Ask) -> Response:
        """A list is made as a whole or not at all."""
        if self.plural not in ask.body:
            return super().on_create(ask)
        made: list[Json] = []
        try:
            made.extend(self.add(**self.accepted(given)) for given in ask.body[self.plural])
        except Failure:
            for item in made:
                self.remove(item)
            raise
        return json_response({self.plural: [self.shown(item, ask) for item in made]}, 201)

    def _on_tags(self, ask: Ask) -> Response:
        item, method, tag = self.get(ask.arguments["id"]), ask.request.method, ask.arguments.get("tag")
        if tag and method != "PUT" and tag not in item["tags"]:
            raise Failure(404, "TagNotFound", f"Tag {tag} could not be found.")
        if method == "PUT":
            tags = {*item["tags"], tag} if tag else set(ask.body["tags"])
            if len(tags) > _MOST_TAGS or any(len(each) > _LONGEST_TAG for each in tags):
                raise bad_request(f"At most {_MOST_TAGS} tags of {_LONGEST_TAG} characters are allowed.")
            item["tags"] = sorted(tags)
        if method == "DELETE":
            item["tags"] = [each for each in item["tags"] if tag and each != tag]
        if tag or method == "DELETE":
            return Response(201 if method == "PUT" else 204)
        return json_response({"tags": item["tags"]})

    def clear_ports(self, item: Json, ports: list[Json]) -> None:
        """Neutron's own go with their network or subnet. Any other is in the way."""
        if item["project_id"] != PROJECT_ID:
            raise Failure(403, "PolicyNotAuthorized", f"rule:delete_{self.singular} is disallowed by policy")
        if any(port["device_owner"] != DHCP for port in ports):
            message = f"Unable to complete operation on {self.singular} {item['id']}: one or more ports are in use."
            raise conflict(f"{self.singular.title()}InUse", message)
        for port in ports:
            self.world["ports"].remove(port)


class Networks(NeutronTable):
    path, singular, plural = "networks", "network", "networks"
    fields: ClassVar[Json] = {
        **NAMED,
        "admin_state_up": True,
        "availability_zone_hints": [],
        "mtu": 1450,
        "port_security_enabled": True,
        "shared": False,
    }
    outputs: ClassVar[Json] = {**ACTIVE, "router:external": False}
    fixed = ("availability_zone_hints",)

    def shown(self, item: Json, ask: Ask) -> Json:
        subnets = [subnet["id"] for subnet in self.world["subnets"].where(network_id=item["id"])]
        return super().shown(item, ask) | {"subnets": subnets}

    def delete(self, item: Json, ask: Ask) -> None:
        self.clear_ports(item, self.world["ports"].where(network_id=item["id"]))
        for subnet in self.world["subnets"].where(network_id=item["id"]):
            self.world["subnets"].remove(subnet)
        self.remove(item)


class Subnets(NeutronTable):
    path, singular, plural = "subnets", "subnet", "subnets"
    fields: ClassVar[Json] = {
        **NAMED,
        **dict.fromkeys(("network_id", "cidr", "ip_version", "gateway_ip", "ipv6_address_mode", "ipv6_ra_mode")),
        **{name: [] for name in ("allocation_pools", "dns_nameservers", "host_routes")},
        "enable_dhcp": True,
    }
    outputs: ClassVar[Json] = {"tags": []}
    required = fixed = ("network_id", "cidr", "ip_version")
    references: ClassVar[Json] = {"network_id": "networks"}

    def settle(self, item: Json, before: Json | None) -> None:
        block = address_range(item["cidr"])
        if block.version != item["ip_version"]:
            raise bad_request(f"Invalid input for operation: Cidr {block} does not match the ip_version.")
        if any(block.overlaps(address_range(other["cidr"])) for other in self.others(item, "network_id")):
            raise bad_request(f"Requested subnet with cidr: {block} overlaps with another subnet.")
        item["gateway_ip"] = item["gateway_ip"] or str(block[1])
        item["allocation_pools"] = item["allocation_pools"] or [{"start": str(block[2]), "end": str(block[-2])}]

    def added(self, item: Json) -> None:
        if item["enable_dhcp"]:
            address = [{"subnet_id": item["id"]}]
            self.world["ports"].add(
                network_id=item["network_id"], fixed_ips=address, device_owner=DHCP, device_id="dhcp"
            )

    def delete(self, item: Json, ask: Ask) -> None:
        self.clear_ports(item, [port for port in self.world["ports"].where() if in_subnet(port, item["id"])])
        self.remove(item)


class Ports(NeutronTable):
    path, singular, plural = "ports", "port", "ports"
    fields: ClassVar[Json] = {
        **NAMED,
        **dict.fromkeys(("network_id", "security_groups", "mac_address")),
        **{name: [] for name in ("fixed_ips", "allowed_address_pairs", "tags")},
        "admin_state_up": True,
        "binding:vnic_type": "normal",
        "device_id": "",
        "device_owner": "",
        "port_security_enabled": True,
    }
    outputs: ClassVar[Json] = {"status": "DOWN"}
    required, fixed = ("network_id",), ("network_id", "tags")
    references: ClassVar[Json] = {"network_id": "networks", "security_groups": "security_groups"}

    def create(self, given: Json, ask: Ask) -> Json:
        """Only ports that are made as a list keep the tags that they come with."""
        self._check_policy(given, given["network_id"])
        return self.add(**given | {"tags": []})

    def update(self, item: Json, given: Json, ask: Ask) -> None:
        self._check_policy(given, item["network_id"])
        super().update(item, given, ask)

    def _check_policy(self, given: Json, network_id: str) -> None:
        """Only a network's owner may set address pairs, and an empty list counts as set."""
        if "allowed_address_pairs" in given and self.world["networks"].get(network_id)["project_id"] != PROJECT_ID:
            raise Failure(403, "PolicyNotAuthorized", "rule:create_port:allowed_address_pairs is disallowed by policy")

    def settle(self, item: Json, before: Json | None) -> None:
        if item["security_groups"] is None:
            secured = item["port_security_enabled"] and not item["device_owner"].startswith("network:")
            defaults = self.world["security_groups"].where(name="default") if secured else ()
            item["security_groups"] = [group["id"] for group in defaults]
        if not item["port_security_enabled"] and (item["security_groups"] or item["allowed_address_pairs"]):
            raise bad_request("Port security must be enabled in order to have security groups or address pairs.")
        item["mac_address"] = item["mac_address"] or "fa:16:3e:" + bytes.fromhex(item["id"][:6]).hex(":")
        item["allowed_address_pairs"] = [
            {"mac_address": item["mac_address"]} | p for p in item["allowed_address_pairs"]
        ]
        item["status"] = "ACTIVE" if item["device_id"] else "DOWN"
        if before is None or item["fixed_ips"] != before["fixed_ips"]:
            subnets = self.world["subnets"].where(network_id=item["network_id"])
            wishes = item["fixed_ips"] or [{"subnet_id": subnet["id"]} for subnet in subnets[:1]]
            item["fixed_ips"] = [self._address(item, wish, subnets) for wish in wishes]

    def _address(self, port: Json, wish: Json, subnets: list[Json]) -> Json:
        def taken(ports: list[Json]) -> set[str]:
            return {address["ip_address"] for each in ports for address in each["fixed_ips"]}

        wanted = wish.get("ip_address")
        for subnet in subnets:
            inside = not wanted or ipaddress.ip_address(wanted) in address_range(subnet["cidr"])
            if inside and wish.get("subnet_id") in (None, subnet["id"]):
                if wanted in taken(self.others(port, "network_id")):
                    raise conflict("IpAddressAlreadyAllocated", f"IP address {wanted} already allocated.")
                # Unique across networks, as the proxy finds a cluster by its address alone.
                address = wanted or free_address(subnet["cidr"], taken(self.others(port)))
                return {"subnet_id": subnet["id"], "ip_address": address}
        raise bad_request(f"Invalid input for operation: {wish} is not valid on network {port['network_id']}.")

    def matches(self, item: Json, name: str, values: list[str]) -> bool:
        if name != "fixed_ips":
            return super().matches(item, name, values)
        return any(set(values) <= {f"{key}={value}" for key, value in each.items()} for each in item["fixed_ips"])

    def delete(self, item: Json, ask: Ask) -> None:
        if item["device_owner"] == INTERFACE:
            raise conflict("ServicePortInUse", f"Port {item['id']} cannot be deleted directly: it is a router's.")
        self.remove(item)

    def remove(self, item: Json) -> None:
        for address in self.world["floatingips"].where(port_id=item["id"]):
            self.world["floatingips"].change(address, port_id=None)
        super().remove(item)
