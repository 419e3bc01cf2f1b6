"""The tags by which kOps tells a cluster's resources from other people's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._common.data import Json
from .._spec.cluster import Cluster

Tags = dict[str, str]

LEGACY_KEY = "KubernetesCluster"
GROUP_TAG = "kops.k8s.io/instancegroup"


def owner_key(cluster_name: str) -> str:
    return f"kubernetes.io/cluster/{cluster_name}"


def cluster_tags(cluster: Cluster, name: str = "") -> Tags:
    """For what the cluster owns. As in kOps, `cloudLabels` win over the rest."""
    named = {"Name": name} if name else {}
    return {**named, LEGACY_KEY: cluster.name, owner_key(cluster.name): "owned", **cluster.get("cloudLabels", {})}


def shared_tags(cluster: Cluster) -> Tags:
    """For what the cluster only uses."""
    return {owner_key(cluster.name): "shared"}


def is_owned(tags: Mapping[str, str], cluster_name: str) -> bool:
    """Some controllers set only the legacy tag. It counts unless the other one says that the resource is shared."""
    claim = tags.get(owner_key(cluster_name))
    return claim == "owned" if claim is not None else tags.get(LEGACY_KEY) == cluster_name


def claimants(tags: Mapping[str, str]) -> set[str]:
    """The clusters that `is_owned` can be true of."""
    named = {key.removeprefix(owner_key("")) for key in tags if key.startswith(owner_key(""))}
    return named | {tags[LEGACY_KEY]} if LEGACY_KEY in tags else named


def is_shared(tags: Mapping[str, str], cluster_name: str) -> bool:
    return tags.get(owner_key(cluster_name)) == "shared"


def filter_by(name: str, *values: str) -> Json:
    return {"Name": name, "Values": list(values)}


def owned_filter(cluster_name: str) -> Json:
    return filter_by(f"tag:{owner_key(cluster_name)}", "owned")


def tagged_filter(cluster_name: str) -> Json:
    """Owned or shared."""
    return filter_by("tag-key", owner_key(cluster_name))


def to_map(tags: Iterable[Mapping[str, str]] | None) -> Tags:
    """Without the tags that AWS sets itself, which nobody can change."""
    return {tag["Key"]: tag.get("Value", "") for tag in tags or () if not tag["Key"].startswith("aws:")}


def tags_of(item: Json) -> Tags:
    return to_map(item.get("Tags"))


def to_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def at_creation(resource_type: str, tags: Mapping[str, str]) -> list[Json] | None:
    """EC2's `TagSpecifications`, so that a resource never exists without the tags that it is found by."""
    return [{"ResourceType": resource_type, "Tags": to_list(tags)}] if tags else None


def tag_changes(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[Tags, list[str]]:
    """The tags to set, and the keys to remove."""
    added = {key: value for key, value in after.items() if before.get(key) != value}
    return added, sorted(before.keys() - after.keys())
