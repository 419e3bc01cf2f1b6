"""One volume for each etcd member. etcd-manager finds and mounts it by its tags."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_none
from ..._common.errors import Problem, refuse
from ..._model.aws_instances import DEFAULT_VOLUME_TYPE, performance
from ..._plan.resource import Resource
from ..._spec.cluster import Cluster
from ..tags import cluster_tags

_SIZE = 20
_MOST_IOPS_PER_GB = {"gp3": 500, "io1": 50, "io2": 500}


def etcd_volumes(cluster: Cluster) -> Iterator[Resource]:
    problems: list[Problem] = []
    for index, etcd in enumerate(cluster.etcd_clusters):
        for number, member in enumerate(etcd["etcdMembers"]):
            zones = cluster.zones_of(cluster.groups_by_name[member["instanceGroup"]])
            volume = _volume(cluster, etcd, member, zones[0])
            path = f"spec.etcdClusters[{index}].etcdMembers[{number}]"
            problems += [Problem(f"{path}.{field}", message) for field, message in _faults(volume.fields, zones)]
            yield volume
    refuse(problems)


def _faults(volume: Json, zones: list[str]) -> Iterator[tuple[str, str]]:
    iops, per_gb = volume.get("iops", 0), _MOST_IOPS_PER_GB.get(volume["type"], 0)
    if len(zones) > 1:
        yield "instanceGroup", f"the group spans {', '.join(zones)}, but a volume lies in one zone; give it one"
    if iops > per_gb * volume["size"] and (volume["type"], iops) != ("gp3", 3000):
        yield "volumeIops", f"{volume['type']} allows {per_gb} IOPS for each GB; lower it, or raise volumeSize"
    if volume.get("throughput", 0) > iops / 4:
        yield "volumeThroughput", "gp3 needs 4 IOPS for each MiB/s; lower it, or raise volumeIops"
    if "kmsKey" in volume and not volume["encrypted"]:
        yield "kmsKeyId", "only an encrypted volume has a key; set encryptedVolume to true"


def _volume(cluster: Cluster, etcd: Json, member: Json, zone: str) -> Resource:
    name = f"{member['name']}.etcd-{etcd['name']}.{cluster.name}"
    peers = ",".join(sorted(peer["name"] for peer in etcd["etcdMembers"]))
    volume_type = member.get("volumeType") or DEFAULT_VOLUME_TYPE
    iops, throughput = performance(volume_type, member.get("volumeIops"), member.get("volumeThroughput"))
    fields = {
        "zone": zone,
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
