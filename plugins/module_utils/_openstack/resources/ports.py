"""The ports of the servers' places, and floating addresses."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from urllib.parse import quote

from ..._common.data import Json
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from .. import api, names
from ..model.places import address_pairs
from .base import RestKind

_OF_SERVICES = ("Floating IP for Kubernetes external service ", "Floating IP for Kubernetes ingress ")


class Ports(RestKind):
    name = "port"
    collection = api.PORTS
    uses = ("subnet", "security-group")
    sets = ("security_groups", "tags")

    def items(self) -> Iterable[Json]:
        return self.project.ports().values()

    def owns(self, item: Json) -> bool:
        return item["name"].removeprefix("port-") not in self.project.spare_places()

    def fields_of(self, item: Json) -> Json:
        pairs = {
            pair["ip_address"]
            + (f",{mac}" if (mac := pair.get("mac_address")) not in (None, item["mac_address"]) else "")
            for pair in item.get("allowed_address_pairs") or ()
        }
        return super().fields_of(item) | {"subnet": self.outputs_of(item)["subnet"], "allowed_address_pairs": pairs}

    def outputs_of(self, item: Json) -> Json:
        fixed = (item["fixed_ips"] or [{}])[0]
        return super().outputs_of(item) | {"address": fixed.get("ip_address"), "subnet": fixed.get("subnet_id")}

    def observe(self, scope: Scope) -> Iterator[Found]:
        """Security groups that no spec has named, such as the cloud controller's, are left alone."""
        groups = [group for spec in self.project.specs() for group in spec.groups]
        pairs = {pair for group in groups for pair in address_pairs(group)}
        named = {name for group in groups for name in group.get("additionalSecurityGroups", ())}
        managed = {found.outputs["id"] for found in scope.found("security-group")}
        managed |= {group["id"] for group in self.project.listed(api.SECURITY_GROUPS) if group["name"] in named}
        for found in super().observe(scope):
            foreign = found.fields["security_groups"] - managed
            foreign_pairs = found.fields["allowed_address_pairs"] - pairs
            yield replace(found, outputs=found.outputs | {"foreign": foreign, "foreign_pairs": foreign_pairs})

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        resource = _with_foreign_pairs(resource, found)
        wanted, actual = resource.fields, found.fields
        seen = {
            "tags": actual["tags"] & wanted["tags"],
            "security_groups": actual["security_groups"] - (found.outputs["foreign"] - wanted["security_groups"]),
            # It moves between one server and the next.
            "subnet": wanted["subnet"] if actual.get("device_id") else actual["subnet"],
        }
        return super().compare(resource, replace(found, fields=actual | seen))

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        return ("address", "subnet") if "subnet" in changed else ()

    def create(self, resource: Resource) -> Json:
        body = {"name": resource.name, **resource.settings, **_attributes(resource.fields)}
        if not body["allowed_address_pairs"]:
            # Neutron's policy counts an empty list as set, and lets only the network's owner set it.
            del body["allowed_address_pairs"]
        port = self.post(self.collection, body)
        self._tag(port, resource.fields["tags"])
        return self.outputs_of(port)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        resource = _with_foreign_pairs(resource, found)
        wanted = resource.fields | {"security_groups": resource.fields["security_groups"] | found.outputs["foreign"]}
        port = found.outputs["item"]
        if body := _attributes({name: wanted[name] for name in changed}):
            port = self.api.update(self.collection, port["id"], body)
        self._tag(port, wanted["tags"])
        return self.outputs_of(port)

    def _tag(self, port: Json, tags: set[str]) -> None:
        if not tags <= (present := set(port.get("tags", ()))):
            self.api.call("PUT", "network", f"ports/{quote(port['id'])}/tags", {"tags": sorted(present | tags)})


def _with_foreign_pairs(resource: Resource, found: Found) -> Resource:
    """kOps sets the address pairs only if the group names some. Route controllers and keepalived add their own."""
    pairs = resource.fields["allowed_address_pairs"] or found.outputs["foreign_pairs"]
    return replace(resource, fields=resource.fields | {"allowed_address_pairs": pairs})


def _attributes(fields: Json) -> Json:
    body: Json = {}
    if "subnet" in fields:
        body["fixed_ips"] = [{"subnet_id": fields["subnet"]}]
    if "security_groups" in fields:
        body["security_groups"] = sorted(fields["security_groups"])
    if "allowed_address_pairs" in fields:
        pairs = (pair.split(",") for pair in sorted(fields["allowed_address_pairs"]))
        body["allowed_address_pairs"] = [dict(zip(("ip_address", "mac_address"), pair, strict=False)) for pair in pairs]
    return body


class FloatingIps(RestKind):
    name = "floating-ip"
    collection = api.FLOATING_IPS
    name_key = "description"
    outputs = (("address", "floating_ip_address"),)
    # Once those are gone, nothing would tell whose it was.
    uses = ("port", "load-balancer", "server", "router-interface")

    def observe(self, scope: Scope) -> Iterator[Found]:
        project, items = self.project, self.items()
        balancers = {balancer["vip_port_id"]: balancer["name"] for balancer in project.balancers()}
        groups = {names.dashed(group.name) for spec in project.specs() for group in spec.groups}
        place = re.compile(rf"fip-(.+)-\d+-{re.escape(names.dashed(self.cluster.name))}")
        of_api = {f"fip-{name}" for name in project.api_names()}
        for item in items:
            port, name = item.get("port_id"), item.get("description") or ""
            of_place = place.fullmatch(name)
            if balancers.get(port) in project.api_names():
                # One that somebody else made and bound serves as well, and stays theirs.
                yield replace(self.found(item), name=f"fip-{balancers[port]}", owned=name[:4] in ("", "fip-"))
            elif (port in balancers and name.startswith(_OF_SERVICES)) or (not port and name in of_api):
                yield self.found(item)
            elif of_place and (port in project.ports() or (not port and of_place[1] in groups)):
                yield replace(self.found(item), owned=name[4:] not in project.spare_places())
