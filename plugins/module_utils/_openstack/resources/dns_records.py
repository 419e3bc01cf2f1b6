"""The cluster's records in Designate. Only placeholders are made here; its controllers put the real values in."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._common.errors import CloudError
from ..._model import dns
from ..._model.dns_leftovers import made_by_cluster
from ..._plan.resource import Found, Resource, Scope
from ..._spec.cluster import Cluster
from .. import api
from .base import ProjectKind


def _name(record: Json) -> str:
    return f"{dns.plain(record['name'])} {record['type']}"


def placeholder_records(cluster: Cluster, zone: Json) -> Iterator[Resource]:
    for host, kind in dns.placeholders(cluster):
        value = dns.placeholder_values(cluster)[kind]
        record = {"name": f"{host}.", "type": kind, "ttl": dns.PLACEHOLDER_TTL, "records": [value]}
        if dns.is_within(host, zone["name"]):
            yield Resource(DnsRecords.name, _name(record), settings={"zone": zone["id"], "record": record})


class DnsRecords(ProjectKind):
    name = "dns-record"

    def observe(self, scope: Scope) -> Iterator[Found]:
        project = self.project
        specs = [spec for spec in project.specs() if spec.publishes_dns_records]
        had_placeholder = {f"{host} {kind}" for spec in specs for host, kind in dns.placeholders(spec)}
        dummies = [[value] for value in dns.placeholder_values(self.cluster).values()]
        for zone in sorted({zone for spec in specs if (zone := project.lookup.dns_zone(spec))}):
            records = [each for each in self.api.listed(api.RECORDS.of(zone)) if each.get("action") != "DELETE"]
            made = set(map(_name, made_by_cluster(project.specs(), records, "records"))) if project.teardown else ()
            for record in records:
                name = _name(record)
                owned = name in made or (name in had_placeholder and record["records"] in dummies)
                yield Found(name, outputs={"zone": zone, "id": record["id"]}, owned=owned)
                if record["type"] == "CNAME":  # no record can stand beside it
                    aliased = (each for each in scope.wanted(self.name) if each.name.split()[0] == name.split()[0])
                    yield from (Found(each.name, owned=False) for each in aliased)

    def create(self, resource: Resource) -> Json:
        try:
            self.api.create(api.RECORDS.of(resource.settings["zone"]), resource.settings["record"])
        except CloudError as error:
            if not api.is_conflict(error):  # the real record may have arrived meanwhile
                raise
        return {}

    def delete(self, found: Found) -> None:
        self.api.delete(api.RECORDS.of(found.outputs["zone"]), found.outputs["id"])
