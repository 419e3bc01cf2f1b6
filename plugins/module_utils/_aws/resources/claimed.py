"""What the kinds share that are found by name and owned by their tags."""

from __future__ import annotations

from collections.abc import Mapping

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._plan.diff import Difference, differences
from ..._plan.plan import changed_fields
from ..._plan.resource import Found, Resource
from ..tags import LEGACY_KEY, filter_by, is_owned, owned_filter
from .tagged import TaggedKind


class ClaimedKind(TaggedKind):
    # Whether tags that others have added stay. As in kOps, most of these kinds have exactly the spec's.
    shares_tags = False

    def is_own_tag(self, key: str) -> bool:
        return not self.shares_tags or super().is_own_tag(key)

    def owns(self, tags: Mapping[str, str]) -> bool:
        return is_owned(tags, self.cluster.name)

    def rival(self, tags: Mapping[str, str]) -> str | None:
        """The other cluster that these tags name. Two clusters' names can lead to the same resource name."""
        claimant = tags.get(LEGACY_KEY, self.cluster.name)
        return None if claimant == self.cluster.name or self.owns(tags) else claimant

    def comparable(self, fields: Json) -> Json:
        """Wanted or found fields, in one spelling."""
        return fields

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        before = {name: found.fields.get(name) for name in resource.fields}
        if "tags" in before:
            if rival := self.rival(found.fields["tags"]):
                message = f"the cluster {rival} already has one of this name; choose a name that does not clash"
                raise Refused([Problem(str(resource.key), message)])
            before["tags"] = self._own_tags(resource, found)
        return list(differences(self.comparable(before), self.comparable(resource.fields)))

    def catch_up(self, resource: Resource, found: Found) -> None:
        """For a create that meets an earlier attempt's work, because a reply was lost or a read lagged."""
        if changed := changed_fields(self.compare(resource, found)):
            self.update(resource, found, changed)

    def tagged_either_way(self, operation: str, listing: str, *filters: Json, **params: int) -> list[Json]:
        """Controllers set either of the cluster's two tags. What bears both is listed twice."""
        claims = [owned_filter(self.cluster.name), filter_by(f"tag:{LEGACY_KEY}", self.cluster.name)]
        lists = parallel(lambda claim: self.api.items(operation, listing, Filters=[claim, *filters], **params), claims)
        return [item for items in lists for item in items]
