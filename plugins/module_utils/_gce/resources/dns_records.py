"""The cluster's records in Cloud DNS. Only placeholders are made here; its controllers put the real values in."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import CloudError
from ..._common.retries import persevere, unless_missing
from ..._model import dns
from ..._model.dns_leftovers import made_by_cluster
from ..._plan.resource import Found, Resource, Scope
from ..._spec.cluster import Cluster
from ..lookup import GceLookup
from ..project import Project
from .base import GceKind


def _name(zone: str, record: Json) -> str:
    return f"{dns.plain(record['name'])} {record['type']} in {zone}"


def placeholder_records(cluster: Cluster, zone: Json) -> Iterator[Resource]:
    values = dns.placeholder_values(cluster)
    for host, record_type in dns.placeholders(cluster):
        if dns.is_within(host, zone["dnsName"]):
            record = {
                "name": f"{host}.",
                "type": record_type,
                "ttl": dns.PLACEHOLDER_TTL,
                "rrdatas": [values[record_type]],
            }
            yield Resource(
                DnsRecords.name, _name(zone["name"], record), settings={"zone": zone["name"], "record": record}
            )


class DnsRecords(GceKind):
    name = "dns-record"

    def __init__(self, project: Project, lookup: GceLookup) -> None:
        super().__init__(project)
        self._lookup = lookup

    def _records(self, zone: str, host: str | None = None) -> list[Json]:
        records = self.project.session.items(f"{self._lookup.zones_address}/{zone}/rrsets", "rrsets", name=host)
        return [record for record in records if host in (None, record["name"])]

    def observe(self, scope: Scope) -> Iterator[Found]:
        specs = [spec for spec in self.project.specs if spec.publishes_dns_records]
        zones = [(spec, zone) for spec in specs for zone in self._lookup.dns_zones(spec)]
        if self.project.teardown:
            for name in sorted({zone["name"] for _spec, zone in zones}):
                yield from self._everything(name)
            return
        # A zone may be large, so only the names that have or had a placeholder are read.
        wanted = scope.wanted(self.name)
        known = [*wanted, *(resource for spec, zone in zones for resource in placeholder_records(spec, zone))]
        hosts = sorted({(resource.settings["zone"], resource.settings["record"]["name"]) for resource in known})
        dummies = [[value] for value in dns.placeholder_values(self.cluster).values()]
        found, aliases = {}, set()
        for (zone, host), records in zip(hosts, parallel(lambda pair: self._records(*pair), hosts), strict=True):
            for record in records:
                name, owned = _name(zone, record), record.get("rrdatas") in dummies
                found[name] = Found(name, outputs={"zone": zone, "record": record}, owned=owned)
                if record["type"] == "CNAME":
                    aliases.add(host)
        yield from found.values()
        # No record can stand beside a CNAME.
        yield from (Found(each.name, owned=False) for each in wanted if each.settings["record"]["name"] in aliases)

    def _everything(self, zone: str) -> Iterator[Found]:
        for record in made_by_cluster(self.project.specs, self._records(zone), "rrdatas"):
            if "routingPolicy" not in record:  # no controller makes weighted or failover records
                yield Found(_name(zone, record), outputs={"zone": zone, "record": record})

    def _change(self, zone: str, change: Json) -> None:
        self.project.session.call("POST", f"{self._lookup.zones_address}/{zone}/changes", change)

    def create(self, resource: Resource) -> Json:
        try:
            self._change(resource.settings["zone"], {"additions": [resource.settings["record"]]})
        except CloudError as error:
            if error.status != 409:  # the real record may have arrived meanwhile
                raise
        return {}

    def delete(self, found: Found) -> None:
        zone, seen = found.outputs["zone"], found.outputs["record"]

        def attempt() -> None:
            """Google deletes only an exact match, and a controller may have changed the record since it was read."""
            current = [record for record in self._records(zone, seen["name"]) if record["type"] == seen["type"]]
            if current and (self.project.teardown or current == [seen]):
                unless_missing(lambda: self._change(zone, {"deletions": current}))

        persevere(attempt, lambda error: error.status == 412)
