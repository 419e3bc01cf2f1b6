"""What Compute demands of a resource beyond its schema, and what it works out for it."""

from __future__ import annotations

import ipaddress
import itertools
import re
from collections.abc import Callable

from ...emulation import PUBLIC_RANGE, Failure, Json, address_range, free_address
from ..discovery import invalid, required
from ..wire import fingerprint
from . import catalog
from .inventory import Inventory, check_labels
from .links import beside, last

_PROTOCOL = re.compile(r"tcp|udp|icmp|esp|ah|sctp|ipip|all|\d+")
_NAME = re.compile("[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_LONGEST_METADATA_VALUE = 256 * 1024
_LARGEST_DISK = 65536


class LateFailure(Failure):
    """The request is accepted, and its operation fails."""


def _demand(condition: object, field: str, value: object, why: str) -> None:
    if not condition:
        raise invalid(f"resource.{field}", value, why)


def _require(item: Json, *names: str) -> None:
    for name in names:
        if name not in item:
            raise required(f"resource.{name}")


def _check_tags(tags: list[str], field: str) -> None:
    for tag in tags:
        _demand(_NAME.fullmatch(tag), field, tag, f"Must be a match of regex '{_NAME.pattern}'")


def _ranges(subnet: Json) -> list[str]:
    return [block["ipCidrRange"] for block in (subnet, *subnet.get("secondaryIpRanges", ()))]


def _subnetwork(inventory: Inventory, item: Json) -> None:
    _require(item, "network", "ipCidrRange")
    names = [block.get("rangeName", "") for block in item.get("secondaryIpRanges", ())]
    _check_tags(names, "secondaryIpRanges.rangeName")
    _demand(len(set(names)) == len(names), "secondaryIpRanges", names, "Range names must be unique.")
    if item["stackType"] == "IPV4_IPV6":
        _require(item, "ipv6AccessType")
    own = list(map(address_range, _ranges(item)))
    item["gatewayAddress"] = str(own[0][1])
    siblings = [s for s in inventory.all("subnetworks") if s["network"] == item["network"] and s["id"] != item["id"]]
    others = [address_range(block) for sibling in siblings for block in _ranges(sibling)]
    for one, other in (*itertools.combinations(own, 2), *itertools.product(own, others)):
        if one.overlaps(other):
            raise LateFailure(400, "INVALID_USAGE", f"Invalid IPCidrRange: {one} conflicts with existing {other}.")


def _firewall(_inventory: Inventory, item: Json) -> None:
    _demand(("allowed" in item) != ("denied" in item), "allowed", "", "Exactly one of allowed and denied is needed.")
    for rule in item.get("allowed") or item["denied"]:
        protocol = rule.get("IPProtocol", "")
        _demand(_PROTOCOL.fullmatch(protocol), "allowed.IPProtocol", protocol, "Unknown IP protocol.")
        for port in rule.get("ports", ()):
            _demand(protocol in ("tcp", "udp", "sctp"), "allowed.ports", port, "Ports need TCP, UDP or SCTP.")
            _demand(re.fullmatch(r"\d+(-\d+)?", port), "allowed.ports", port, "Must be a port or a range.")
    _check_tags([*item.get("sourceTags", ()), *item.get("targetTags", ())], "targetTags")
    if item["direction"] == "INGRESS" and not item.keys() & {"sourceRanges", "sourceTags", "sourceServiceAccounts"}:
        item["sourceRanges"] = ["0.0.0.0/0"]
    ranges = item.get("sourceRanges", ())
    _demand(len({":" in block for block in ranges}) < 2, "sourceRanges", ranges, "IPv4 and IPv6 cannot be mixed.")


def _router(_inventory: Inventory, item: Json) -> None:
    _require(item, "network")
    for nat in item.get("nats", ()):
        _require(nat, "name", "sourceSubnetworkIpRangesToNat")
        is_list = nat["sourceSubnetworkIpRangesToNat"] == "LIST_OF_SUBNETWORKS"
        _demand(is_list == ("subnetworks" in nat), "nats.subnetworks", "", "Goes with LIST_OF_SUBNETWORKS.")


def _allocate(inventory: Inventory, item: Json, field: str, internal: bool) -> None:
    if internal:
        _require(item, "subnetwork")
    cidr = inventory.get(item["subnetwork"])["ipCidrRange"] if internal else PUBLIC_RANGE
    address = item.setdefault(field, free_address(cidr, inventory.taken_addresses()))
    inside = ipaddress.ip_address(address) in address_range(cidr)
    _demand(inside, field, address, "The address is outside the subnetwork, or is not allocated to the project.")


def _address(inventory: Inventory, item: Json) -> None:
    if internal := item["addressType"] == "INTERNAL":
        item.setdefault("purpose", "GCE_ENDPOINT")
    else:
        _demand("subnetwork" not in item, "subnetwork", item.get("subnetwork"), "Only for internal addresses.")
    _allocate(inventory, item, "address", internal)


def _forwarding_rule(inventory: Inventory, item: Json) -> None:
    _demand(("target" in item) != ("backendService" in item), "target", "", "Needs a target or a backend service.")
    if internal := item["loadBalancingScheme"] == "INTERNAL":
        _require(item, "backendService")
        _demand("portRange" not in item, "portRange", item.get("portRange"), "An internal rule takes ports.")
    _demand(len(item.get("ports", ())) <= 5, "ports", item.get("ports"), "At most 5 ports are allowed.")
    if item.get("portRange", "").isdigit():
        item["portRange"] = f"{item['portRange']}-{item['portRange']}"
    if "/" in item.get("IPAddress", ""):
        link = inventory.resolve(item["IPAddress"], "addresses", item["selfLink"], "IPAddress")
        item["IPAddress"] = inventory.get(link)["address"]
    _allocate(inventory, item, "IPAddress", internal)
    for other in inventory.all("forwardingRules"):
        same = all(other.get(name) == item.get(name) for name in ("IPAddress", "IPProtocol", "ports", "portRange"))
        if same and other["id"] != item["id"]:
            raise LateFailure(400, "IP_IN_USE_BY_ANOTHER_RESOURCE", f"IP '{item['IPAddress']}' is already being used.")


def _health_check(_inventory: Inventory, item: Json) -> None:
    _require(item, "type")
    _require(item, f"{item['type'].lower()}HealthCheck")


def _backend_service(_inventory: Inventory, item: Json) -> None:
    checks = item.get("healthChecks", ())
    _demand(len(checks) == 1 or not (checks or "backends" in item), "healthChecks", checks, "Exactly one is needed.")
    for mode in (backend["balancingMode"] for backend in item.get("backends", ())):
        fits = mode == "CONNECTION" or item["loadBalancingScheme"] != "INTERNAL"
        _demand(fits, "backends.balancingMode", mode, "Must be CONNECTION for an INTERNAL backend service.")


def _target_pool(_inventory: Inventory, item: Json) -> None:
    _demand(len(item.get("healthChecks", ())) <= 1, "healthChecks", "", "At most one health check is allowed.")


def _disk(inventory: Inventory, item: Json) -> None:
    kind = last(item.setdefault("type", beside(item["selfLink"], "diskTypes", "pd-standard")))
    size, earlier = int(item["sizeGb"]), inventory.find(item["selfLink"])
    _demand(size >= int(earlier["sizeGb"] if earlier else 1), "sizeGb", size, "A disk cannot shrink, or be empty.")
    for name in item.keys() & {"provisionedIops", "provisionedThroughput"}:
        _demand(kind.startswith(("hyperdisk", "pd-extreme")), name, item[name], f"Cannot be set for {kind}.")
    if size > _LARGEST_DISK:
        raise LateFailure(403, "QUOTA_EXCEEDED", f"Quota 'DISKS_TOTAL_GB' exceeded. Limit: {_LARGEST_DISK}.")


def check_machine(properties: Json) -> None:
    """Of an instance or a template."""
    _require(properties, "machineType", "disks", "networkInterfaces")
    check_labels(properties.get("labels", {}), "resource.properties.labels")
    _check_tags(properties.get("tags", {}).get("items", ()), "properties.tags")
    items = properties["metadata"].get("items", ())
    _demand(len({item["key"] for item in items}) == len(items), "metadata", "", "Metadata has duplicate keys.")
    for item in items:
        fits = len(item.get("value", "").encode()) <= _LONGEST_METADATA_VALUE
        _demand(fits, "metadata.items.value", item["key"], f"Must be at most {_LONGEST_METADATA_VALUE} bytes.")
    properties["metadata"]["fingerprint"] = fingerprint(items)
    scheduling = properties["scheduling"]
    if scheduling["provisioningModel"] == "SPOT" or scheduling["preemptible"]:
        stops = not scheduling["automaticRestart"] and scheduling["onHostMaintenance"] == "TERMINATE"
        _demand(stops, "scheduling", scheduling, "A spot instance must TERMINATE and cannot restart automatically.")
    for index, disk in enumerate(properties["disks"]):
        disk.update(index=index, deviceName=disk.get("deviceName", f"persistent-disk-{index}"))
        check_labels(disk.get("initializeParams", {}).get("labels", {}), "resource.disks.initializeParams.labels")
    for index, interface in enumerate(properties["networkInterfaces"]):
        interface["name"] = f"nic{index}"


def _template(inventory: Inventory, item: Json) -> None:
    _require(item, "properties")
    check_machine(properties := item["properties"])
    name = properties["machineType"]
    _demand(catalog.machine_type(name), "properties.machineType", name, "Must be the name of a machine type.")
    for disk in properties["disks"]:
        if image := disk.get("initializeParams", {}).get("sourceImage"):
            inventory.resolve(image, "images", item["selfLink"], "properties.disks.initializeParams.sourceImage")


def _manager(_inventory: Inventory, item: Json) -> None:
    _require(item, "instanceTemplate")
    if not any(
        item.get("resourcePolicies", {}).values()
    ):  # Terraform's provider sends it empty, and expects none back.
        item.pop("resourcePolicies", None)
    name = item["baseInstanceName"] = item.get("baseInstanceName") or item["name"]
    _demand(re.fullmatch("[a-z][-a-z0-9]{0,57}", name), "baseInstanceName", name, "Must be at most 58 characters.")
    _demand(item["targetSize"] >= 0, "targetSize", item["targetSize"], "Must be greater than or equal to 0")
    item["instanceGroup"] = beside(item["selfLink"], "instanceGroups", item["name"])
    item["versions"] = [
        {"instanceTemplate": item["instanceTemplate"], "targetSize": {"calculated": item["targetSize"]}}
    ]


RULES: dict[str, Callable[[Inventory, Json], None]] = {
    "subnetworks": _subnetwork,
    "firewalls": _firewall,
    "routers": _router,
    "addresses": _address,
    "forwardingRules": _forwarding_rule,
    "healthChecks": _health_check,
    "backendServices": _backend_service,
    "targetPools": _target_pool,
    "disks": _disk,
    "instanceTemplates": _template,
    "instanceGroupManagers": _manager,
    "instances": lambda _inventory, item: check_machine(item),
}
