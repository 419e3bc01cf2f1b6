"""Google Cloud, as the operations see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._common.errors import Problem, Refused, refuse
from .._common.log import log
from .._model.cloud import Addresses, Cloud, Teardown
from .._model.context import Context
from .._model.fleet import Fleet
from .._model.inspector import Inspector
from .._model.traces import Traces, traces_of
from .._plan.observe import Observation
from .._plan.resource import Kind, Resource
from .._sessions.google import GoogleSession
from .._spec.cluster import Cluster
from .compute import Compute
from .fleet import GceFleet
from .lookup import GceLookup
from .model.checks import spec_problems, spec_warnings
from .model.disks import etcd_disks, is_etcd_disk
from .model.firewall import firewall_rules
from .model.groups import group_resources
from .model.identities import identities
from .model.load_balancers import addresses, load_balancers
from .model.network import network_resources
from .place import Place
from .project import Project
from .resources.balancing import BALANCING_KINDS
from .resources.disks import Disks
from .resources.dns_records import DnsRecords, placeholder_records
from .resources.iam import IAM_KINDS
from .resources.ingress import INGRESS_KINDS
from .resources.leftovers import LEFTOVER_KINDS
from .resources.managers import Managers
from .resources.network import NETWORK_KINDS
from .resources.templates import Templates


class GceCloud(Cloud):
    lookup: GceLookup
    traced_kinds = (Templates.name, Disks.name)

    def __init__(self, session: GoogleSession, cluster: Cluster) -> None:
        self.cluster = cluster
        self.place = Place.of(cluster)
        self.compute = Compute(session, self.place)
        self.lookup = GceLookup(self.compute)
        session.cluster_project = self.place.project

    def kinds(self, teardown: Teardown | None = None, earlier: Callable[[], Sequence[Cluster]] = tuple) -> list[Kind]:
        if not (self.place.project and self.place.region):
            return []  # nothing can have been made, and `inform` says what is missing
        project = Project(self.compute, self.cluster, teardown, earlier)
        kinds: list[Callable[[Project], Kind]] = [*NETWORK_KINDS, *BALANCING_KINDS, *IAM_KINDS]
        kinds += [Disks, Templates, Managers, *((*LEFTOVER_KINDS, *INGRESS_KINDS) if teardown else ())]
        return [*(kind(project) for kind in kinds), DnsRecords(project, self.lookup)]

    def prefetch(self) -> None:
        if self.place.project:
            self.lookup.prefetch(self.cluster)

    def inform(self, context: Context) -> Context:
        cluster = context.cluster
        refuse(spec_problems(cluster))
        refuse(self.lookup.machine_problems(cluster))
        for warning in spec_warnings(cluster):
            log.warning("%s", warning)
        zone = self.lookup.zone_of(cluster) if cluster.publishes_dns_records else None
        if cluster.publishes_dns_records and not zone:
            message = f"{self.place.project} has no Cloud DNS zone {cluster.get('dnsZone')}; create it first"
            raise Refused([Problem("spec.dnsZone", message)])
        return replace(context, region=self.place.region, account=self.place.project, facts=zone)

    def addresses(self, context: Context) -> Addresses:
        return addresses(context.cluster)

    def resources(self, context: Context, user_data: Mapping[str, Any]) -> Iterable[Resource]:
        cluster = context.cluster
        # An instance needs all of these as it boots.
        ground = [
            *network_resources(cluster),
            *firewall_rules(cluster),
            *identities(cluster),
            *etcd_disks(cluster),
            *(placeholder_records(cluster, context.facts) if context.facts else ()),
        ]
        groups = group_resources(cluster, user_data, tuple(resource.key for resource in ground))
        return [*ground, *groups, *load_balancers(cluster)]

    def traces(self, seen: Observation) -> Traces:
        if Templates.name not in seen.kinds:
            return Traces()
        templates = seen.found(Templates.name)
        disks = (disk.name for disk in seen.found(Disks.name) if disk.owned and is_etcd_disk(disk.fields))
        scripts = (script for template in templates for script in template.fields["bootData"].values())
        return traces_of(bool(templates), disks, scripts)

    def whereabouts(self) -> str:
        return f"{self.place.project}/{self.place.region}"

    def caller(self) -> str | None:
        return self.compute.session.caller()

    def fleet(self) -> Fleet:
        return GceFleet(self.compute, self.cluster)

    def inspector(self) -> Inspector:
        from .inspector import GceInspector

        return GceInspector(self.compute)
