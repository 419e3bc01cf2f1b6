"""What defaults, completion and validation need to know from the cloud. A cloud answers each question once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .cluster import Cluster, Group


@dataclass(frozen=True)
class MachineType:
    architectures: tuple[str, ...]  # amd64, arm64
    gpu: bool = False


@dataclass(frozen=True)
class ExistingSubnet:
    id: str
    zone: str
    cidr: str


@dataclass(frozen=True)
class ExistingNetwork:
    id: str
    cidr: str
    subnets: Sequence[ExistingSubnet] = field(default=())


class Lookup:
    """Knows nothing, which suits a cloud that the spec is only stored for. Each cloud extends it."""

    def machine_type(self, name: str) -> MachineType | None:
        return None

    def default_machine_type(self, cluster: Cluster, group: Group) -> str | None:
        return None

    def network(self, network_id: str) -> ExistingNetwork | None:
        return None

    def network_of_subnet(self, subnet_id: str) -> ExistingNetwork | None:
        return None

    def ranges_in_use(self, cluster: Cluster) -> Sequence[str]:
        """On GCE, the primary and secondary CIDRs of all subnetworks in the cluster's network, if that exists."""
        return ()

    def external_network_id(self, name: str) -> str | None:
        """On OpenStack, of the network that floating addresses come from."""
        return None

    def dns_zone(self, cluster: Cluster) -> str | None:
        """The ID of the zone that fits the cluster's name best."""
        return None

    def bucket_url(self, location: str) -> str | None:
        """The public HTTPS address of a place in an object store, which an issuer of tokens goes by."""
        return None
