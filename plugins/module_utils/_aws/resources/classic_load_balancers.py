"""Classic load balancers."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from ..._common.concurrency import parallel
from ..._common.data import Json, without_none
from ..._common.retries import persevere
from ..._plan.resource import Found, Resource, Scope
from ..tags import to_list
from .balancing import GONE, NOT_YET, BalancingKind

# A port or zone that was just given up counts as taken for a while (terraform-provider-aws, elb/load_balancer.go).
_PORT_TAKEN = "DuplicateListener"
_ZONE_TAKEN = "multiple subnets in the same AZ"


class ClassicLoadBalancers(BalancingKind):
    name, service = "classic-load-balancer", "elb"
    describe, listing = "describe_load_balancers", "LoadBalancerDescriptions"
    id_key = name_key = tag_holder = "LoadBalancerName"
    prefixes = ("api", "bastion")
    uses = ("subnet", "security-group", "internet-gateway")
    immutable = ("scheme",)

    def observe(self, scope: Scope) -> Iterable[Found]:
        return parallel(lambda entry: self._found(*entry), self.owned_items())

    def _found(self, name: str, item: Json) -> Found:
        outputs = _outputs(item) | {"relies_on": [*item["Subnets"], *item["SecurityGroups"]]}
        if self.account.teardown:
            return Found(name, {}, outputs)
        reply = self.api.call("describe_load_balancer_attributes", LoadBalancerName=outputs["id"])
        attributes = reply["LoadBalancerAttributes"]
        attributes["AccessLog"] = {key: value for key, value in attributes.get("AccessLog", {}).items() if value != ""}
        listeners = [entry["Listener"] for entry in item["ListenerDescriptions"]]
        fields = {
            "scheme": item["Scheme"],
            "subnets": frozenset(item["Subnets"]),
            "security_groups": frozenset(item["SecurityGroups"]),
            "listener": next((listener for listener in listeners if listener["LoadBalancerPort"] == 443), None),
            "health_check": item.get("HealthCheck"),
            "attributes": attributes,
            "tags": item["Tags"],
        }
        return Found(name, fields, outputs)

    def create(self, resource: Resource) -> Json:
        fields, name = resource.fields, resource.settings["name"]
        self.api.call(
            "create_load_balancer",
            retry_on=NOT_YET,
            LoadBalancerName=name,
            Scheme="internal" if fields["scheme"] == "internal" else None,
            Subnets=sorted(fields["subnets"]),
            SecurityGroups=sorted(fields["security_groups"]),
            Listeners=[without_none(fields["listener"])],
            Tags=to_list(fields["tags"]),
        )
        self.configure(resource, Found(resource.name, {}, {"id": name}), ["health_check", "attributes"])
        return _outputs(self.api.call(self.describe, NOT_YET, LoadBalancerNames=[name])[self.listing][0])

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        fields = resource.fields

        def call(operation: str, *not_yet: str, **params: Any) -> None:
            self.api.call(operation, NOT_YET.union(not_yet), LoadBalancerName=found.outputs["id"], **params)

        if "subnets" in changed:
            self._move(found.outputs["id"], found.fields["subnets"], fields["subnets"])
        if "security_groups" in changed:
            call("apply_security_groups_to_load_balancer", SecurityGroups=sorted(fields["security_groups"]))
        if "listener" in changed:
            certificate = fields["listener"]["SSLCertificateId"]
            if (
                certificate
                and (found.fields["listener"] or {}) | {"SSLCertificateId": certificate} == fields["listener"]
            ):
                call("set_load_balancer_listener_ssl_certificate", LoadBalancerPort=443, SSLCertificateId=certificate)
            else:
                call("delete_load_balancer_listeners", LoadBalancerPorts=[443])
                call("create_load_balancer_listeners", _PORT_TAKEN, Listeners=[without_none(fields["listener"])])
        if "health_check" in changed:
            call("configure_health_check", HealthCheck=fields["health_check"])
        if "attributes" in changed:
            attributes = {name: without_none(values) for name, values in fields["attributes"].items()}
            call("modify_load_balancer_attributes", LoadBalancerAttributes=attributes)

    def _move(self, name: str, before: frozenset[str], after: frozenset[str]) -> None:
        """A balancer takes one subnet in each zone and must keep one, so the order depends on whether any stays."""
        steps = [
            ("detach_load_balancer_from_subnets", before - after),
            ("attach_load_balancer_to_subnets", after - before),
        ]
        for operation, subnets in steps if before & after else reversed(steps):
            if subnets:
                persevere(
                    partial(self.api.call, operation, NOT_YET, LoadBalancerName=name, Subnets=sorted(subnets)),
                    lambda error: before & after and _ZONE_TAKEN in str(error),
                )

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        self.api.call("remove_tags", LoadBalancerNames=[holder], Tags=[{"Key": key} for key in keys])

    def delete(self, found: Found) -> None:
        self.api.optional("delete_load_balancer", GONE, LoadBalancerName=found.outputs["id"])


def _outputs(item: Json) -> Json:
    return {
        "id": item["LoadBalancerName"],
        "dns_name": item["DNSName"],
        "hosted_zone": item["CanonicalHostedZoneNameID"],
    }
