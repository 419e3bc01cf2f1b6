"""What the rules of completion have in common."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..._common.data import Json, merged
from ..cluster import Cluster
from ..flags import FeatureFlags
from ..lookup import Lookup

if TYPE_CHECKING:
    from ..._assets.catalog import Assets


@dataclass(frozen=True)
class Facts:
    """What a rule may ask, beyond the spec."""

    lookup: Lookup
    assets: Assets
    flags: FeatureFlags


def filled(cluster: Cluster, defaults: Json) -> Cluster:
    """Whatever the spec sets wins, at every depth. A default of None is no default."""
    return replace(cluster, spec=merged(_without_unset(defaults), cluster.spec))


def _without_unset(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_unset(item) for key, item in value.items() if item is not None}


def when(condition: object, value: Any) -> Any:
    return value if condition else None


def leader_election() -> Json:
    return {"leaderElect": True}
