"""OpenStack, as the operations see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._common.concurrency import background
from .._common.errors import refuse
from .._common.log import log
from .._model.cloud import Addresses, Cloud, Teardown
from .._model.context import Context
from .._model.etcd_members import MEMBER_TAG
from .._model.fleet import Fleet
from .._model.inspector import Inspector
from .._model.traces import Traces
from .._plan.observe import Observation
from .._plan.resource import Kind, Resource
from .._sessions.openstack import OpenStackSession
from .._spec.cluster import Cluster
from .api import Api
from .facts import gather
from .fleet import OpenStackFleet
from .lookup import OpenStackLookup
from .model.balancer import balancer_resources
from .model.checks import credential_problems, spec_problems, surprises
from .model.facts import Facts
from .model.firewall import firewall
from .model.network import network_resources
from .model.places import addresses, place_resources, places
from .model.servers import key_pair, server_groups, servers
from .model.volumes import etcd_volumes
from .names import HOME_KEY, setting
from .project import Project
from .resources.balancing import BALANCING_KINDS
from .resources.dns_records import DnsRecords, placeholder_records
from .resources.firewall import Rules, SecurityGroups
from .resources.network import NETWORK_KINDS
from .resources.ports import FloatingIps, Ports
from .resources.servers import KeyPairs, ServerGroups, Servers
from .resources.volumes import Volumes

_KINDS = (
    *NETWORK_KINDS,
    *(SecurityGroups, Rules, Ports, FloatingIps),
    *(KeyPairs, ServerGroups, Servers, Volumes),
    *BALANCING_KINDS,
    DnsRecords,
)


def cloud_resources(cluster: Cluster, facts: Facts, user_data: Mapping[str, Any]) -> list[Resource]:
    # A server needs all of these as it boots.
    ground = [
        *network_resources(cluster, facts),
        *firewall(cluster, facts),
        *etcd_volumes(cluster, facts),
        *(placeholder_records(cluster, facts.dns_zone) if facts.dns_zone else ()),
    ]
    return [
        *ground,
        key_pair(cluster),
        *server_groups(cluster),
        *(resource for place in places(cluster, *cluster.groups) for resource in place_resources(place, facts)),
        *servers(cluster, facts, user_data, tuple(resource.key for resource in ground)),
        *balancer_resources(cluster, facts),
    ]


class OpenStackCloud(Cloud):
    lookup: OpenStackLookup
    traced_kinds = (Servers.name, Volumes.name)
    stamps_generations = True

    def __init__(self, session: OpenStackSession, cluster: Cluster) -> None:
        self.cluster = cluster
        self.api = Api(session)
        self.lookup = OpenStackLookup(self.api)
        if setting(cluster, "insecureSkipVerify"):
            session.skips_verification = True

    def kinds(self, teardown: Teardown | None = None, earlier: Callable[[], Sequence[Cluster]] = tuple) -> list[Kind]:
        project = Project(self.api, self.lookup, self.cluster, teardown, earlier)
        return [kind(project) for kind in _KINDS]

    def prefetch(self) -> None:
        groups = tuple(group for group in self.cluster.groups if group.has("image"))
        background(lambda: gather(replace(self.cluster, groups=groups), self.lookup))

    def inform(self, context: Context) -> Context:
        cluster = context.cluster
        facts = gather(cluster, self.lookup)
        refuse([*credential_problems(context.environ), *spec_problems(cluster, facts)])
        for surprise in surprises(cluster, facts):
            log.warning("%s", surprise)
        if self.api.session.has_own_authority:
            log.warning(
                "The nodes do not get openstack.ca_cert, as with kOps. If no public authority vouches for the cloud, "
                "use an image that trusts its CA, or set spec.cloudConfig.openstack.insecureSkipVerify."
            )
        return replace(context, region=context.environ["OS_REGION_NAME"], facts=facts)

    def addresses(self, context: Context) -> Addresses:
        return addresses(context.cluster)

    def resources(self, context: Context, user_data: Mapping[str, Any]) -> Iterable[Resource]:
        return cloud_resources(context.cluster, context.facts, user_data)

    def traces(self, seen: Observation) -> Traces:
        servers, volumes = seen.found(Servers.name), seen.found(Volumes.name)
        of_etcd = {each.name for each in volumes if any(key.startswith(MEMBER_TAG) for key in each.fields["metadata"])}
        return Traces(bool(servers), of_etcd, {each.fields[HOME_KEY] for each in servers if HOME_KEY in each.fields})

    def whereabouts(self) -> str:
        session = self.api.session
        return f"{session.project_id}/{session.variables().get('OS_REGION_NAME', '')}"

    def caller(self) -> str:
        return self.api.session.caller()

    def fleet(self) -> Fleet:
        return OpenStackFleet(self.api, self.lookup, self.cluster)

    def inspector(self) -> Inspector:
        from .inspector import OpenStackInspector

        return OpenStackInspector(self.api)
