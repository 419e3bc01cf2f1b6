"""What load balancers and target groups have in common. Their APIs cannot filter by tag."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..tags import claimants, tags_of, to_list
from .tagged import TaggedKind, batches

# EC2's news takes a moment to reach Elastic Load Balancing, and so does its own.
NOT_YET = frozenset(
    {"SubnetNotFound", "InvalidSubnet", "InvalidSecurityGroup", "LoadBalancerNotFound", "TargetGroupNotFound"}
)
# A certificate that was uploaded a moment ago is unknown too (terraform-provider-aws, elbv2/listener.go).
NOT_YET |= {"CertificateNotFound"}
GONE = frozenset({"LoadBalancerNotFound", "TargetGroupNotFound", "ListenerNotFound"})

_TAGS_PER_CALL = 20
# kOps replaces a balancer and its target groups by a later revision, and prunes the old ones when told to.
_REVISION_KEY = "kops.k8s.io/revision"


class BalancingKind(TaggedKind):
    service = "elbv2"
    # The operation that lists it, the list in the reply, and the keys of an item's ID and name.
    describe: str
    listing: str
    id_key: str
    name_key: str
    # How the names that kOps gives begin.
    prefixes: tuple[str, ...]
    # How the calls about tags name a resource.
    tag_holder = "ResourceArn"

    def owned_items(self) -> list[tuple[str, Json]]:
        """Each with its name in the plan, and with its `Tags` as a map."""
        items = self.own_part(lambda _name: self._with_tags(), lambda i: claimants(i["Tags"]), [self.cluster.name])
        owned = [item for item in items if self.is_ours(item["Tags"])]
        named: dict[str, Json] = {}
        for item in sorted(owned, key=lambda item: int(item["Tags"].get(_REVISION_KEY, 0)), reverse=True):
            name = item["Tags"].get("Name", item[self.name_key])
            item["superseded"] = name in named
            named[item[self.id_key] if name in named else name] = item
        return list(named.items())

    def _with_tags(self) -> list[Json]:
        items = self.api.items(self.describe, self.listing, PageSize=400)
        by_id = {
            i[self.id_key]: i for i in items if self.account.teardown or i[self.name_key].startswith(self.prefixes)
        }
        tagged = itertools.chain(*parallel(self._read_tags, batches(list(by_id), _TAGS_PER_CALL)))
        return [by_id[entry[self.tag_holder]] | {"Tags": tags_of(entry)} for entry in tagged]

    def is_ours(self, tags: Mapping[str, str]) -> bool:
        return self.owns(tags)

    def reason_to_stay(self, item: Json) -> str | None:
        stays = item["superseded"] and not self.account.teardown
        return "kOps replaced it by a later revision; delete it once no client uses it" if stays else None

    def _read_tags(self, ids: Sequence[str]) -> list[Json]:
        """One that was deleted meanwhile fails the whole call."""
        reply = self.api.optional("describe_tags", GONE, **{f"{self.tag_holder}s": list(ids)})
        if reply is not None:
            return list(reply["TagDescriptions"])
        return [entry for one in ids if len(ids) > 1 for entry in self._read_tags([one])]

    def add_tags(self, holder: str, tags: Mapping[str, str]) -> None:
        params: Json = {f"{self.tag_holder}s": [holder], "Tags": to_list(tags)}
        self.api.call("add_tags", **params)

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        self.api.call("remove_tags", ResourceArns=[holder], TagKeys=list(keys))
