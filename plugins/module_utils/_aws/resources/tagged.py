"""What the network's kinds have in common: tags that others may add to, and EC2's habits."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._plan.diff import Difference, differences
from ..._plan.resource import Found, Resource
from ..._plan.settling import only_once
from ..._spec.cluster import Cluster
from ..account import AwsKind
from ..lag import write_once
from ..tags import (
    LEGACY_KEY,
    at_creation,
    filter_by,
    is_owned,
    owned_filter,
    owner_key,
    tag_changes,
    tagged_filter,
    tags_of,
    to_list,
)

T = TypeVar("T")

# EC2 may deny for some seconds that something exists which it has just made.
NOT_YET = frozenset(
    f"{subject}.NotFound"
    for subject in (
        "InvalidAllocationID",
        "InvalidDhcpOptionID",
        "InvalidDhcpOptionsID",
        "InvalidEgressOnlyInternetGatewayId",
        "InvalidGatewayID",
        "InvalidGroup",
        "InvalidInstanceID",
        "InvalidInternetGatewayID",
        "InvalidKeyPair",
        "InvalidLaunchTemplateId",
        "InvalidNatGatewayID",
        "InvalidRouteTableID",
        "InvalidSecurityGroupRuleId",
        "InvalidSubnet",
        "InvalidSubnetID",
        "InvalidVolume",
        "InvalidVpcID",
    )
)
GONE = NOT_YET | {"NatGatewayNotFound", "InvalidAssociationID.NotFound", "InvalidNetworkInterfaceID.NotFound"}
LOAD_BALANCER_CONTROLLER_KEY = "elbv2.k8s.aws/cluster"

_FILTER_VALUES = 200


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    return parallel(lambda call: call(), calls)


def narrowed(found: Any, wanted: Any) -> Any:
    """Of a map, only the keys that the wanted one has, at every depth."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return {key: narrowed(found.get(key), value) for key, value in wanted.items()}
    return found


class TaggedKind(AwsKind):
    """Tags that the spec never asked for are other people's, and stay."""

    @property
    def cluster(self) -> Cluster:
        return self.account.cluster

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        before = narrowed(found.fields, resource.fields)
        if "tags" in resource.fields:
            before["tags"] = self._own_tags(resource, found)
        return list(differences(before, resource.fields))

    def is_own_tag(self, key: str) -> bool:
        """Whether it is removed once it is not wanted."""
        return any(key in earlier.get("cloudLabels", ()) for earlier in self.account.earlier())

    def _own_tags(self, resource: Resource, found: Found) -> dict[str, str]:
        wanted = resource.fields["tags"]
        return {key: value for key, value in found.fields["tags"].items() if key in wanted or self.is_own_tag(key)}

    def retag(self, resource: Resource, found: Found) -> None:
        added, removed = tag_changes(self._own_tags(resource, found), resource.fields["tags"])
        if removed:  # first, as a resource holds only 50
            self.remove_tags(found.outputs["id"], removed)
        if added:
            self.add_tags(found.outputs["id"], added)

    def add_tags(self, holder: str, tags: Mapping[str, str]) -> None:
        self.api.call("create_tags", retry_on=NOT_YET, Resources=[holder], Tags=to_list(tags))

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        self.api.optional("delete_tags", GONE, Resources=[holder], Tags=[{"Key": key} for key in keys])

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        if "tags" in changed:
            self.retag(resource, found)
        return self.configure(resource, found, changed)

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        """Write the changed fields other than the tags."""
        return None

    def owns(self, tags: Mapping[str, str]) -> bool:
        """What the cluster's controllers or its users have tagged for it goes only with the whole cluster."""
        name = self.cluster.name
        if self.account.teardown:
            return is_owned(tags, name) or tags.get(LOAD_BALANCER_CONTROLLER_KEY) == name
        named_by_kops = f".{tags.get('Name')}".endswith(f".{name}")
        return is_owned(tags, name) and LEGACY_KEY in tags and named_by_kops


class Ec2Kind(TaggedKind):
    """A kind of EC2 resource that is found by the cluster's tag."""

    # The operation that lists it, the list in the reply, and its type in tag specifications.
    describe: str
    listing: str
    tag_type: str

    def listed(self, *filters: Json) -> list[Json]:
        return self.api.items(self.describe, self.listing, Filters=list(filters))

    def listed_by(self, name: str, values: Iterable[str]) -> list[Json]:
        """Unlike asking for IDs, a filter does not fail if one of them is gone."""
        pages = parallel(lambda batch: self.listed(filter_by(name, *batch)), batches(sorted(values), _FILTER_VALUES))
        return list(itertools.chain(*pages))

    def tagged(self) -> list[Json]:
        return self.own_part(lambda name: self.listed(tagged_filter(name)), tags_of, [owner_key(self.cluster.name)])

    def tagged_or_named(self, id_key: str, id_filter: str, ids: Collection[str]) -> list[Json]:
        pages = side_by_side(self.tagged, lambda: self.listed_by(id_filter, ids)) if ids else [self.tagged()]
        return list({item[id_key]: item for item in itertools.chain(*pages)}.values())

    def tagging(self, resource: Resource) -> list[Json] | None:
        return at_creation(self.tag_type, resource.fields.get("tags", {}))

    def create_once(self, operation: str, reply_key: str | None, resource: Resource, **params: Any) -> Json:
        """For operations without a client token: after an unclear answer, look before trying again."""

        def create() -> Json:
            reply = self.api.call(operation, NOT_YET, TagSpecifications=self.tagging(resource), **params)
            return reply[reply_key] if reply_key else reply

        def made() -> Json | None:
            return next(iter(self.listed(owned_filter(self.cluster.name), filter_by("tag:Name", resource.name))), None)

        repeated = ("InvalidGroup.Duplicate", "InvalidSubnet.Conflict")
        return only_once(operation, lambda: write_once(create, made, repeated))
