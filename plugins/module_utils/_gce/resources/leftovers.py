"""What only the cluster's controllers make, or leave behind. It is read when the cluster is deleted."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..._common.data import Json
from ..._model.gce_names import dashed
from ..compute import metadata_of
from ..place import last
from .balancing import BalancerPart
from .base import ComputeKind

# A route's name is as much of the cluster's as fits before a UUID.
_ROUTE_PREFIX = 26
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class GlobalHealthChecks(BalancerPart):
    name, collection, scope = "global-health-check", "healthChecks", "global"
    uses = ("firewall",)
    services = ()


class UnmanagedGroups(BalancerPart):
    """Internal load balancers reach the nodes through these."""

    name, collection, scope = "unmanaged-group", "instanceGroups", "aggregated"
    uses = ("firewall", "subnetwork")
    services = ()

    def items(self) -> Iterable[Json]:
        listed = self.project.listed(self.collection, self.scope)
        own_network = None if self.cluster.shares_network else self.place.network
        inside = [
            each for each in listed if each["name"].startswith("k8s-ig") and each.get("network", "") == own_network
        ]
        return {each["selfLink"]: each for each in (*super().items(), *inside)}.values()


class Routes(ComputeKind):
    """To each node's pods."""

    name, collection = "route", "routes"
    uses = ("network",)

    def items(self) -> Iterable[Json]:
        pattern = re.compile(f"{dashed(self.cluster.name)[:_ROUTE_PREFIX]}-{_UUID}")
        routes = [route for route in super().items() if pattern.fullmatch(route["name"])]
        if not (routes and self.cluster.shares_network):
            return routes
        # A neighbour's long name can be cut to the same prefix.
        instances = {instance["name"] for instance in self.project.instances}
        return [route for route in routes if last(route.get("nextHopInstance", "")) in instances or _is_dead(route)]

    def owns(self, item: Json) -> bool:
        return bool(item["network"] == self.place.network)


def _is_dead(route: Json) -> bool:
    return any(warning["code"] == "NEXT_HOP_INSTANCE_NOT_FOUND" for warning in route.get("warnings", ()))


class AbandonedInstances(ComputeKind):
    name, collection = "instance", "instances"
    transient = True
    uses = ("disk", "subnetwork", "alias-range", "route", "service-account")

    def items(self) -> Iterable[Json]:
        return self.project.instances

    def owns(self, item: Json) -> bool:
        return "created-by" not in metadata_of(item)


LEFTOVER_KINDS = (GlobalHealthChecks, UnmanagedGroups, Routes, AbandonedInstances)
