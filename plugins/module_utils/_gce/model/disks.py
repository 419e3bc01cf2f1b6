"""One disk for each etcd member. etcd-manager finds and mounts it by its labels."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_empty
from ..._model.etcd_members import members_of
from ..._model.gce_names import CLUSTER_LABEL, dashed, encoded_label, suffixed
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster
from ..place import Place

ETCD_LABEL = "k8s-io-etcd-"


def int64(number: int | None) -> str | None:
    """Google's JSON spells these as text."""
    return str(number) if number else None


def is_etcd_disk(disk: Json) -> bool:
    return any(key.startswith(ETCD_LABEL) for key in disk.get("labels", ()))


def disk_name(cluster: Cluster, etcd: str, member: str) -> str:
    stem = dashed(f"{member}.etcd-{etcd}")
    return suffixed(cluster, f"d{stem}" if stem[0] in "0123456789-" else stem)


def labelled_disk_name(cluster: Cluster, labels: Json) -> str | None:
    """The proper name of the disk with these labels. etcd-manager goes by them, whatever the disk is called."""
    for member in members_of(cluster) if labels.get(CLUSTER_LABEL) == dashed(cluster.name) else ():
        if labels.get(ETCD_LABEL + member.etcd, "").startswith(encoded_label(f"{member.name}/")):
            return disk_name(cluster, member.etcd, member.name)
    return None


def etcd_disks(cluster: Cluster) -> Iterator[Resource]:
    for etcd in cluster.etcd_clusters:
        for member in etcd["etcdMembers"]:
            yield _disk(cluster, etcd["name"], member)


def _disk(cluster: Cluster, etcd: str, member: Json) -> Resource:
    zone = cluster.zones_of(cluster.groups_by_name[member["instanceGroup"]])[0]
    fields = {
        # The link holds the zone, so a member that moves is refused like one whose type changes.
        "type": Place.of(cluster).link("diskTypes", member.get("volumeType") or "pd-ssd", zone),
        "sizeGb": int64(member.get("volumeSize") or 20),
        "provisionedIops": int64(member.get("volumeIops")),
        "provisionedThroughput": int64(member.get("volumeThroughput")),
        "labels": {
            CLUSTER_LABEL: dashed(cluster.name),
            "k8s-io-role-master": "master",
            ETCD_LABEL + etcd: encoded_label(f"{member['name']}/{member['name']}"),
        },
    }
    return Resource("disk", disk_name(cluster, etcd, member["name"]), without_empty(fields), {"zone": zone})
