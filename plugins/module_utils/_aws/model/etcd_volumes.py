"""One volume for each etcd member. etcd-manager finds and mounts it by its tags."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_none
from ..._model.aws_instances import DEFAULT_VOLUME_TYPE, performance
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster
from ..tags import cluster_tags

_SIZE = 20


def etcd_volumes(cluster: Cluster) -> Iterator[Resource]:
    for etcd in cluster.etcd_clusters:
        for member in etcd["etcdMembers"]:
            yield _volume(cluster, etcd, member)


def _volume(cluster: Cluster, etcd: Json, member: Json) -> Resource:
    name = f"{member['name']}.etcd-{etcd['name']}.{cluster.name}"
    peers = ",".join(sorted(peer["name"] for peer in etcd["etcdMembers"]))
    volume_type = member.get("volumeType") or DEFAULT_VOLUME_TYPE
    iops, throughput = performance(volume_type, member.get("volumeIops"), member.get("volumeThroughput"))
    fields = {
        "zone": cluster.zones_of(cluster.groups_by_name[member["instanceGroup"]])[0],
        "size": member.get("volumeSize") or _SIZE,
        "type": volume_type,
        "iops": iops,
        "throughput": throughput,
        "encrypted": bool(member.get("encryptedVolume")),
        "kmsKey": member.get("kmsKeyId") or None,
        "tags": {
            **cluster_tags(cluster, name),
            "Name": name,
            f"k8s.io/etcd/{etcd['name']}": f"{member['name']}/{peers}",
            "k8s.io/role/control-plane": "1",
            "k8s.io/role/master": "1",
        },
    }
    return Resource("volume", name, without_none(fields))
