"""Google Cloud's answers to what defaults, completion and validation ask."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._common.concurrency import Memo
from .._common.data import Json
from .._common.errors import CloudError, Problem, Refused
from .._model.dns import is_within, plain
from .._spec.cluster import Cluster
from .._spec.lookup import Lookup
from .compute import Compute


class GceLookup(Lookup):
    def __init__(self, compute: Compute) -> None:
        self._compute = compute
        self.zones_address = f"https://dns.googleapis.com/dns/v1/projects/{compute.place.project}/managedZones"
        self._zones: Memo[None, list[Json]] = Memo(
            lambda _key: compute.session.items(self.zones_address, "managedZones")
        )
        self._is_missing = Memo(self._probe)

    def prefetch(self, cluster: Cluster) -> None:
        if cluster.publishes_dns_records:
            self._zones.start(None)
        for link, _problem in self._machine_parts(cluster):
            self._is_missing.start(link)

    def ranges_in_use(self, cluster: Cluster) -> Sequence[str]:
        network = self._compute.place.network
        if not self._compute.get(network):
            return ()
        subnets = self._compute.aggregated("subnetworks", lambda _region: True)
        return [
            block["ipCidrRange"]
            for subnet in subnets
            for block in (subnet, *subnet.get("secondaryIpRanges", ()))
            if subnet["network"] == network and "ipCidrRange" in block
        ]

    def dns_zones(self, cluster: Cluster) -> list[Json]:
        """Those that fit equally well. The spec may name one by its ID or by its domain."""
        zones = self._zones(None)
        if given := cluster.get("dnsZone"):
            fitting = [zone for zone in zones if plain(given) in (str(zone["id"]), plain(zone["dnsName"]))]
        else:
            fitting = [zone for zone in zones if is_within(cluster.name, zone["dnsName"])]

        def rank(zone: Json) -> tuple[int, bool]:
            return len(zone["dnsName"]), zone.get("visibility", "public") == cluster.dns.lower()

        best = max(map(rank, fitting), default=None)
        return [zone for zone in fitting if rank(zone) == best]

    def zone_of(self, cluster: Cluster) -> Json | None:
        zones = self.dns_zones(cluster)
        if len(zones) > 1:
            choices = ", ".join(f"{zone['id']} ({zone['name']})" for zone in zones)
            raise Refused([Problem("spec.dnsZone", f"several Cloud DNS zones fit; give the ID of one: {choices}")])
        return zones[0] if zones else None

    def dns_zone(self, cluster: Cluster) -> str | None:
        zone = self.zone_of(cluster)
        return str(zone["id"]) if zone else None

    def machine_problems(self, cluster: Cluster) -> list[Problem]:
        """A manager accepts a machine type that its zone lacks, and then never makes an instance."""
        self.prefetch(cluster)
        return [problem for link, problem in self._machine_parts(cluster) if self._is_missing(link)]

    def _machine_parts(self, cluster: Cluster) -> Iterator[tuple[str, Problem]]:
        place = self._compute.place
        for group in cluster.groups:
            path = f"InstanceGroup {group.name}: spec"
            if image := group.get("image"):
                yield place.image(image), Problem(f"{path}.image", f"{image} was not found; give it as project/name")
            if machine := group.get("machineType"):
                for zone in group.get("zones", ()):
                    message = f"{machine} is not offered in {zone}; check the machine type and the zone"
                    yield place.link("machineTypes", machine, zone), Problem(f"{path}.machineType", message)

    def _probe(self, link: str) -> bool:
        try:
            return self._compute.get(link) is None
        except CloudError as error:
            # An unknown zone is a 400. One may be allowed to use an image without being allowed to read it.
            if error.status not in (400, 403):
                raise
            return error.status == 400
