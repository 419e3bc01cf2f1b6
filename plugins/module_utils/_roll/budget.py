"""How many of a group's instances may be extra, missing or draining, by kOps's rules for `rollingUpdate`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._spec.cluster import Cluster, Group


@dataclass(frozen=True)
class Budget:
    surge: int
    unavailable: int

    @property
    def drains(self) -> int:
        return self.surge + self.unavailable


def _setting(cluster: Cluster, group: Group, name: str, default: Any) -> Any:
    return group.get(f"rollingUpdate.{name}", cluster.get(f"rollingUpdate.{name}", default))


def is_held(cluster: Cluster, group: Group) -> bool:
    """Whether its nodes are only tainted and surged, and somebody else drains them."""
    return not _setting(cluster, group, "drainAndTerminate", True)


def budget_of(cluster: Cluster, group: Group, size: int, can_surge: bool) -> Budget:
    if group.is_control_plane:  # a second instance could not have the etcd volumes
        return Budget(0, 1)
    surge = _setting(cluster, group, "maxSurge", int(cluster.cloud == "aws" and not group.is_karpenter))
    surge = -(-_percent(surge) * size // 100) if _is_share(surge) else int(surge)
    unavailable = _setting(cluster, group, "maxUnavailable", int(surge == 0))
    unavailable = max(1, _percent(unavailable) * size // 100) if _is_share(unavailable) else int(unavailable)
    if surge and can_surge and not group.is_karpenter:
        return Budget(surge, unavailable)
    return Budget(0, max(1, unavailable))


def _is_share(value: int | str) -> bool:
    return str(value).endswith("%")


def _percent(value: str) -> int:
    return int(value.removesuffix("%"))
