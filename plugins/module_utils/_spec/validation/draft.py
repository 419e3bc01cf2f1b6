"""The rules between fields, for a manifest that also has faults of keys or types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._common.data import Json
from ..._common.errors import Problem
from ..cluster import Cluster, Group
from ..flags import FeatureFlags
from ..normalise import as_stored
from .input import group_problems, input_problems
from .section import UnknownValue

# The store or the defaults may yet supply these.
_FILLED_LATER = frozenset({"kubernetesVersion", "networkCIDR"})
_LENIENT = FeatureFlags(["ExperimentalClusterDNS"])


class _Partial(dict[str, Any]):
    """Will not call a field unset if a faulty key or value may have been meant for it."""

    def __init__(self, fields: Json, doubtful: set[str] | None) -> None:
        super().__init__(fields)
        # None stands for every name.
        self._doubtful = doubtful

    def __contains__(self, name: object) -> bool:
        found = super().__contains__(name)
        if not found and (self._doubtful is None or name in self._doubtful):
            raise UnknownValue
        return found

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def draft_problems(documents: Sequence[Json], doubtful: set[str], cluster_name: str | None) -> list[Problem]:
    """`documents` lack their faulty values, and `doubtful` names the fields that those may have been meant for."""
    clusters = [Cluster(*parts) for parts in _parts(documents, "Cluster", doubtful)]
    # A task may give a part of a group, whose role is then the stored one.
    unsure = doubtful if clusters else {*doubtful, "role"}
    groups = tuple(Group(*parts) for parts in _parts(documents, "InstanceGroup", unsure))
    if len(clusters) != 1:
        unknown = Cluster({"name": cluster_name}, _Partial({}, None))
        return [problem for group in groups for problem in group_problems(group, unknown)]
    cluster = Cluster(clusters[0].metadata, clusters[0].spec, groups)
    unset = {f"spec.{name}" for name in _FILLED_LATER.difference(cluster.spec)}
    return [problem for problem in input_problems(cluster, _LENIENT) if problem.path not in unset]


def _parts(documents: Sequence[Json], kind: str, doubtful: set[str]) -> list[tuple[Json, Json]]:
    """The metadata and the spec of each document that has a name and a spec."""
    whole = [
        _guarded(as_stored(document), document, doubtful)
        for document in documents
        if document["kind"] == kind and document.get("spec") and document.get("metadata", {}).get("name")
    ]
    return [(document["metadata"], document["spec"]) for document in whole]


def _guarded(stored: Any, given: Any, doubtful: set[str]) -> Any:
    """No default takes the place of a doubtful field."""
    if isinstance(stored, list) and isinstance(given, list) and len(stored) == len(given):
        return [_guarded(*pair, doubtful) for pair in zip(stored, given, strict=True)]
    if not isinstance(stored, dict):
        return stored
    written = given or {}
    kept = (name for name in stored if name in written or name not in doubtful)
    return _Partial({name: _guarded(stored[name], written.get(name), doubtful) for name in kept}, doubtful)
