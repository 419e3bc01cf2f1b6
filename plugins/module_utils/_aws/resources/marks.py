"""Tags that are resources in their own right, because they come and go apart from what bears them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._common.data import Json
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..model.network import KARPENTER_GROUP_TAG
from ..model.routing import NAT_GATEWAY_TAG
from ..tags import is_shared, owner_key
from .tagged import TaggedKind


class SharedTags(TaggedKind):
    """The cluster's tags on what it borrows. Those that do not name it may serve others too, and stay."""

    name = "shared-tags"
    kops_names = ("Subnet",)

    def observe(self, scope: Scope) -> Iterator[Found]:
        for kind in ("subnet", "nat-gateway", "elastic-ip"):
            for holder in scope.found(kind):
                if is_shared(holder.fields["tags"], self.cluster.name):
                    yield Found(holder.name, {"tags": holder.fields["tags"]}, {"id": holder.outputs["id"]})

    def is_own_tag(self, key: str) -> bool:
        known = (self.cluster, *self.account.earlier())
        group = key.removeprefix(KARPENTER_GROUP_TAG)
        return group != key and any(group in cluster.groups_by_name for cluster in known)

    def create(self, resource: Resource) -> Json:
        self.add_tags(resource.settings["holder"], resource.fields["tags"])
        return {}

    def delete(self, found: Found) -> None:
        tags, own = found.fields["tags"], owner_key(self.cluster.name)
        alone = not any(key.startswith(owner_key("")) for key in tags.keys() - {own})
        self.remove_tags(found.outputs["id"], [own, *filter(self.is_own_tag, tags if alone else ())])


class NatGatewayTags(TaggedKind):
    """kOps notes a NAT gateway on its subnet and, if it is borrowed, on its route table. It finds it by that."""

    name = "nat-gateway-tag"
    kops_names = ("NatGateway",)
    uses = ("nat-gateway", "subnet", "route-table")

    def observe(self, scope: Scope) -> Iterator[Found]:
        gateways = {gateway.outputs["id"]: gateway for gateway in scope.found("nat-gateway")}
        for holder in (*scope.found("subnet"), *scope.found("route-table")):
            noted = holder.fields["tags"].get(NAT_GATEWAY_TAG)
            if noted and not (holder.owned and self.account.teardown):
                ours = holder.owned or noted in gateways
                stays = holder.keep or (noted in gateways and gateways[noted].keep)
                outputs = {"id": holder.outputs["id"], "ours": ours}
                yield Found(holder.name, {"nat_gateway": noted}, outputs, owned=ours and not stays)

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        """Two clusters may each have a gateway in one shared subnet. They do not fight over its tag."""
        return super().compare(resource, found) if found.outputs["ours"] else []

    def create(self, resource: Resource) -> Json:
        self.add_tags(resource.settings["holder"], {NAT_GATEWAY_TAG: resource.fields["nat_gateway"]})
        return {}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        return self.create(resource)

    def delete(self, found: Found) -> None:
        self.remove_tags(found.outputs["id"], [NAT_GATEWAY_TAG])
