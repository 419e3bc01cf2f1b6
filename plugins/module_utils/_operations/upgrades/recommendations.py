"""What a channel recommends for a cluster, by the rules of kOps's cmd/kops/upgrade_cluster.go."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from ..._common.data import Json
from ..._release.known import NEWEST
from ..._spec.channel import Channel, newest
from ..._spec.cluster import Cluster, Group, version_tuple
from ..._spec.lookup import Lookup
from ..._spec.machines import architecture

# An image's name ends in the date of its build.
_BUILD_DATE = re.compile(r"(.*\D)(\d{8})[\w.]*")


def latest_patch(channel: Channel, current: str) -> str:
    """It is never older than `current`."""
    return newest(current, _of_minor(channel.recommended_kubernetes(current), version_tuple(current)[1]))


def next_version(channel: Channel, current: str) -> str | None:
    """Of the next minor version, if both the channel and the newest known release of kOps have that."""
    minor = version_tuple(current)[1] + 1
    if minor > NEWEST.kubernetes_minors[-1]:
        return None
    return _of_minor(channel.recommended_kubernetes(f"1.{minor}.0"), minor)


def _of_minor(version: str | None, minor: int) -> str | None:
    """A channel's first range is open-ended, so it also answers for versions that it does not know yet."""
    return version if version and version_tuple(version)[1] == minor else None


def newer_kops(channel: Channel, current: str) -> str | None:
    """A channel lags behind the releases, so the newest one that the collection knows counts too."""
    best = newest(current, channel.recommended_kops(current), NEWEST.version)
    return None if best == current else best


def newer_images(channel: Channel, cluster: Cluster, chosen_by_channel: set[str], lookup: Callable[[], Lookup]) -> Json:
    """By group, for the cluster's version. `chosen_by_channel` names the groups whose own spec has no image."""
    newer, lookup = {}, functools.cache(lookup)
    for group in cluster.groups:
        current = group.get("image")
        if group.name in chosen_by_channel or current.startswith(NEWEST.channel_images):
            offered = channel.image(cluster.cloud, cluster.spec["kubernetesVersion"], _processor(group, lookup))
            if offered and offered != current and not _is_later_build(current or "", offered):
                newer[group.name] = {"current": current, "recommended": offered}
    return newer


def _processor(group: Group, lookup: Callable[[], Lookup]) -> str:
    """The image's name saves a question to the cloud, and also serves a group that names no machine type."""
    named = re.search("amd64|arm64", group.get("image", ""))
    return named[0] if named else architecture(group.get("machineType"), lookup())


def _is_later_build(image: str, other: str) -> bool:
    """kOps would go back to the channel's build."""
    ours, theirs = _BUILD_DATE.fullmatch(image), _BUILD_DATE.fullmatch(other)
    return bool(ours and theirs and ours[1] == theirs[1] and ours[2] > theirs[2])
