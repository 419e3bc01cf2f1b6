"""The parts of load balancers."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._model.gce_names import suffixed
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from ..model.load_balancers import PORTS, balanced_subnets
from ..place import last
from .base import ComputeKind
from .controllers import ControllersWork, serving_only_cluster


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
    uses = ("subnetwork", "firewall", "url-map")
    immutable = ("addressType", "purpose", "subnetwork")
    subnet_services = ("api",)

    def is_rivals(self, item: Json) -> bool:
        """A cluster has one public address. Another that fits its names is the public one of a neighbour."""
        internal_names = self.names() - {suffixed(self.cluster, "api")}
        return item["name"] in internal_names and "subnetwork" not in item

    def items(self) -> Iterable[Json]:
        """One that is still being reserved has no address to put into certificates, so `create` waits for it."""
        return [item for item in super().items() if "address" in item or self.project.teardown]

    def found(self, item: Json) -> Found:
        found = super().found(item)
        return replace(found, outputs=found.outputs | {"address": item.get("address")})

    def create(self, resource: Resource) -> Json:
        link = super().create(resource)["link"]
        address = wait_until(lambda: dig(self.compute.get(link), "address"), f"{resource.name} to be reserved", 120)
        return {"link": link, "address": address}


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

    def names(self) -> set[str]:
        """Also those that only the backend services use which go with the cluster."""
        going = serving_only_cluster(self.project)
        staying = (
            [service for service in self.project.listed("backendServices") if service not in going] if going else []
        )
        return super().names() | (_regional_checks(going) - _regional_checks(staying))


def _regional_checks(services: Iterable[Json]) -> set[str]:
    return {last(link) for service in services for link in service.get("healthChecks", ()) if "/regions/" in link}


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
    uses = ("health-check", "global-health-check", "group-manager", "unmanaged-group", "endpoint-group")
    immutable = ("loadBalancingScheme",)
    services = ("api", "kops-controller")

    def names(self) -> set[str]:
        return super().names() | {service["name"] for service in serving_only_cluster(self.project)}

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        return super().compare(self._with_others(resource, found), found)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        return super().update(self._with_others(resource, found), found, changed)

    def _with_others(self, resource: Resource, found: Found) -> Resource:
        """Backends that others have added stay, as under kOps."""
        wanted = resource.fields["backends"]
        ours = {manager["name"] for manager in self.project.managers} | {last(each["group"]) for each in wanted}
        others = [each for each in found.fields.get("backends", ()) if last(each["group"]) not in ours]
        # Beside those, ours are compared in all their settings, so they go as they are.
        own = {last(each["group"]): each for each in found.fields.get("backends", ())} if others else {}
        backends = [*(own.get(last(each["group"]), each) for each in wanted), *others]
        return replace(resource, fields=resource.fields | {"backends": backends})


class ForwardingRules(BalancerPart):
    name, collection = "forwarding-rule", "forwardingRules"
    kops_names = ("ForwardingRule",)
    uses = ("address", "backend-service", "target-pool", "http-proxy", "https-proxy")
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
