"""What kOps calls a cluster's things on Google Cloud, where a name has no dots and at most 63 characters."""

from __future__ import annotations

import re

from .._common.errors import Problem, Refused
from .._common.names import truncated
from .._spec.cluster import Cluster, Group

CLUSTER_LABEL = "k8s-io-cluster-name"
LONGEST_NAME = 63
_LONGEST_TEMPLATE_PREFIX = 32
_LEAST_OF_CLUSTER = 10


def dashed(name: str) -> str:
    return name.replace(".", "-")


def suffixed(cluster: Cluster, stem: str, limit: int = LONGEST_NAME) -> str:
    """The stem stays whole, and the cluster's name gives way."""
    room = limit - len(stem) - 1
    if room < _LEAST_OF_CLUSTER:
        remedy = "shorten the name of the subnet or etcd member that it comes from"
        raise Refused([Problem(stem, f"is too long for the start of a name on Google Cloud; {remedy}")])
    return f"{stem}-{truncated(dashed(cluster.name), room)}"


def role_tag(cluster: Cluster, role: str) -> str:
    """The network tag of a role's instances. `role` is spelt as in labels."""
    suffix = f"-k8s-io-role-{role}"
    return truncated(dashed(cluster.name), LONGEST_NAME - len(suffix)) + suffix


def template_prefix(cluster: Cluster, group_name: str) -> str:
    return truncated(dashed(f"{group_name}-{cluster.name}"), _LONGEST_TEMPLATE_PREFIX)


def group_manager_name(cluster: Cluster, group: Group, zone: str) -> str:
    return truncated(dashed(f"{zone.rpartition('-')[2]}.{group.name}-{cluster.name}"), LONGEST_NAME)


def zone_shares(count: int, zones: int) -> list[int]:
    """How a group's instances are dealt out to its zones. The first ones take the remainder."""
    return [len(range(index, count, zones)) for index in range(zones)]


def is_valid_label(key: str, value: str) -> bool:
    fits = all(re.fullmatch(r"[\w-]{0,63}", part) and part == part.lower() for part in (key, value))
    return fits and key[:1].isalpha()


def encoded_label(text: str) -> str:
    """As in a URL, with a dash for the percent sign."""
    return re.sub(rb"[^a-z0-9]", lambda match: b"-%02x" % match[0][0], text.encode()).decode()
