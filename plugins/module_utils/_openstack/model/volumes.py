"""One volume for each etcd member. etcd-manager finds and mounts it by its metadata."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_empty
from ..._model.etcd_members import MEMBER_TAG
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster
from ..names import OWNER_KEY, setting
from .facts import Facts


def volume_zone(cluster: Cluster, member: Json, facts: Facts) -> str:
    """Many clouds have several zones for servers, and one for all volumes."""
    if len(facts.volume_zones) == 1:
        return facts.volume_zones[0]
    zones = cluster.zones_of(cluster.groups_by_name[member["instanceGroup"]])
    return str(setting(cluster, "blockStorage.override-volume-az") or next(iter(zones), ""))


def etcd_volumes(cluster: Cluster, facts: Facts) -> Iterator[Resource]:
    for etcd in cluster.etcd_clusters:
        everyone = ",".join(sorted(member["name"] for member in etcd["etcdMembers"]))
        for member in etcd["etcdMembers"]:
            metadata = {
                **cluster.get("cloudLabels", {}),
                MEMBER_TAG + etcd["name"]: f"{member['name']}/{everyone}",
                "k8s.io/role/control-plane": "1",
                "k8s.io/role/master": "1",
                OWNER_KEY: cluster.name,
            }
            fields = {"size": member.get("volumeSize") or 20, "volume_type": member.get("volumeType")}
            yield Resource(
                "volume",
                f"{member['name']}.etcd-{etcd['name']}.{cluster.name}",
                without_empty(fields | {"metadata": metadata}),
                {"availability_zone": volume_zone(cluster, member, facts)},
            )
