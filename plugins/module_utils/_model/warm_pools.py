"""A group's pool of stopped instances, from its own settings and the cluster's."""

from __future__ import annotations

from dataclasses import dataclass

from .._spec.cluster import Cluster, Group

_HOOK_TIMEOUT = 600
# On the others, kOps stores a group's warmPool and never reads it.
_CLOUDS_WITH_POOLS = ("aws",)


@dataclass(frozen=True)
class WarmPool:
    min_size: int
    max_size: int | None
    # Set if a lifecycle hook holds each new instance until it has prepared itself.
    hook_timeout: int | None


def mentions_warm_pool(cluster: Cluster, group: Group) -> bool:
    """True even of a pool that is switched off, or that the group's role cannot have."""
    return cluster.cloud in _CLOUDS_WITH_POOLS and (cluster.has("warmPool") or group.has("warmPool"))


def warm_pool(cluster: Cluster, group: Group) -> WarmPool | None:
    if not mentions_warm_pool(cluster, group):
        return None
    own = group.get("warmPool")
    inherited = cluster.get("warmPool") if group.role in ("Node", "APIServer") else None
    if own is None and inherited is None:
        return None
    own, inherited = own or {}, inherited or {}
    max_size = own.get("maxSize", inherited.get("maxSize"))
    if max_size == 0:
        return None
    hooked = own.get("enableLifecycleHook") or inherited.get("enableLifecycleHook")
    timeout = own.get("lifecycleHookTimeout", cluster.get("warmPool.lifecycleHookTimeout", _HOOK_TIMEOUT))
    return WarmPool(own.get("minSize") or inherited.get("minSize", 0), max_size, timeout if hooked else None)
