"""etcd's members, and how kOps names and marks their volumes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from .._spec.cluster import Cluster

# With the etcd cluster's name, the key of a volume's member tag. Its value is the member, a slash and all members.
MEMBER_TAG = "k8s.io/etcd/"


class Member(NamedTuple):
    etcd: str
    name: str
    group: str

    def volume_name(self, cluster: Cluster) -> str:
        return f"{self.name}.etcd-{self.etcd}.{cluster.name}"

    def has_volume_named(self, name: str) -> bool:
        """Some clouds spell the name with dashes, shorten its end or put a prefix before it."""
        stem = re.escape(f"{self.name}.etcd-{self.etcd}.").replace(r"\.", "[.-]")
        prefix = "d?" if self.name[:1].isdigit() else ""
        return bool(re.match(f"(kops-)?{prefix}{stem}", name))


def members_of(cluster: Cluster) -> list[Member]:
    return [
        Member(etcd.get("name", ""), member.get("name", ""), member.get("instanceGroup", ""))
        for etcd in cluster.etcd_clusters
        for member in etcd.get("etcdMembers", ())
    ]


def tagged_volume_name(cluster: Cluster, tags: Mapping[str, str]) -> str | None:
    """The proper name of the volume with these tags. etcd-manager goes by the member tag, whatever it is called."""
    tagged = (each for each in members_of(cluster) if tags.get(MEMBER_TAG + each.etcd, "").split("/")[0] == each.name)
    return next((member.volume_name(cluster) for member in tagged), None)
