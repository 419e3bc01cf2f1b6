"""Where a cluster lives in Google Cloud, and the links to things there."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote

from .._common.names import truncated
from .._model.gce_names import LONGEST_NAME, dashed
from .._spec.cluster import Cluster

# Google spells links with this host, although it prefers to be called at another.
LINK_ROOT = "https://www.googleapis.com/compute/v1/"
API_ROOT = "https://compute.googleapis.com/compute/v1/"

_GLOBAL = ("firewalls", "httpHealthChecks", "images", "instanceTemplates", "networks", "routes")
# With a Shared VPC, these are in the host project.
_OF_NETWORK = ("firewalls", "networks", "routers", "routes", "subnetworks")


def last(link: str) -> str:
    return link.rpartition("/")[2]


def _escaped(segment: str) -> str:
    return quote(segment, safe=":")


@dataclass(frozen=True)
class Place:
    project: str
    region: str
    network_project: str
    network_name: str

    @classmethod
    def of(cls, cluster: Cluster) -> Place:
        project = cluster.get("project", "")
        regions = [subnet["region"] for subnet in cluster.subnets if subnet.get("region")]
        host, _slash, network = cluster.get("networkID", "").rpartition("/")
        network = network or truncated(dashed(cluster.name), LONGEST_NAME)
        return cls(project, regions[-1] if regions else "", host or project, network)

    def collection(self, collection: str, scope: str | None = None) -> str:
        """`scope` is global, aggregated or zones/NAME. Without it, the collection is where kOps uses it."""
        project = self.network_project if collection in _OF_NETWORK else self.project
        scope = scope or ("global" if collection in _GLOBAL else f"regions/{_escaped(self.region)}")
        return f"{LINK_ROOT}projects/{_escaped(project)}/{scope}/{collection}"

    def link(self, collection: str, name: str, zone: str | None = None) -> str:
        return f"{self.collection(collection, zone and f'zones/{_escaped(zone)}')}/{_escaped(name)}"

    @property
    def network(self) -> str:
        return self.link("networks", self.network_name)

    def image(self, image: str) -> str:
        project, _slash, name = image.rpartition("/")
        return f"{LINK_ROOT}projects/{_escaped(project or self.project)}/global/images/{_escaped(name)}"

    def covers(self, zone_or_region: str) -> bool:
        return self.region in (zone_or_region, zone_or_region.rpartition("-")[0])
