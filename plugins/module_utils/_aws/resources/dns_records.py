"""The cluster's Route53 records. They bear no tags, so whose a record is follows from its name and what it holds."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator

from ..._common.concurrency import parallel
from ..._common.data import Json, dig, without_none
from ..._common.errors import CloudError
from ..._model.dns import claimed_names, is_claim, is_kops_name, is_within, placeholder_values, plain, public_names
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..account import Account, AwsKind

_TYPES = ("A", "AAAA", "CNAME", "TXT")


def _target(name: str) -> str:
    return plain(name).removeprefix("dualstack.")


def _values(record: Json) -> list[str]:
    return [entry["Value"] for entry in record.get("ResourceRecords", ())]


def _leads_to(record: Json) -> str | None:
    if record["Type"] == "CNAME" and _values(record):
        return _target(_values(record)[0])
    return _target(record["AliasTarget"]["DNSName"]) if "AliasTarget" in record else None


def _sort_key(name: str) -> str:
    """Route53 lists by reversed labels, so the names within a domain follow each other."""
    return ".".join(reversed(plain(name).split("."))) + "."


class DnsRecords(AwsKind):
    name, service = "dns-record", "route53"
    kops_names = ("DNSName",)
    uses = ("dns-zone", "load-balancer", "classic-load-balancer")

    def observe(self, scope: Scope) -> Iterator[Found]:
        for zone in scope.found("dns-zone"):
            identity, domain = zone.outputs["id"], zone.fields["domain"]
            records = [record for record in self._records(identity, domain) if record["Type"] in _TYPES]
            claims = _Claims(self.account, scope, records)
            found = {}
            for record in records:
                name, alias = f"{plain(record['Name'])} {record['Type']}", dig(record, "AliasTarget.DNSName")
                outputs = {"zone": identity, "record": record, "dangling": _leads_to(record) in claims.leaving}
                found[name] = Found(name, {"alias": alias and _target(alias)}, outputs, owned=claims.owns(record))
            for wanted in scope.wanted(self.name):
                host = wanted.name.split()[0]
                # A placeholder is only a help. It has no place beside a CNAME or outside the zone.
                if "value" in wanted.settings and (f"{host} CNAME" in found or not is_within(host, domain)):
                    found.setdefault(wanted.name, Found(wanted.name, {}, {"dangling": False}, owned=False))
            yield from found.values()

    def _records(self, zone: str, domain: str) -> list[Json]:
        """A zone may be large, so until teardown only the cluster's part of it is read."""
        cluster = self.account.cluster
        chosen = set().union(*map(public_names, (cluster, *self.account.earlier())))
        roots = {cluster.name}
        for name in chosen:
            roots |= set() if is_within(name, cluster.name) else {name, f"aaaa-{name}"}
        roots = {domain} if self.account.teardown else {root for root in roots if is_within(root, domain)}
        return list(itertools.chain(*parallel(lambda root: list(self._within(zone, root)), sorted(roots))))

    def _within(self, zone: str, root: str) -> Iterator[Json]:
        start: Json = {"StartRecordName": root}
        while True:
            page = self.api.call("list_resource_record_sets", HostedZoneId=zone, **start)
            yield from (record for record in page["ResourceRecordSets"] if is_within(record["Name"], root))
            following = page.get("NextRecordName", "") if page["IsTruncated"] else None
            if not following or (_sort_key(following) > _sort_key(root) and not is_within(following, root)):
                return
            start = without_none(
                {f"Start{key}": page.get(f"Next{key}") for key in ("RecordName", "RecordType", "RecordIdentifier")}
            )

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        """Any record is better than a placeholder, unless it is about to lead nowhere."""
        before, after = found.fields.get("alias"), resource.fields["alias"]
        differs = before != _target(after) if after else found.outputs["dangling"]
        return [Difference(("alias",), before, after)] if differs else []

    def _change(self, zone: str, action: str, record: Json) -> None:
        batch = {"Changes": [{"Action": action, "ResourceRecordSet": record}]}
        # A new zone may be unknown for a minute (terraform-provider-aws, route53/record.go).
        not_yet = ["PriorRequestNotComplete", *([] if action == "DELETE" else ["NoSuchHostedZone"])]
        self.api.call("change_resource_record_sets", not_yet, HostedZoneId=zone, ChangeBatch=batch)

    def _write(self, resource: Resource, action: str) -> None:
        settings, alias = resource.settings, resource.fields["alias"]
        record: Json = dict(zip(("Name", "Type"), resource.name.split(), strict=True))
        if alias:
            record["AliasTarget"] = {
                "DNSName": alias,
                "HostedZoneId": settings["alias_zone"],
                "EvaluateTargetHealth": False,
            }
        else:
            record |= {"TTL": settings["ttl"], "ResourceRecords": [{"Value": settings["value"]}]}
        self._change(settings["zone"], action, record)

    def create(self, resource: Resource) -> Json:
        if resource.fields["alias"]:
            self._write(resource, "UPSERT")
            return {}
        try:
            # A placeholder must not overwrite the real record, should that have arrived meanwhile.
            self._write(resource, "CREATE")
        except CloudError as error:
            if error.code != "InvalidChangeBatch" or "already exists" not in str(error):
                raise
        return {}

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        self._write(resource, "UPSERT")

    def delete(self, found: Found) -> None:
        zone, record = found.outputs["zone"], found.outputs["record"]
        try:
            self._change(zone, "DELETE", record)
        except CloudError as error:
            if error.code != "InvalidChangeBatch":
                raise
            # Route53 deletes only an exact match, and the record may have changed or gone since it was read.
            for current in self._within(zone, plain(record["Name"])):
                if (current["Name"], current["Type"]) == (record["Name"], record["Type"]):
                    self._change(zone, "DELETE", current)


class _Claims:
    def __init__(self, account: Account, scope: Scope, records: list[Json]) -> None:
        cluster = self.cluster = account.cluster
        self.teardown = account.teardown
        self.placeholders = placeholder_values(cluster)
        self.chosen = set().union(*map(public_names, (cluster, *account.earlier())))
        self.balancers: set[str] = set()
        self.leaving: set[str] = set()
        for kind in ("load-balancer", "classic-load-balancer"):
            wanted = {resource.name for resource in scope.wanted(kind)}
            for balancer in scope.found(kind):
                self.balancers.add(_target(balancer.outputs["dns_name"]))
                if balancer.name not in wanted and not balancer.keep:
                    self.leaving.add(_target(balancer.outputs["dns_name"]))
        self.claimed = claimed_names(record["Name"] for record in records if self._is_claim(record))

    def _is_claim(self, record: Json) -> bool:
        return record["Type"] == "TXT" and is_claim(self.cluster, _values(record))

    def owns(self, record: Json) -> bool:
        name, target = plain(record["Name"]), _leads_to(record)
        if "SetIdentifier" in record:
            return False  # one of several weighted or failover records, which neither kOps nor dns-controller makes
        if record["Type"] == "TXT":
            return self._is_claim(record) and bool(self.teardown or _values(record) == [self.placeholders["TXT"]])
        by_kops = is_kops_name(self.cluster, name)
        if not self.teardown:
            made_here = (
                target in self.balancers if target else _values(record) == [self.placeholders.get(record["Type"])]
            )
            return made_here and record["Type"] != "CNAME" and (by_kops or name in self.chosen)
        if target in self.balancers and (name in self.chosen or is_within(name, self.cluster.name)):
            return True
        return name in self.claimed or (record["Type"] != "CNAME" and (by_kops or (name in self.chosen and not target)))
