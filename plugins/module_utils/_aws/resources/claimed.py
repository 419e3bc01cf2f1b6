"""What the kinds share that are found by name and owned by their tags."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._plan.diff import Difference
from ..._plan.plan import changed_fields
from ..._plan.resource import Found, Resource
from ..account import AwsKind
from ..tags import LEGACY_KEY, Tags, filter_by, is_owned, owned_filter, tag_changes, to_list

T = TypeVar("T")

GROUP_TAG = "kops.k8s.io/instancegroup"


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class ClaimedKind(AwsKind):
    @property
    def cluster_name(self) -> str:
        return self.account.cluster.name

    def owns(self, tags: Tags) -> bool:
        return is_owned(tags, self.cluster_name)

    def rival(self, tags: Tags) -> str | None:
        """The other cluster that these tags name. Two clusters' names can lead to the same resource name."""
        claimant = tags.get(LEGACY_KEY, self.cluster_name)
        return None if claimant == self.cluster_name or self.owns(tags) else claimant

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        if "tags" in resource.fields and (rival := self.rival(found.fields["tags"])):
            message = f"the cluster {rival} already has one of this name; choose a name that does not clash"
            raise Refused([Problem(str(resource.key), message)])
        return super().compare(resource, found)

    def catch_up(self, resource: Resource, found: Found) -> None:
        """For a create that meets an earlier attempt's work, because a reply was lost or a read lagged."""
        if changed := changed_fields(self.compare(resource, found)):
            self.update(resource, found, changed)

    def retag(self, found: Found, tags: Tags) -> None:
        added, removed = tag_changes(found.fields["tags"], tags)
        if removed:  # first, as a resource holds only 50 tags
            self.remove_tags(found, removed)
        if added:
            self.add_tags(found, added)

    def add_tags(self, found: Found, tags: Tags) -> None:
        self.api.call("create_tags", Resources=[found.outputs["id"]], Tags=to_list(tags))

    def remove_tags(self, found: Found, keys: list[str]) -> None:
        self.api.call("delete_tags", Resources=[found.outputs["id"]], Tags=[{"Key": key} for key in keys])

    def tagged_either_way(self, operation: str, listing: str, *filters: Json, **params: int) -> list[Json]:
        """Controllers set either of the cluster's two tags. What bears both is listed twice."""
        claims = [owned_filter(self.cluster_name), filter_by(f"tag:{LEGACY_KEY}", self.cluster_name)]
        lists = parallel(lambda claim: self.api.items(operation, listing, Filters=[claim, *filters], **params), claims)
        return [item for items in lists for item in items]
