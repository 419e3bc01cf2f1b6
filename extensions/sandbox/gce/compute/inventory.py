"""The resources that exist, and who uses whom."""

from __future__ import annotations

import copy
import itertools
import re
from collections import defaultdict

from ...emulation import Failure, Json, timestamp
from ..discovery import invalid
from ..wire import fingerprint, without_empty_lists
from . import catalog
from .kinds import KINDS, Kind, places
from .links import ROOT, collection_of, completed, in_project, last, region_of, scope_of

_LABEL = re.compile(r"[a-z][-_a-z0-9]{0,62}=[-_a-z0-9]{0,63}")
_MOST_LABELS = 64


def not_found(link: str) -> Failure:
    return Failure(404, "notFound", f"The resource '{link.removeprefix(ROOT)}' was not found")


def check_labels(labels: dict[str, str], field: str) -> None:
    for label in map("=".join, labels.items()):
        if not _LABEL.fullmatch(label):
            raise invalid(field, label, "Labels are up to 63 lower-case letters, digits, underscores and dashes.")
    if len(labels) > _MOST_LABELS:
        raise invalid(field, len(labels), f"At most {_MOST_LABELS} labels are allowed.")


def _references(item: Json, kind: Kind) -> set[str]:
    found = (place for path in kind.references for place in places(item, path))
    return {holder[key] for holder, key in found if isinstance(key, int) or key in holder}


class Inventory:
    def __init__(self) -> None:
        self._items: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        self._uses: dict[str, set[str]] = {}
        self._ids = itertools.count(10**18)
        # Resources whose creation or deletion has not finished. They show, but cannot be used.
        self.unready: set[str] = set()

    def new_id(self) -> str:
        return str(next(self._ids))

    def all(self, collection: str) -> list[Json]:
        return list(self._items[collection].values())

    def find(self, link: str) -> Json | None:
        collection = collection_of(link)
        if collection in catalog.COLLECTIONS:
            return catalog.offered(collection, link)
        return self._items[collection].get(link)

    def by_name(self, link: str) -> str:
        """A link may end in a resource's ID."""
        candidates = self.all(collection_of(link)) if last(link).isdecimal() else []
        return next((str(item["selfLink"]) for item in candidates if item["id"] == last(link)), link)

    def get(self, link: str) -> Json:
        if (item := self.find(link)) is None:
            raise not_found(link)
        return item

    def ready(self, link: str) -> Json:
        if link in self.unready:
            raise Failure(400, "resourceNotReady", f"The resource '{link.removeprefix(ROOT)}' is not ready")
        return self.get(link)

    def resolve(self, reference: str, collection: str, holder: str, field: str) -> str:
        link = completed(reference, holder)
        if link is None or collection_of(link) not in collection.split():
            raise invalid(f"resource.{field}", reference, "The URL is malformed.")
        if region_of(link) and region_of(holder) and region_of(link) != region_of(holder):
            raise invalid(f"resource.{field}", reference, "Must be in the same region.")
        if link not in self._uses.get(holder, ()):
            self.ready(link)
        return link

    def draft(self, link: str, given: Json) -> Json:
        """The resource as Google would store it. Nothing is stored yet."""
        kind, item = KINDS[collection_of(link)], without_empty_lists(given)
        for path, default in kind.defaults.items():
            for holder, key in places(item, path):
                holder.setdefault(key, copy.deepcopy(default))
        for path, collection in kind.references.items():
            for holder, key in places(item, path):
                if isinstance(key, int) or key in holder:
                    holder[key] = self.resolve(holder[key], collection, link, path)
        check_labels(item.get("labels", {}), "resource.labels")
        earlier = self.find(link) or {"id": self.new_id(), "creationTimestamp": timestamp()[:-4] + "-00:00"}
        item |= {name: earlier[name] for name in ("id", "creationTimestamp")}
        if (scope := scope_of(link)) != "global":
            item[scope.partition("s/")[0]] = in_project(link, scope)
        return dict(item, kind=f"compute#{kind.name}", name=last(link), selfLink=link)

    def save(self, item: Json) -> Json:
        link = item["selfLink"]
        kind = KINDS[collection_of(link)]
        if not item.get("labels"):
            item.pop("labels", None)
        if kind.has_labels:
            item["labelFingerprint"] = fingerprint(item.get("labels", {}))
        if kind.has_fingerprint:
            item["fingerprint"] = fingerprint(item)
        self._items[collection_of(link)][link] = item
        self._uses[link] = set() if kind.name == "instanceTemplate" else _references(item, kind)
        return item

    def add(self, link: str, given: Json) -> Json:
        return self.save(self.draft(link, given))

    def remove(self, link: str) -> None:
        self._items[collection_of(link)].pop(link, None)
        self._uses.pop(link, None)
        self.unready.discard(link)

    def users(self, link: str) -> list[str]:
        users = [user for user, used in self._uses.items() if link in used]
        if collection_of(link) == "addresses":
            address = self.get(link)["address"]
            users += [rule["selfLink"] for rule in self.all("forwardingRules") if rule["IPAddress"] == address]
        return users

    def taken_addresses(self) -> set[str]:
        """Unique across networks, as the proxy finds a cluster by its address alone."""
        interfaces = [interface for item in self.all("instances") for interface in item["networkInterfaces"]]
        return {
            *(item["address"] for item in self.all("addresses")),
            *(item["IPAddress"] for item in self.all("forwardingRules")),
            *(interface["networkIP"] for interface in interfaces),
            *(config["natIP"] for interface in interfaces for config in interface.get("accessConfigs", ())),
        }
