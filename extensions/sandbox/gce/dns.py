"""Cloud DNS."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

from ..emulation import SETTLING_TIME, Failure, Json, Timeline, timestamp
from ..messages import Response
from .discovery import invalid, required
from .wire import Ask, Handlers

_NAME_SERVER = "ns-cloud-a1.googledomains.com."


@dataclass
class Zone:
    project: str
    settings: Json
    records: dict[str, Json] = field(default_factory=dict)
    changes: dict[str, Json] = field(default_factory=dict)


def _key(record: Json) -> str:
    return f"{record.get('name', '').lower()} {record.get('type')}"


def _content(record: Json) -> tuple[int, list[str]]:
    return record.get("ttl", 0), sorted(record.get("rrdatas", ()))


def _missing(what: str, name: str) -> Failure:
    return Failure(404, "notFound", f"The '{what}' resource named '{name}' does not exist.")


class Dns:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._zones: dict[str, Zone] = {}
        self._ids = itertools.count(10**18)
        self.handlers: Handlers = {
            "dns.managedZones.create": self._create_zone,
            "dns.managedZones.get": lambda ask: self._zone(ask).settings,
            "dns.managedZones.list": self._list_zones,
            "dns.managedZones.delete": self._delete_zone,
            "dns.resourceRecordSets.list": self._list_records,
            "dns.resourceRecordSets.get": self._record,
            "dns.resourceRecordSets.create": lambda ask: self._change(ask, [], [ask.body])["additions"][0],
            "dns.resourceRecordSets.delete": lambda ask: self._change(ask, [self._record(ask)], []) and {},
            "dns.changes.create": lambda ask: self._change(
                ask, ask.body.get("deletions") or [], ask.body.get("additions") or []
            ),
            "dns.changes.get": self._get_change,
        }

    def _own(self, ask: Ask) -> dict[str, Zone]:
        return {key: zone for key, zone in self._zones.items() if zone.project == ask.arguments["project"]}

    def _zone(self, ask: Ask) -> Zone:
        name = ask.arguments["managedZone"]
        for key, zone in self._own(ask).items():
            if name in (key, zone.settings["name"]):
                return zone
        raise _missing("parameters.managedZone", name)

    def _create_zone(self, ask: Ask) -> Json:
        name, domain = ask.body.get("name", ""), ask.body.get("dnsName", "")
        if not re.fullmatch("[a-z]([-a-z0-9]{0,61}[a-z0-9])?", name):
            raise invalid("entity.managedZone.name", name, "Must be lower-case letters, digits and dashes")
        if not domain.endswith("."):
            raise invalid("entity.managedZone.dnsName", domain, "Must end with a dot")
        if any(zone.settings["name"] == name for zone in self._own(ask).values()):
            raise Failure(409, "alreadyExists", f"The resource 'entity.managedZone' named '{name}' already exists")
        made = {"kind": "dns#managedZone", "id": str(next(self._ids)), "nameServers": [_NAME_SERVER]}
        zone = Zone(ask.arguments["project"], {"visibility": "public", **ask.body, **made, "creationTime": timestamp()})
        for kind, data in (
            ("NS", _NAME_SERVER),
            ("SOA", f"{_NAME_SERVER} hostmaster.{domain} 1 21600 3600 259200 300"),
        ):
            record = {"kind": "dns#resourceRecordSet", "name": domain, "type": kind, "ttl": 21600, "rrdatas": [data]}
            zone.records[_key(record)] = record
        self._zones[zone.settings["id"]] = zone
        return zone.settings

    def _list_zones(self, ask: Ask) -> Json:
        zones = {key: zone.settings for key, zone in self._own(ask).items()}
        keys, more = ask.page((key for key in zones if ask.query.get("dnsName") in (None, zones[key]["dnsName"])), 100)
        return {"managedZones": [zones[key] for key in keys], **more}

    def _delete_zone(self, ask: Ask) -> Response:
        zone = self._zone(ask)
        if len(zone.records) > 2:
            raise Failure(400, "containerNotEmpty", f"The resource named '{zone.settings['name']}' is not empty")
        del self._zones[zone.settings["id"]]
        return Response(204)

    def _list_records(self, ask: Ask) -> Json:
        records, wanted = self._zone(ask).records, {n: ask.query[n] for n in ("name", "type") if n in ask.query}
        if wanted and not wanted.get("name", "").endswith("."):
            raise invalid("parameters.name", wanted.get("name", ""), "Must be a full name that ends with a dot")
        keys, more = ask.page((key for key in records if wanted.items() <= records[key].items()), 1000)
        return {"rrsets": [records[key] for key in keys], **more}

    def _record(self, ask: Ask) -> Json:
        if record := self._zone(ask).records.get(_key(ask.arguments)):
            return record
        raise _missing("parameters.name", ask.arguments["name"])

    def _change(self, ask: Ask, deletions: list[Json], additions: list[Json]) -> Json:
        """All of it happens, or none."""
        zone = self._zone(ask)
        if not deletions and not additions:
            raise required("entity.change")
        records = dict(zone.records)
        for record in deletions:
            if _key(record) not in records:
                raise _missing("entity.change.deletions", _key(record))
            if _content(records.pop(_key(record))) != _content(record):
                raise Failure(412, "conditionNotMet", f"Precondition not met for the deletion of '{_key(record)}'")
        for record in additions:
            if not f".{record.get('name', '')}".endswith(f".{zone.settings['dnsName']}"):
                raise invalid("entity.change.additions.name", record.get("name"), "Must be a full name in the zone")
            if not record.get("type") or not record.get("rrdatas"):
                raise required("entity.change.additions.rrdatas")
            if _key(record) in records:
                raise Failure(409, "alreadyExists", f"The resource named '{_key(record)}' already exists")
            records[_key(record)] = record | {"kind": "dns#resourceRecordSet"}
        zone.records = records
        number = str(len(zone.changes) + 1)
        change = {"id": number, "status": "pending", "additions": additions, "deletions": deletions}
        zone.changes[number] = change
        self._timeline.after(SETTLING_TIME + ask.quirks.lag, lambda: change.update(status="done"))
        return change

    def _get_change(self, ask: Ask) -> Json:
        if change := self._zone(ask).changes.get(ask.arguments["changeId"]):
            return change
        raise _missing("parameters.changeId", ask.arguments["changeId"])
