"""A keyset: the certificates that are or were trusted under one name, and the one whose key signs."""

from __future__ import annotations

import base64
import datetime
import itertools
from dataclasses import dataclass, field, replace

from .._common import yaml_text
from .._common.data import Json, without_empty
from .._common.errors import KopsError
from .._spec.cluster import API_VERSION
from . import certificates
from .certificates import Keypair


@dataclass(frozen=True)
class Item:
    id: str
    certificate: str = ""
    private_key: str = field(default="", repr=False)
    distrusted_at: str | None = None

    @property
    def age_rank(self) -> tuple[int, str]:
        """Sorts older items first."""
        return int(self.id) if self.id.isdecimal() else -1, self.id


@dataclass(frozen=True)
class Keyset:
    """A change gives a new keyset, and raises KopsError if it would leave one that cannot sign."""

    name: str
    # Oldest first.
    items: tuple[Item, ...] = ()
    primary_id: str = ""

    @classmethod
    def parse(cls, name: str, data: bytes) -> Keyset:
        try:
            spec = yaml_text.load(data)["spec"]
            items = _oldest_first(*map(_parse_item, spec["keys"]))
        except (ValueError, KeyError, TypeError):
            # The parser's own message could quote a private key.
            remedy = "Bring it back with the role recover_store, or from an archive with kops_backup."
            raise KopsError(f"The stored keyset {name} is damaged. {remedy}") from None
        # Old keysets name no primary; then it is the newest item.
        candidates = [item.id for item in items if not item.distrusted_at and item.id.isdecimal()] or [""]
        named = str(spec.get("primaryId"))
        return cls(name, items, named if named in candidates else candidates[-1])

    def render(self) -> bytes:
        spec = {"type": "Keypair", "primaryId": self.primary.id, "keys": list(map(_render_item, self.items))}
        document = {"apiVersion": API_VERSION, "kind": "Keyset", "metadata": {"name": self.name}, "spec": spec}
        return yaml_text.dump(document).encode()

    def item(self, item_id: str) -> Item:
        for item in self.items:
            if item.id == item_id:
                return item
        known = ", ".join(item.id for item in self.items)
        raise KopsError(f"The keyset {self.name} has no keypair {item_id}. It has: {known}.")

    @property
    def primary(self) -> Item:
        if not self.primary_id:
            raise KopsError(f"The keyset {self.name} has no primary keypair. Add one with its private key.")
        return self.item(self.primary_id)

    def check_can_sign(self) -> None:
        if not (self.primary.certificate and self.primary.private_key):
            raise KopsError(
                f"The keypair {self.primary_id} cannot be the primary of {self.name}, as it lacks its certificate or "
                "private key. Promote one that has both."
            )

    @property
    def signer(self) -> Keypair:
        self.check_can_sign()
        return Keypair(self.primary.certificate, self.primary.private_key)

    @property
    def trusted(self) -> list[Item]:
        return [item for item in self.items if item.certificate and not item.distrusted_at]

    @property
    def bundle(self) -> str:
        """Every trusted certificate."""
        return "".join(item.certificate for item in self.trusted)

    @property
    def successors(self) -> list[Item]:
        """Those that wait to be promoted."""
        return [item for item in self.trusted if item.private_key and item.age_rank > self.primary.age_rank]

    @property
    def predecessors(self) -> list[Item]:
        """Those that wait to be distrusted. A certificate without its key is no part of a rotation."""
        return [item for item in self.trusted if item.private_key and item.age_rank < self.primary.age_rank]

    @property
    def last_rotation(self) -> datetime.datetime | None:
        """When a predecessor was last distrusted."""
        older = (item for item in self.items if item.private_key and item.age_rank < self.primary.age_rank)
        return max((parse_time(item.distrusted_at) for item in older if item.distrusted_at), default=None)

    def added(self, certificate: str, private_key: str = "") -> Keyset:
        """The first item becomes the primary."""
        item = Item(self._next_id(certificate, bool(private_key)), certificate, private_key)
        grown = replace(self, items=_oldest_first(*self.items, item))
        return grown if self.primary_id else grown.promoted(item.id)

    def promoted(self, item_id: str) -> Keyset:
        if self.item(item_id).distrusted_at:
            raise KopsError(f"The keypair {item_id} of {self.name} is distrusted. Trust it before promoting it.")
        keyset = replace(self, primary_id=item_id)
        keyset.check_can_sign()
        return keyset

    def with_trust(self, item_id: str, trusted: bool) -> Keyset:
        if not trusted and item_id == self.primary_id:
            raise KopsError(f"The keypair {item_id} is the primary of {self.name}. Promote another one first.")
        old = self.item(item_id)
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        new = replace(old, distrusted_at=None if trusted else old.distrusted_at or now)
        return replace(self, items=tuple(new if item is old else item for item in self.items))

    def _next_id(self, certificate: str, has_key: bool) -> str:
        """The serial, where that keeps the order of age that a rotation relies on."""
        taken = {item.age_rank[0] for item in self.items}
        serial, now = certificates.facts(certificate).serial, certificates.new_serial()
        fits = 0 <= serial <= now and serial not in taken and (not has_key or serial > max(taken, default=0))
        number = serial if fits else max(now, max(taken, default=0) + 1)
        if not has_key and self.primary_id and number >= self.primary.age_rank[0]:
            # It can never sign, so it must not look like the primary's successor.
            number = next(low for low in itertools.count() if low not in taken)
        return str(number)


def parse_time(stamp: str) -> datetime.datetime:
    return datetime.datetime.fromisoformat(stamp.replace("Z", "+00:00"))


def _oldest_first(*items: Item) -> tuple[Item, ...]:
    return tuple(sorted(items, key=lambda item: item.age_rank))


def _parse_item(entry: Json) -> Item:
    item_id = str(entry["id"])
    public, private = (base64.b64decode(entry.get(key) or "").decode() for key in ("publicMaterial", "privateMaterial"))
    return Item(item_id, public, private, entry.get("distrustTimestamp"))


def _render_item(item: Item) -> Json:
    return without_empty(
        {
            "id": item.id,
            "distrustTimestamp": item.distrusted_at,
            "publicMaterial": base64.b64encode(item.certificate.encode()).decode(),
            "privateMaterial": base64.b64encode(item.private_key.encode()).decode(),
        }
    )
