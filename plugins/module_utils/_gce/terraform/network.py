"""Networks, firewall rules and load balancers, in Terraform's terms."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from ..._common.data import Json
from ..._plan.resource import Found, Resource
from ..._plan.values import Key
from ..._terraform.hcl import Expression, Map
from ..._terraform.module import Module, Translation
from ..place import LINK_ROOT, Place, last


def own_link(module: Module, resource: Resource, found: Found) -> str:
    return str(found.outputs["link"])


def _path(module: Module, resource: Resource, found: Found) -> str:
    return own_link(module, resource, found).removeprefix(LINK_ROOT)


# For what Compute knows by a link.
linked: Callable[..., Translation] = partial(Translation, identity=_path, literal=own_link)


def named(module: Module, kind: str, link: str | None, attribute: str | None = None) -> Expression | str | None:
    """Refers to the resource that a link leads to."""
    return module.link(Key(kind, unquote(last(link))), attribute) if link else None


def _borrowed_name(module: Module, resource: Resource, found: Found) -> str:
    """With the project, if the spec names one."""
    host = module.cluster.get("networkID", "").rpartition("/")[0]
    return f"{host}/{resource.name}" if host else resource.name


def _network(module: Module, network: Resource) -> Json:
    return {"name": network.name, "auto_create_subnetworks": network.fields["autoCreateSubnetworks"]}


def _subnetwork(module: Module, subnet: Resource) -> Json:
    fields = subnet.fields
    return {
        "name": subnet.name,
        "network": named(module, "network", fields["network"]),
        "region": Place.of(module.cluster).region,
        "ip_cidr_range": fields.get("ipCidrRange"),
        "stack_type": fields["stackType"],
        "ipv6_access_type": fields.get("ipv6AccessType"),
        "secondary_ip_range": [
            {"range_name": each["rangeName"], "ip_cidr_range": each["ipCidrRange"]}
            for each in fields["secondaryIpRanges"]
        ],
    }


def _alias_range(module: Module, alias: Resource) -> None:
    if not module.found(alias):
        module.warnings.append(
            f"The Terraform output does not change a shared subnetwork. Add the secondary range {alias.name}, "
            f"with {alias.fields['ipCidrRange']}, yourself."
        )


def _router(module: Module, router: Resource) -> Json:
    found = module.found(router)
    for nat in router.fields["nats"]:
        arguments = {
            "name": nat["name"],
            "region": Place.of(module.cluster).region,
            "router": module.link(router.key),
            "nat_ip_allocate_option": nat["natIpAllocateOption"],
            "source_subnetwork_ip_ranges_to_nat": nat["sourceSubnetworkIpRangesToNat"],
            "subnetwork": [
                {
                    "name": named(module, "subnetwork", each["name"]),
                    "source_ip_ranges_to_nat": each["sourceIpRangesToNat"],
                }
                for each in nat["subnetworks"]
            ],
        }
        identity = f"{_path(module, router, found)}/{nat['name']}" if found else None
        module.add(router, "google_compute_router_nat", nat["name"], arguments, identity)
    return {"name": router.name, "network": named(module, "network", router.fields["network"])}


def _firewall(module: Module, rule: Resource) -> Json:
    fields = rule.fields
    return {
        "name": rule.name,
        "network": named(module, "network", fields["network"]),
        "disabled": fields["disabled"],
        "source_ranges": fields["sourceRanges"],
        "source_tags": fields["sourceTags"],
        "target_tags": fields["targetTags"],
        "allow": [{"protocol": each["IPProtocol"], "ports": each["ports"]} for each in fields["allowed"]],
    }


def _address(module: Module, address: Resource) -> Json:
    fields = address.fields
    return {
        "name": address.name,
        "address_type": fields.get("addressType"),
        "purpose": fields.get("purpose"),
        "subnetwork": named(module, "subnetwork", fields["subnetwork"]),
    }


def _http_health_check(module: Module, check: Resource) -> Json:
    return {"name": check.name, "port": check.fields["port"], "request_path": check.fields["requestPath"]}


def _health_check(module: Module, check: Resource) -> Json:
    probe = check.fields["type"].lower()
    return {"name": check.name, f"{probe}_health_check": check.fields[f"{probe}HealthCheck"]}


def _target_pool(module: Module, pool: Resource) -> Json:
    checks = [named(module, "http-health-check", link) for link in pool.fields["healthChecks"]]
    return {"name": pool.name, "health_checks": checks}


def _backend_service(module: Module, service: Resource) -> Json:
    def instance_group(link: str) -> Expression | str:
        manager = Key("group-manager", last(link))
        return module.link(manager, "instance_group") if module.manages(manager) else link

    fields = service.fields
    return {
        "name": service.name,
        "protocol": fields["protocol"],
        "load_balancing_scheme": fields["loadBalancingScheme"],
        "health_checks": [named(module, "health-check", link) for link in fields["healthChecks"]],
        "backend": [
            {"balancing_mode": "CONNECTION", "group": instance_group(each["group"])} for each in fields["backends"]
        ],
    }


def _forwarding_rule(module: Module, rule: Resource) -> Json:
    fields = rule.fields
    return {
        "name": rule.name,
        "ip_address": module.link(fields["IPAddress"]),
        "ip_protocol": fields["IPProtocol"],
        "load_balancing_scheme": fields["loadBalancingScheme"],
        "port_range": fields.get("portRange"),
        "ports": fields.get("ports"),
        "target": named(module, "target-pool", fields.get("target")),
        "backend_service": named(module, "backend-service", fields.get("backendService")),
        "network": named(module, "network", fields.get("network")),
        "subnetwork": named(module, "subnetwork", fields.get("subnetwork")),
        "labels": Map(fields["labels"]),
    }


NETWORK: dict[str, Translation | None] = {
    "network": linked("google_compute_network", _network, attribute="name", literal=_borrowed_name),
    "subnetwork": linked("google_compute_subnetwork", _subnetwork, attribute="name", literal=_borrowed_name),
    "alias-range": linked("google_compute_subnetwork", _alias_range),
    "router": linked("google_compute_router", _router, attribute="name"),
    "firewall": linked("google_compute_firewall", _firewall, goes_when_unwanted=True),
    "address": linked("google_compute_address", _address, attribute="address"),
    "http-health-check": linked("google_compute_http_health_check", _http_health_check, attribute="self_link"),
    "health-check": linked("google_compute_region_health_check", _health_check),
    "target-pool": linked("google_compute_target_pool", _target_pool, attribute="self_link"),
    "backend-service": linked("google_compute_region_backend_service", _backend_service),
    "forwarding-rule": linked("google_compute_forwarding_rule", _forwarding_rule, goes_when_unwanted=True),
    # These are placeholders, which the cluster's DNS controller overwrites.
    "dns-record": None,
}
