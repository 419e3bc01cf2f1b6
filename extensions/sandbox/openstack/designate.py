"""DNS zones and record sets."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import ClassVar

from ..emulation import Failure, Json
from ..messages import Response
from .table import Table, conflict
from .wire import Ask


class _Published(Table):
    """A change is pending until the name servers have it."""

    service, is_wrapped, page_size = "designate", False, 20
    outputs: ClassVar[Json] = {"status": "ACTIVE", "action": "NONE"}
    statuses: ClassVar[Json] = {"create": 202, "update": 202}

    def next_page(self, url: str | None) -> Json:
        return {"links": {"next": url} if url else {}}

    def matches(self, item: Json, name: str, values: list[str]) -> bool:
        return fnmatchcase(item["name"], values[0]) if name == "name" else super().matches(item, name, values)

    def _publish(self, item: Json, action: str, ask: Ask) -> None:
        def finish() -> None:
            if item["action"] == "DELETE":
                self.remove(item)
            item.update(self.outputs)

        item.update(status="PENDING", action=action)
        self.world.timeline.after(ask.delay, finish)

    def create(self, given: Json, ask: Ask) -> Json:
        if not given["name"].endswith("."):
            raise Failure(400, "invalid_object", f"'{given['name']}' is not a domain name that ends with a dot")
        self._publish(item := self.add(**given), "CREATE", ask)
        return item

    def update(self, item: Json, given: Json, ask: Ask) -> None:
        self.change(item, **given)
        self._publish(item, "UPDATE", ask)

    def on_delete(self, ask: Ask) -> Response:
        self._publish(item := self.get(ask.arguments["id"]), "DELETE", ask)
        return self.reply(item, ask, 202)


class Zones(_Published):
    path, singular, plural = "zones", "zone", "zones"
    fields: ClassVar[Json] = {"name": "", "email": "", "description": None, "ttl": 3600, "type": "PRIMARY"}
    required = ("name", "email")
    verbs = ("list", "get", "create", "delete")

    def settle(self, item: Json, before: Json | None) -> None:
        if self.others(item, "name"):
            raise conflict("duplicate_zone", "Duplicate Zone")

    def added(self, item: Json) -> None:
        server = f"ns.{item['name']}"
        for kind, data in (("NS", server), ("SOA", f"{server} hostmaster.{item['name']} 1 3600 600 86400 3600")):
            self.world["recordsets"].add(zone_id=item["id"], name=item["name"], type=kind, records=[data])

    def remove(self, item: Json) -> None:
        for record in self.world["recordsets"].where(zone_id=item["id"]):
            self.world["recordsets"].remove(record)
        super().remove(item)


class RecordSets(_Published):
    path, singular, plural = "zones/{zone_id}/recordsets", "recordset", "recordsets"
    fields: ClassVar[Json] = {"name": "", "type": "", "records": [], "description": None, "ttl": None}
    required, fixed = ("name", "type", "records"), ("name", "type")
    references: ClassVar[Json] = {"zone_id": "zones"}

    def settle(self, item: Json, before: Json | None) -> None:
        item["zone_name"] = self.world["zones"].get(item["zone_id"])["name"]
        if not f".{item['name']}".endswith(f".{item['zone_name']}"):
            raise Failure(400, "invalid_recordset_location", "RecordSet is not contained within it's parent zone")
        if self.others(item, "zone_id", "name", "type"):
            raise conflict("duplicate_recordset", "Duplicate RecordSet")
