"""The SSH key that instances are launched with."""

from __future__ import annotations

from collections.abc import Iterable

from ..._common.data import Json
from ..._plan.resource import Found, Resource, Scope
from ..tags import at_creation, tags_of
from .claimed import ClaimedKind
from .tagged import GONE


class KeyPairs(ClaimedKind):
    name = "key-pair"
    kops_names = ("SSHKey",)
    shares_tags = True

    def observe(self, scope: Scope) -> Iterable[Found]:
        for pair in self.api.items("describe_key_pairs", "KeyPairs"):
            tags = tags_of(pair)
            yield Found(pair["KeyName"], {"tags": tags}, {"id": pair["KeyPairId"]}, self.owns(tags))

    def create(self, resource: Resource) -> Json:
        self.api.optional(
            "import_key_pair",
            ["InvalidKeyPair.Duplicate"],
            KeyName=resource.name,
            PublicKeyMaterial=resource.settings["publicKey"].encode(),
            TagSpecifications=at_creation("key-pair", resource.settings["tags"]),
        )
        return {}

    def delete(self, found: Found) -> None:
        self.api.optional("delete_key_pair", GONE, KeyName=found.name)
