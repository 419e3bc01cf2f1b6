"""The parts of load balancers."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.data import Json
from ..._model.gce_names import suffixed
from ..._plan.resource import Found, Resource
from ..model.load_balancers import PORTS, balanced_subnets
from .base import ComputeKind
from .controllers import ControllersWork


class BalancerPart(ComputeKind):
    # The services that can have one of these, for the whole cluster and for each subnet with API servers.
    services: Collection[str] = ("api",)
    subnet_services: Collection[str] = ()

    def names(self) -> set[str]:
        subnets = {subnet["name"] for spec in self.project.specs for subnet in balanced_subnets(spec)}
        stems = [*self.services, *(f"{service}-{subnet}" for service in self.subnet_services for subnet in subnets)]
        return {suffixed(self.cluster, stem) for stem in stems}

    def items(self) -> Iterable[Json]:
        listed, names, controllers = super().items(), self.names(), ControllersWork(self.project)
        return [item for item in listed if item["name"] in names or controllers.has(item)]

    def owns(self, item: Json) -> bool:
        return True


class Addresses(BalancerPart):
    name, collection = "address", "addresses"
    kops_names = ("Address",)
    uses = ("subnetwork", "firewall")
    immutable = ("addressType", "purpose", "subnetwork")
    subnet_services = ("api",)

    def is_rivals(self, item: Json) -> bool:
        """A cluster has one public address. Another that fits its names is the public one of a neighbour."""
        internal_names = self.names() - {suffixed(self.cluster, "api")}
        return item["name"] in internal_names and "subnetwork" not in item

    def found(self, item: Json) -> Found:
        found = super().found(item)
        return replace(found, outputs=found.outputs | {"address": item.get("address")})

    def create(self, resource: Resource) -> Json:
        return self.found(self.compute.shown(super().create(resource)["link"])).outputs


class HttpHealthChecks(BalancerPart):
    name, collection = "http-health-check", "httpHealthChecks"
    kops_names = ("HTTPHealthcheck",)
    uses = ("firewall",)


class HealthChecks(BalancerPart):
    name, collection = "health-check", "healthChecks"
    kops_names = ("HealthCheck",)
    uses = ("firewall",)
    immutable = ("type",)
    services = ("api", "kops-controller")


class TargetPools(BalancerPart):
    name, collection = "target-pool", "targetPools"
    kops_names = ("TargetPool", "PoolHealthCheck")
    uses = ("http-health-check",)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        """A pool has room for one health check."""
        for verb, fields in (("removeHealthCheck", found.fields), ("addHealthCheck", resource.fields)):
            if checks := [{"healthCheck": link} for link in fields.get("healthChecks", ())]:
                self.compute.write("POST", f"{found.outputs['link']}/{verb}", {"healthChecks": checks})


class BackendServices(BalancerPart):
    name, collection = "backend-service", "backendServices"
    kops_names = ("BackendService",)
    uses = ("health-check", "global-health-check", "group-manager", "unmanaged-group")
    immutable = ("loadBalancingScheme",)
    services = ("api", "kops-controller")


class ForwardingRules(BalancerPart):
    name, collection = "forwarding-rule", "forwardingRules"
    kops_names = ("ForwardingRule",)
    uses = ("address", "backend-service", "target-pool")
    services = ("api", "kops-controller")  # older versions of kOps made a public one for kops-controller
    subnet_services = tuple(PORTS)

    def create(self, resource: Resource) -> Json:
        """Labels can be set only once the rule exists."""
        fields = dict(resource.fields)
        labels = fields.pop("labels")
        outputs = super().create(replace(resource, fields=fields))
        self.label(outputs["link"], labels)
        return outputs

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        if set(changed) == {"labels"}:
            return super().update(resource, found, changed)
        # Nothing else of a rule can change. Its address is reserved, and so stays.
        self.delete(found)
        return self.create(resource)


BALANCING_KINDS = (Addresses, HttpHealthChecks, HealthChecks, TargetPools, BackendServices, ForwardingRules)
