"""One run's view of an OpenStack project: each list is read once, and this says what in it is the cluster's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._common.concurrency import Memo
from .._common.data import Json
from .._model.cloud import Teardown
from .._model.surplus import size_limits
from .._spec.cluster import Cluster
from . import names
from .api import BALANCERS, NETWORKS, PORTS, SERVERS, SUBNETS, Api, Collection
from .lookup import OpenStackLookup

T = TypeVar("T")


def once(method: Callable[[Project], T]) -> Callable[[Project], T]:
    """Unlike `cached_property`, one slow answer does not hold up the others."""
    return lambda project: project.answers(method)


class Project:
    """`cluster` is as stored. Most things bear no mark, so `earlier` specs tell which names were the cluster's."""

    def __init__(
        self,
        api: Api,
        lookup: OpenStackLookup,
        cluster: Cluster,
        teardown: Teardown | None = None,
        earlier: Callable[[], Sequence[Cluster]] = tuple,
    ) -> None:
        self.api = api
        self.lookup = lookup
        self.cluster = cluster
        self.teardown = teardown
        self._earlier = earlier
        self.answers: Memo[Callable[[Project], Any], Any] = Memo(lambda method: method(self))
        self.listed: Memo[Collection, list[Json]] = Memo(api.listed)

    @once
    def specs(self) -> list[Cluster]:
        return [self.cluster, *self._earlier()]

    @once
    def api_names(self) -> set[str]:
        return {names.api_name(spec) for spec in self.specs()} | {f"api.{self.cluster.name}"}

    @property
    def controller_name(self) -> str:
        """What the cloud controller calls the cluster. Its default does not tell clusters apart."""
        return str(self.cluster.get("cloudControllerManager.clusterName") or "kubernetes")

    @once
    def networks(self) -> list[Json]:
        """More than one only if somebody has repeated the name."""
        if network_id := self.cluster.get("networkID"):
            return self.lookup.where(NETWORKS, id=network_id)
        return [network for network in self.listed(NETWORKS) if network["name"] == self.cluster.name]

    @once
    def subnets(self) -> list[Json]:
        """All in the cluster's network, whoever they belong to."""
        if network_id := self.cluster.get("networkID"):
            return self.lookup.where(SUBNETS, network_id=network_id)
        return self._in_network(self.listed(SUBNETS))

    @once
    def own_subnets(self) -> dict[str, Json]:
        """By ID."""
        entries = [(spec, entry) for spec in self.specs() for entry in spec.subnets]
        named = {names.subnet_name(spec, entry) for spec, entry in entries}
        name = self.cluster.name

        def is_own(subnet: Json) -> bool:
            marked = subnet["name"].endswith(f".{name}") and subnet.get("tags") == [name]
            return subnet["id"] not in named and (subnet["name"] in named or marked)

        return {subnet["id"]: subnet for subnet in self.subnets() if is_own(subnet)}

    def _in_network(self, items: list[Json]) -> list[Json]:
        ids = {network["id"] for network in self.networks()}
        return [item for item in items if item["network_id"] in ids]

    @once
    def ports(self) -> dict[str, Json]:
        """Those of the cluster's places, by ID. A run that was killed may have left one without its tags."""
        ports, cluster = self._in_network(self.listed(PORTS)), self.cluster
        own_tag = names.port_tag(names.OWNER_KEY, cluster.name)
        groups = {names.dashed(group.name) for spec in self.specs() for group in spec.groups}

        def is_own(port: Json) -> bool:
            if owners := [tag for tag in port.get("tags", ()) if tag.startswith(f"{names.OWNER_KEY}=")]:
                return own_tag in owners and port["name"].startswith("port-")
            stem = port["name"].removeprefix("port-").removesuffix(f"-{names.dashed(cluster.name)}")
            group, _dash, number = stem.rpartition("-")
            return (
                group in groups and number.isdecimal() and port["name"] == f"port-{stem}-{names.dashed(cluster.name)}"
            )

        return {port["id"]: port for port in ports if is_own(port)}

    @once
    def servers(self) -> list[Json]:
        listed = self.listed(SERVERS)
        return [server for server in listed if server.get("metadata", {}).get(names.CLUSTER_KEY) == self.cluster.name]

    @once
    def spare_places(self) -> set[str]:
        """As with kOps, only `minSize` servers are made, but those up to `maxSize` stay while they last."""
        spare = set()
        for server in () if self.teardown else self.servers():
            if (group := self.cluster.groups_by_name.get(server["metadata"].get(names.GROUP_KEY))) is None:
                continue
            least, most = size_limits(group)
            if least < names.place_number(self.cluster, group.name, names.place_of(server)) <= most:
                spare.add(names.place_of(server))
        return spare

    @once
    def balancers(self) -> list[Json]:
        """The API's, and at teardown those of the cluster's Services and Ingresses."""
        expected = self.teardown or any(map(names.has_balancer, self.specs()))
        if not (expected and self.api.session.endpoint(BALANCERS.service)):
            return []
        balancers, subnets = self.listed(BALANCERS), {subnet["id"] for subnet in self.subnets()}
        prefixes = tuple(f"kube_{kind}_{self.controller_name}_" for kind in ("service", "ingress"))

        def is_own(balancer: Json) -> bool:
            subnet, is_unique = balancer["vip_subnet_id"], self.controller_name == self.cluster.name
            if balancer["name"] in self.api_names():
                return subnet in subnets
            of_controller = self.teardown and balancer["name"].startswith(prefixes)
            return bool(of_controller and (is_unique or subnet in self.own_subnets()))

        return list(filter(is_own, balancers))
