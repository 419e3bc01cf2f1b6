"""Networks, subnetworks, alias ranges, routers and firewall rules."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._model.gce_names import suffixed
from ..._plan.diff import Difference
from ..._plan.handover import Handover
from ..._plan.resource import Found, Resource, Scope
from ..._spec.handover import is_external
from ..handover import handover_of, translated_subnets
from ..model.firewall import cluster_tags, rule_names
from ..model.network import ALIAS_RANGES, alias_range_key, subnet_key
from ..place import last
from .base import ComputeKind, GceKind, fingerprint, kept_if_used
from .controllers import ControllersWork
from .templates import used_by_instances


class Networks(ComputeKind):
    name, collection = "network", "networks"
    kops_names = ("Network",)
    immutable = ("autoCreateSubnetworks",)

    def items(self) -> Iterable[Json]:
        return filter(None, [self.compute.get(self.place.network)])

    def owns(self, item: Json) -> bool:
        return not self.cluster.shares_network

    def handover(self, scope: Scope) -> Handover:
        return handover_of(self.project, scope)


class Subnetworks(ComputeKind):
    name, collection = "subnetwork", "subnetworks"
    kops_names = ("Subnet",)
    uses = ("network",)
    immutable = ("network", "ipCidrRange")

    @cached_property
    def _names(self) -> set[str]:
        subnets = [subnet for spec in self.project.specs for subnet in spec.subnets]
        made = {subnet_key(self.cluster, subnet).name for subnet in subnets if not subnet.get("id")}
        return made - {subnet.get("id") for subnet in subnets}

    def owns(self, item: Json) -> bool:
        return item["name"] in self._names and item["network"] == self.place.network

    def observe(self, scope: Scope) -> Iterable[Found]:
        found, used = super().observe(scope), used_by_instances(scope)
        return [kept_if_used(subnet, subnet.outputs["link"], used) for subnet in found]

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        actual = found.fields.get("ipCidrRange")
        if resource.shared and resource.fields.get("ipCidrRange", actual) != actual:
            message = f"its range is {actual}, not {resource.fields['ipCidrRange']}; give that as the subnet's cidr"
            raise Refused([Problem(str(resource.key), message)])
        return super().compare(resource, found)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        # Google takes changes to these only in separate requests.
        for together in ({"stackType", "ipv6AccessType"}, {"secondaryIpRanges"}):
            super().update(resource, found, together.intersection(changed))


class AliasRanges(GceKind):
    """The cluster's secondary ranges in a subnetwork that is somebody else's."""

    name = "alias-range"
    immutable = ("ipCidrRange",)
    _one_at_a_time = threading.Lock()

    def observe(self, scope: Scope) -> Iterator[Found]:
        names = {suffixed(self.cluster, stem) for stem in ALIAS_RANGES}
        shared = {subnet.get("id") for spec in self.project.specs for subnet in spec.subnets}
        for subnet in scope.found("subnetwork"):
            for block in subnet.fields.get("secondaryIpRanges", ()):
                if subnet.name in shared and block["rangeName"] in names:
                    found = Found(alias_range_key(subnet.name, block["rangeName"]).name, block, subnet.outputs)
                    yield kept_if_used(found, subnet.outputs["link"], used_by_instances(scope))

    def create(self, resource: Resource) -> Json:
        self._set(resource.settings["subnetwork"], resource.fields["rangeName"], [resource.fields])
        return {}

    def delete(self, found: Found) -> None:
        self._set(found.outputs["link"], found.fields["rangeName"], [])

    def _set(self, link: str, name: str, blocks: list[Json]) -> None:
        def body(subnet: Json) -> Json:
            others = [block for block in subnet.get("secondaryIpRanges", ()) if block["rangeName"] != name]
            return {"secondaryIpRanges": [*others, *blocks], **fingerprint(subnet)}

        with self._one_at_a_time:
            self.compute.amend(link, "PATCH", "", body)


class Routers(ComputeKind):
    name, collection = "router", "routers"
    kops_names = ("Router",)
    routes_traffic = True
    uses = ("subnetwork", "network", "alias-range")
    immutable = ("network",)

    def owns(self, item: Json) -> bool:
        return bool(item["name"] == suffixed(self.cluster, "nat") and item["network"] == self.place.network)

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        ours = [
            nat | {"subnetworks": [each for each in nat.get("subnetworks", ()) if self._is_managed(each["name"])]}
            for nat in found.fields.get("nats", ())
            if nat["name"] == resource.name
        ]
        return super().compare(resource, replace(found, fields=found.fields | {"nats": ours}))

    def _is_managed(self, subnet: str) -> bool:
        """Whether the spec decides if that subnetwork is translated."""
        cluster = self.cluster
        made = {
            subnet_key(cluster, each).name for spec in self.project.specs for each in spec.subnets if not each.get("id")
        }
        given = {subnet_key(cluster, each).name for each in cluster.subnets if each.get("id") or is_external(each)}
        return last(subnet) in made - given

    def found(self, item: Json) -> Found:
        found = super().found(item)
        serves_others = len(item.get("nats", ())) > 1 or not all(map(self._is_managed, translated_subnets(item)))
        stays = serves_others and not self.project.teardown
        return replace(found, keep="it also translates addresses for others") if stays else found

    def patch(self, link: str, fields: Json) -> None:
        """The list is replaced whole, so other gateways, and settings such as logging, are sent back."""

        def body(router: Json) -> Json:
            nats, (wanted,) = {nat["name"]: nat for nat in router.get("nats", ())}, fields["nats"]
            present = nats.get(wanted["name"], {})
            others = [each for each in present.get("subnetworks", ()) if not self._is_managed(each["name"])]
            nats[wanted["name"]] = present | wanted | {"subnetworks": [*wanted["subnetworks"], *others]}
            return {"nats": list(nats.values())}

        self.compute.amend(link, "PATCH", "", body)


class Firewalls(ComputeKind):
    name, collection = "firewall", "firewalls"
    kops_names = ("FirewallRule",)
    uses = ("network",)
    immutable = ("network",)

    def items(self) -> Iterable[Json]:
        names, controllers = rule_names(self.cluster), ControllersWork(self.project)
        return [rule for rule in super().items() if rule["name"] in names or controllers.has_rule(rule)]

    def owns(self, item: Json) -> bool:
        return bool(item["network"] == self.place.network)

    def is_rivals(self, item: Json) -> bool:
        role_tags = [tag for tag in item.get("targetTags", ()) if "-k8s-io-role-" in tag]
        return bool(role_tags) and cluster_tags(self.cluster).isdisjoint(role_tags)

    def in_words(self, name: str, fields: Json) -> str:
        traffic = (" ".join([each["IPProtocol"], *each.get("ports", ())]) for each in fields.get("allowed") or ())
        sources = [*(fields.get("sourceRanges") or ()), *(fields.get("sourceTags") or ())]
        targets = fields.get("targetTags") or ["all instances"]
        words = f"{', '.join(traffic) or 'nothing'} from {', '.join(sources) or 'nowhere'} to {', '.join(targets)}"
        return f"{name}: {words}{' (disabled)' * bool(fields.get('disabled'))}"


NETWORK_KINDS = (Networks, Subnetworks, AliasRanges, Routers, Firewalls)
