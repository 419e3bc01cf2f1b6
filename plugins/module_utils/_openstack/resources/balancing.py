"""Octavia's load balancer and its parts."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError
from ..._common.retries import persevere
from ..._plan.resource import Found, Resource, Scope
from .. import api
from .base import is_broken, sendable
from .slow import FAILED, LEAVING, MAKING, PATIENCE, SlowKind, broke_when_new

T = TypeVar("T")

_UNDER_WAY = {"PENDING_CREATE": MAKING, "PENDING_DELETE": LEAVING}
# A load balancer takes one change at a time.
_turn = threading.Lock()


def in_turn(client: api.Api, balancer_id: str, change: Callable[[], T], even_broken: bool = False) -> T:
    def is_idle() -> bool:
        balancer = client.get(api.BALANCERS, balancer_id)
        status = dig(balancer, "provisioning_status", "DELETED")
        if status == "ERROR" and not even_broken:
            remedy = "Have it failed over, or delete it." if dig(balancer, "listeners") else "Run the task again."
            raise KopsError(f"Load balancer {balancer_id} is in the state ERROR. {remedy}")
        return not status.startswith("PENDING")

    def attempt() -> T:
        wait_until(is_idle, f"load balancer {balancer_id}", PATIENCE)
        return change()

    with _turn:
        return persevere(attempt, api.is_conflict, 60)


class Balancers(SlowKind):
    name = "load-balancer"
    kops_names = ("LB",)
    collection = api.BALANCERS
    outputs = (("port", "vip_port_id"), ("provider", "provider"))
    uses = ("subnet", "security-group")

    def items(self) -> Iterable[Json]:
        return self.project.balancers()

    def fields_of(self, item: Json) -> Json:
        ports = (port for port in self.project.listed(api.PORTS) if port["id"] == item["vip_port_id"])
        return {"security_groups": {group for port in ports for group in port["security_groups"]}}

    def state(self, item: Json) -> str | None:
        return FAILED if is_broken(item) and not item["listeners"] else _UNDER_WAY.get(item["provisioning_status"])

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        return ("id", "port") if "state" in changed else ()

    def create(self, resource: Resource) -> Json:
        """It has its address at once, so servers need not wait until it is ready."""
        outputs = self.outputs_of(self.post(self.collection, {"name": resource.name, **resource.settings}))
        if resource.fields:
            self.amend(resource, Found(resource.name, outputs=outputs), ())
        return outputs

    def amend(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        self.api.update(api.PORTS, found.outputs["port"], sendable(resource.fields))

    def delete(self, found: Found) -> None:
        identity = found.outputs["id"]
        in_turn(self.api, identity, lambda: self.api.delete(self.collection, identity, cascade="true"), True)


def _staying(scope: Scope, kind: str) -> list[Found]:
    """The parts of any other go with it."""
    wanted = {resource.name for resource in scope.wanted(kind)}
    return [found for found in scope.found(kind) if found.name in wanted and not found.outputs["state"]]


class _Part(SlowKind):
    """It goes with its load balancer. Its settings name that as `loadbalancer_id`."""

    def observe(self, scope: Scope) -> Iterator[Found]:
        for balancer in _staying(scope, Balancers.name):
            for found in self.parts(scope, balancer.outputs["id"]):
                yield replace(found, outputs=found.outputs | {"balancer": balancer.outputs["id"]})

    def parts(self, scope: Scope, balancer_id: str) -> Iterable[Found]:
        items = (item for item in self.items() if any(each["id"] == balancer_id for each in item["loadbalancers"]))
        return map(self.found, items)

    def owns(self, item: Json) -> bool:
        return False

    def state(self, item: Json) -> str | None:
        return FAILED if broke_when_new(item) else _UNDER_WAY.get(item["provisioning_status"])

    def create(self, resource: Resource) -> Json:
        collection, body = self.collection_for(resource.settings), self.body(resource)
        balancer = resource.settings["loadbalancer_id"]
        part = in_turn(self.api, balancer, lambda: self.post(collection, body))
        if is_broken(self.settled(resource.settings | {"id": part["id"]})):
            in_turn(self.api, balancer, lambda: self.api.delete(collection, part["id"]))
            raise KopsError("Octavia accepted it, and then could not make it. The next run tries again.")
        return self.outputs_of(part)

    def amend(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        collection, body = self.collection_for(found.outputs), sendable({key: resource.fields[key] for key in changed})
        balancer, identity = found.outputs["balancer"], found.outputs["id"]
        in_turn(self.api, balancer, lambda: self.api.update(collection, identity, body))
        if is_broken(in_turn(self.api, balancer, lambda: self.api.get(collection, identity))):
            raise KopsError("Octavia accepted the change, and then could not make it. The next run tries again.")

    def delete(self, found: Found) -> None:
        collection = self.collection_for(found.outputs)
        in_turn(self.api, found.outputs["balancer"], lambda: self.api.delete(collection, found.outputs["id"]))


class Pools(_Part):
    name = "pool"
    kops_names = ("LBPool",)
    collection = api.POOLS

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        return ("id",) if "state" in changed else ()


class Listeners(_Part):
    name = "listener"
    kops_names = ("LBListener",)
    collection = api.LISTENERS
    sets = ("allowed_cidrs",)

    def body(self, resource: Resource) -> Json:
        """OVN refuses even an empty list of sources."""
        return {name: value for name, value in super().body(resource).items() if value}


class _PoolPart(_Part):
    def _pools(self, scope: Scope, balancer_id: str) -> list[str]:
        return [pool.outputs["id"] for pool in _staying(scope, Pools.name) if pool.outputs["balancer"] == balancer_id]

    def body(self, resource: Resource) -> Json:
        implied = ("loadbalancer_id", *["pool_id"] * (self.collection is api.MEMBERS))
        return {name: value for name, value in super().body(resource).items() if name not in implied}


class Monitors(_PoolPart):
    name = "health-monitor"
    kops_names = ("PoolMonitor",)
    collection = api.MONITORS

    def parts(self, scope: Scope, balancer_id: str) -> Iterable[Found]:
        items, pools = self.items(), self._pools(scope, balancer_id)
        return [self.found(item) for item in items if any(pool["id"] in pools for pool in item["pools"])]


class Members(_PoolPart):
    """Each goes by the place that has its address."""

    name = "pool-member"
    kops_names = ("PoolAssociation",)
    collection = api.MEMBERS
    uses = ("server",)

    def collection_for(self, subject: Json) -> api.Collection:
        return self.collection.of(subject["pool_id"])

    def parts(self, scope: Scope, balancer_id: str) -> Iterator[Found]:
        places = {port.outputs["address"]: port.name.removeprefix("port-") for port in scope.found("port")}
        for pool in self._pools(scope, balancer_id):
            for item in self.api.listed(self.collection.of(pool)):
                name = places.get(item["address"]) or item["address"]
                owned = item["name"].startswith(f"{self.cluster.name}-") and name not in self.project.spare_places()
                found = self.found(item)
                yield replace(found, name=name, outputs=found.outputs | {"pool_id": pool}, owned=owned)


BALANCING_KINDS = (Balancers, Pools, Listeners, Monitors, Members)
