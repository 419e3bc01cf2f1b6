"""The servers of a cluster. Nothing replaces one that is deleted, until the spec is applied again."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .._common.concurrency import parallel, pause
from .._common.data import Json, dig
from .._common.retries import unless_missing
from .._model.blueprint import Comparison, Settings, part_of
from .._model.fleet import CloudGroup, Fleet, Instance, LaunchFailure
from .._model.surplus import size_limits
from .._plan.resource import Resource
from .._spec.cluster import Cluster
from . import api, names
from .lookup import OpenStackLookup
from .marks import BOOT_KEY, TAGS, blueprint_of
from .project import Project
from .resources.balancing import in_turn
from .resources.servers import OUTDATED, await_server_gone, change_metadata, is_frozen, is_leaving, marks_of

# Octavia counts connections only for a whole load balancer. kOps allows as long.
_DRAIN_SECONDS = 20


def _address(server: Json, kind: str) -> str | None:
    addresses = (server.get("addresses") or {}).get(server["metadata"].get(names.NETWORK_KEY), ())
    return next((each["addr"] for each in addresses if each.get("OS-EXT-IPS:type") == kind), None)


class OpenStackFleet(Fleet):
    heals = False

    def __init__(self, client: api.Api, lookup: OpenStackLookup, cluster: Cluster) -> None:
        self._api = client
        self._lookup = lookup
        self._cluster = cluster
        # By server ID, Nova's reason for the state ERROR.
        self._faults: dict[str, str] = {}
        self._servers: dict[str, Json] = {}

    def _project(self) -> Project:
        return Project(self._api, self._lookup, self._cluster)

    def groups(self) -> dict[str, CloudGroup]:
        """A group's instances are in order of place."""
        cluster = self._cluster
        servers: dict[str, list[Json]] = defaultdict(list, {group.name: [] for group in cluster.groups})
        listed = list(self._project().servers())
        self._servers = {server["id"]: server for server in listed}
        broken = (server for server in listed if server["status"] == "ERROR")
        self._faults = {server["id"]: dig(server, "fault.message", "it is in the state ERROR") for server in broken}
        for server in listed:
            servers[server["metadata"].get(names.GROUP_KEY, "")].append(server)
        servers.pop("", None)
        return {name: self._group(name, servers[name]) for name in sorted(servers)}

    def _group(self, name: str, servers: list[Json]) -> CloudGroup:
        servers.sort(key=lambda server: names.place_number(self._cluster, name, names.place_of(server)))
        group = self._cluster.groups_by_name.get(name)
        least, most = size_limits(group) if group else (0, 0)
        return CloudGroup(name, least, most, least, tuple(self._instance(name, server) for server in servers))

    def _instance(self, group: str, server: Json) -> Instance:
        return Instance(
            server["id"],
            group,
            f"openstack:///{server['id']}",
            "terminating" if is_leaving(server) else "pending" if server["status"] == "BUILD" else "running",
            tuple(self._flaws(group, server)),
            zone=server.get("OS-EXT-AZ:availability_zone", ""),
            machine_type=dig(server, "flavor.original_name", ""),
            private_ip=_address(server, "fixed"),
            public_ip=_address(server, "floating"),
            name=server["name"],
        )

    def _flaws(self, name: str, server: Json) -> Iterator[str]:
        group, metadata = self._cluster.groups_by_name.get(name), server["metadata"]
        if server["status"] == "ERROR":
            yield "it is in the state ERROR"
        if metadata.get(names.GROUP_GENERATION) == OUTDATED:
            yield "what it was made from has changed"
        elif group and not names.generations(self._cluster, group).items() <= metadata.items():
            yield "it was made from an earlier generation of the spec"

    def _place(self, instance: Instance, wanted: Sequence[Resource]) -> Resource | None:
        return next((each for each in wanted if each.name == names.place_of(self._servers[instance.id])), None)

    def compare(self, instance: Instance, wanted: Sequence[Resource]) -> Comparison | None:
        server, place = self._servers[instance.id], self._place(instance, wanted)
        if place is None or is_frozen(server) or not place.settings["port_fits"]:
            return None
        has, wants = server["metadata"], place.settings["body"]["metadata"] | marks_of(place)
        if not has.get(BOOT_KEY) or has[BOOT_KEY] != wants.get(BOOT_KEY):
            return None
        is_marked = marks_of(place).items() <= has.items()
        return Comparison(blueprint_of(has), blueprint_of(wants), (), not is_marked, place.key)

    def amend(self, instances: Sequence[Instance], changes: Settings, wanted: Sequence[Resource]) -> None:
        def amend_one(instance: Instance) -> None:
            if place := self._place(instance, wanted):
                change_metadata(self._api, instance.id, part_of(changes, TAGS) | marks_of(place))

        parallel(amend_one, instances)

    def launch_failures(self, group: CloudGroup) -> list[LaunchFailure]:
        """Nova never tries a server again."""
        faults = self._faults
        return [LaunchFailure(faults[each.id], "final", each.id) for each in group.instances if each.id in faults]

    def api_host(self) -> str | None:
        if names.has_balancer(self._cluster):
            for balancer in self._project().balancers():
                for address in self._api.listed(api.FLOATING_IPS, port_id=balancer["vip_port_id"]):
                    return str(address["floating_ip_address"])
            return None
        groups = self.groups()
        serving = (
            each for group in self._cluster.groups_in_role("ControlPlane") for each in groups[group.name].instances
        )
        return next((each.public_ip or each.private_ip for each in serving if each.state == "running"), None)

    def leave_load_balancers(self, instance: Instance) -> None:
        if self._weigh(instance, 0):
            pause(_DRAIN_SECONDS)

    def join_load_balancers(self, instance: Instance) -> None:
        self._weigh(instance, 1)

    def _weigh(self, instance: Instance, weight: int) -> bool:
        """In the API's pool and in those of Services. Returns whether a member that has connections was changed."""
        if not self._api.session.endpoint(api.POOLS.service):
            return False
        own_names = (instance.name, names.member_name(self._cluster, instance.group))

        def weigh(pool: Json) -> bool:
            collection, balancer = api.MEMBERS.of(pool["id"]), pool["loadbalancers"][0]["id"]
            members = [
                member
                for member in self._api.listed(collection)
                if member["name"] in own_names and member["address"] == instance.private_ip
                if bool(member["weight"]) != bool(weight)
            ]
            for member in members:
                change = functools.partial(self._api.update, collection, member["id"], {"weight": weight})
                in_turn(self._api, balancer, change)
            path = f"{api.BALANCERS.path}/{balancer}/stats"
            return bool(members and dig(self._api.call("GET", api.BALANCERS.service, path), "stats.active_connections"))

        # A Service, and so its pool, may go at any time.
        pools = [pool for pool in self._api.listed(api.POOLS) if pool["members"]]
        return any(parallel(lambda pool: unless_missing(lambda: weigh(pool)), pools))

    def terminate(self, instance: Instance, replace: bool = True) -> None:
        group = self._cluster.groups_by_name.get(instance.group)
        # Better to keep a server than to find that its successor cannot be made.
        if replace and group and group.has("image"):
            self._lookup.image(group)
        if replace and group and group.has("machineType"):
            self._lookup.flavor(group)
        self._api.delete(api.SERVERS, instance.id)
        await_server_gone(self._api, instance.id)
