"""Load balancers. While one change is pending, a balancer and all its parts refuse the next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from ..emulation import Failure, Json
from ..messages import Response, json_response
from .table import Table, conflict
from .wire import Ask, Route, bad_request

_COMMON: Json = {"name": "", "admin_state_up": True, "tags": []}
_STATUS: Json = {"provisioning_status": "PENDING_CREATE", "operating_status": "OFFLINE"}
_ALGORITHMS = {"amphora": ("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP"), "ovn": ("SOURCE_IP_PORT",)}
_PARTS = ("listeners", "pools", "members", "healthmonitors")


def _ids(items: list[Json]) -> list[Json]:
    return [{"id": item["id"]} for item in items]


def _unsupported(balancer: Json, what: str) -> Failure:
    return Failure(501, "NotImplemented", f"Provider '{balancer['provider']}' does not support {what}.")


class BalancerFlavors(Table):
    service, path, singular, plural = "octavia", "lbaas/flavors", "flavor", "flavors"
    verbs = ("list", "get")


class _Part(Table):
    service, checks_filters = "octavia", True
    outputs: ClassVar[Json] = {**_STATUS, "loadbalancer_id": None, "load_balancer_id": None}

    def balancer(self, item: Json) -> Json:
        return self.world["loadbalancers"].get(item.get("loadbalancer_id") or "")

    def unlocked(self, item: Json) -> Json:
        balancer = self.balancer(item)
        if balancer["provisioning_status"] != "ACTIVE":
            raise conflict("Immutable", f"Load Balancer {balancer['id']} is immutable and cannot be updated.")
        return balancer

    def work_on(self, balancer: Json, ask: Ask) -> None:
        """A part that fails leaves its balancer usable."""

        def finish() -> None:
            for table in map(self.world.__getitem__, (*_PARTS, "loadbalancers")):
                for item in table.where(loadbalancer_id=balancer["id"]):
                    status = item["provisioning_status"]
                    if ask.quirks.fails_late and status.startswith("PENDING") and table is self:
                        item["provisioning_status"] = "ERROR"
                    elif not ask.quirks.fails_late and "PENDING_DELETE" in (status, balancer["provisioning_status"]):
                        table.remove(item)
                    elif status != "ERROR":
                        item.update(provisioning_status="ACTIVE", operating_status="ONLINE")

        if balancer["provisioning_status"] == "ACTIVE":
            balancer["provisioning_status"] = "PENDING_UPDATE"
        self.world.timeline.after(ask.delay, finish)

    def settle(self, item: Json, before: Json | None) -> None:
        # Lists can be filtered by either spelling.
        item["loadbalancer_id"] = item["load_balancer_id"] = self.balancer(item)["id"]

    def add_within(self, plural: str, given: Json, **parent: str) -> Json:
        """A part may come in the same request as its parent."""
        return self.world[plural].add(**self.world[plural].accepted(given | parent))

    def create(self, given: Json, ask: Ask) -> Json:
        balancer = self.unlocked(given)
        item = self.add(**given)
        self.work_on(balancer, ask)
        return item

    def update(self, item: Json, given: Json, ask: Ask) -> None:
        balancer = self.unlocked(item)
        self.change(item, **({} if ask.quirks.fails_late else given), provisioning_status="PENDING_UPDATE")
        self.work_on(balancer, ask)

    def delete(self, item: Json, ask: Ask) -> None:
        balancer = self.unlocked(item)
        item["provisioning_status"] = "PENDING_DELETE"
        self.work_on(balancer, ask)

    def shown(self, item: Json, ask: Ask) -> Json:
        hidden = ("loadbalancer_id", "load_balancer_id", "default_pool", "healthmonitor", "listener_id", "pool_id")
        return {name: value for name, value in item.items() if name not in hidden} | self.relations(item)

    def relations(self, item: Json) -> Json:
        return {}


class Balancers(_Part):
    path, singular, plural = "lbaas/loadbalancers", "loadbalancer", "loadbalancers"
    fixed = ("vip_subnet_id", "vip_network_id", "vip_address", "flavor_id", "provider", "availability_zone")
    fields: ClassVar[Json] = {**_COMMON, **dict.fromkeys(fixed), "description": "", "listeners": [], "pools": []}
    outputs: ClassVar[Json] = {**_STATUS, "vip_port_id": None}

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        yield self.route(
            "GET", "/{id}/stats", "stats", lambda _ask: json_response({"stats": {"active_connections": 0}})
        )

    def balancer(self, item: Json) -> Json:
        return item

    def create(self, given: Json, ask: Ask) -> Json:
        provider = (given.get("provider") or "amphora").replace("octavia", "amphora")
        if provider not in _ALGORITHMS:
            raise bad_request(f"Provider '{provider}' is not enabled.")
        if given.get("flavor_id") not in (None, *self.world["balancer_flavors"].items):
            raise bad_request("Validation failure: Invalid flavor_id.")
        subnets = self.world["subnets"]
        found = subnets.where(id=given.get("vip_subnet_id")) or subnets.where(network_id=given.get("vip_network_id"))
        if not found:
            raise bad_request("Validation failure: VIP must name a subnet or network that exists.")
        wish = {"subnet_id": found[0]["id"], "ip_address": given.get("vip_address")}
        port = self.world["ports"].add(network_id=found[0]["network_id"], fixed_ips=[wish], security_groups=[])
        vip = {"vip_port_id": port["id"], "vip_network_id": port["network_id"], "vip_subnet_id": found[0]["id"]}
        item = self.add(**given | vip | {"vip_address": port["fixed_ips"][0]["ip_address"], "provider": provider})
        port.update(name=f"octavia-lb-{item['id']}", device_owner="Octavia", device_id=f"lb-{item['id']}")
        try:
            for plural in ("pools", "listeners"):
                for part in item[plural]:
                    self.add_within(plural, part, loadbalancer_id=item["id"])
        except Failure:
            item["provisioning_status"] = "PENDING_DELETE"
            raise
        finally:
            self.work_on(item, ask)
        return item

    def delete(self, item: Json, ask: Ask) -> None:
        if any(self.relations(item).values()) and ask.request.query.get("cascade", "").lower() != "true":
            raise bad_request(f"Cannot delete Load Balancer {item['id']} with children")
        if item["provisioning_status"] == "ERROR":  # it can be deleted, though not changed
            item["provisioning_status"] = "ACTIVE"
        super().delete(item, ask)

    def remove(self, item: Json) -> None:
        for port in self.world["ports"].where(id=item["vip_port_id"]):
            self.world["ports"].remove(port)
        super().remove(item)

    def relations(self, item: Json) -> Json:
        return {name: _ids(self.world[name].where(loadbalancer_id=item["id"])) for name in ("listeners", "pools")}


class Listeners(_Part):
    path, singular, plural = "lbaas/listeners", "listener", "listeners"
    required = fixed = ("loadbalancer_id", "protocol", "protocol_port")
    fields: ClassVar[Json] = {
        **_COMMON,
        **dict.fromkeys((*fixed, "default_pool_id", "default_pool", "allowed_cidrs")),
        **dict.fromkeys(("timeout_client_data", "timeout_member_data"), 50000),
        "connection_limit": -1,
        "description": "",
    }
    references: ClassVar[Json] = {"default_pool_id": "pools"}

    def settle(self, item: Json, before: Json | None) -> None:
        super().settle(item, before)
        if self.others(item, "loadbalancer_id", "protocol_port"):
            raise conflict("Duplicate", f"Another Listener on this Load Balancer is using port {item['protocol_port']}")
        item["allowed_cidrs"] = item["allowed_cidrs"] or None
        balancer = self.balancer(item)
        if item["allowed_cidrs"] and balancer["provider"] == "ovn":
            raise _unsupported(balancer, "allowed_cidrs")
        if any((":" in cidr) != (":" in balancer["vip_address"]) for cidr in item["allowed_cidrs"] or ()):
            raise bad_request("Validation failure: a CIDR's IP version is incompatible with the VIP's.")

    def added(self, item: Json) -> None:
        if pool := item["default_pool"]:
            named = self.world["pools"].where(loadbalancer_id=item["loadbalancer_id"], name=pool.get("name"))
            item["default_pool_id"] = (named or [self.add_within("pools", pool, listener_id=item["id"])])[0]["id"]

    def relations(self, item: Json) -> Json:
        return {"loadbalancers": [{"id": item["loadbalancer_id"]}]}


class Pools(_Part):
    path, singular, plural = "lbaas/pools", "pool", "pools"
    fixed = ("loadbalancer_id", "listener_id", "protocol", "healthmonitor", "members")
    fields: ClassVar[Json] = {**_COMMON, **dict.fromkeys((*fixed, "lb_algorithm")), "description": ""}
    required = ("protocol", "lb_algorithm")

    def balancer(self, item: Json) -> Json:
        return super().balancer(item if item.get("loadbalancer_id") else self._listener(item))

    def _listener(self, item: Json) -> Json:
        if not item.get("listener_id"):
            raise bad_request("Validation failure: Must provide at least one of: loadbalancer_id, listener_id")
        return self.world["listeners"].get(item["listener_id"])

    def settle(self, item: Json, before: Json | None) -> None:
        super().settle(item, before)
        if item["lb_algorithm"] not in _ALGORITHMS[self.balancer(item)["provider"]]:
            raise _unsupported(self.balancer(item), item["lb_algorithm"])
        if not before and item["listener_id"] and self._listener(item)["default_pool_id"]:
            raise conflict("Duplicate", f"The listener {item['listener_id']} already has a default pool.")

    def added(self, item: Json) -> None:
        if item["listener_id"]:
            self._listener(item)["default_pool_id"] = item["id"]
        for member in item["members"] or ():
            self.add_within("members", member, pool_id=item["id"])
        if item["healthmonitor"]:
            self.add_within("healthmonitors", item["healthmonitor"], pool_id=item["id"])

    def remove(self, item: Json) -> None:
        for listener in self.world["listeners"].where(default_pool_id=item["id"]):
            listener["default_pool_id"] = None
        for table in (self.world["members"], self.world["healthmonitors"]):
            for part in table.where(pool_id=item["id"]):
                table.remove(part)
        super().remove(item)

    def relations(self, item: Json) -> Json:
        monitors = self.world["healthmonitors"].where(pool_id=item["id"])
        return {
            "loadbalancers": [{"id": item["loadbalancer_id"]}],
            "listeners": _ids(self.world["listeners"].where(default_pool_id=item["id"])),
            "members": _ids(self.world["members"].where(pool_id=item["id"])),
            "healthmonitor_id": monitors[0]["id"] if monitors else None,
        }


class _PoolPart(_Part):
    references: ClassVar[Json] = {"pool_id": "pools"}

    def balancer(self, item: Json) -> Json:
        return super().balancer(self.world["pools"].get(item["pool_id"]))


class Members(_PoolPart):
    path, singular, plural = "lbaas/pools/{pool_id}/members", "member", "members"
    fixed = ("pool_id", "address", "protocol_port", "subnet_id")
    fields: ClassVar[Json] = {**_COMMON, **dict.fromkeys((*fixed, "monitor_port")), "weight": 1, "backup": False}
    required = ("address", "protocol_port")
    references: ClassVar[Json] = {"pool_id": "pools", "subnet_id": "subnets"}

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        yield self.route("PUT", "", "replace", self._on_replace)

    def settle(self, item: Json, before: Json | None) -> None:
        super().settle(item, before)
        if self.others(item, "pool_id", "address", "protocol_port"):
            raise conflict("Duplicate", f"Another member on this pool is already using ip {item['address']}")

    def _on_replace(self, ask: Ask) -> Response:
        balancer = self.unlocked(ask.arguments)
        wanted = {(each["address"], each["protocol_port"]): each for each in map(self.accepted, ask.body["members"])}
        self.work_on(balancer, ask)
        for item in self.where(**ask.arguments):
            if given := wanted.pop((item["address"], item["protocol_port"]), None):
                self.change(item, **given)
            elif ask.request.query.get("additive_only", "").lower() != "true":
                item["provisioning_status"] = "PENDING_DELETE"
        for given in wanted.values():
            self.add(**given | ask.arguments)
        return Response(202)


class HealthMonitors(_PoolPart):
    path, singular, plural = "lbaas/healthmonitors", "healthmonitor", "healthmonitors"
    required, fixed = ("pool_id", "type", "delay", "timeout", "max_retries"), ("pool_id", "type")
    fields: ClassVar[Json] = {
        **_COMMON,
        **dict.fromkeys((*required, "url_path", "http_method", "expected_codes")),
        "max_retries_down": 3,
    }

    def settle(self, item: Json, before: Json | None) -> None:
        super().settle(item, before)
        if self.others(item, "pool_id"):
            raise conflict("Duplicate", "This pool already has a health monitor")

    def relations(self, item: Json) -> Json:
        return {"pools": [{"id": item["pool_id"]}]}
