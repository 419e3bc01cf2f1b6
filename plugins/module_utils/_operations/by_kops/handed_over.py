"""kops deletes by tag and by name, so it would also take what the spec has given to somebody else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._common.errors import Problem
from ..._kops.output import Doomed
from ..._model.cloud import Teardown
from ..._plan.observe import Observation
from ..._spec.handover import hands_anything_over, named_resources
from ..access import Access


def handover_problems(access: Access, doomed: Sequence[Doomed]) -> Iterator[Problem]:
    spared = _spared(access) if doomed else set()
    if lost := [f"{each.kind} {each.id}" for each in doomed if {each.id, each.id.rpartition("/")[2]} & spared]:
        cause = f"kops would also delete what the spec has handed over, or what that needs: {', '.join(lost)}"
        remedy = "leave the option out, as the built-in engine spares it, or take the cluster's tags off it"
        yield Problem("engine", f"{cause}; {remedy}")


def _spared(access: Access) -> set[str]:
    """The IDs that kops may know them by."""
    cluster = access.cluster
    spared = set(named_resources(cluster))
    if hands_anything_over(cluster) and (cloud := access.workspace.cloud(cluster)):
        observation = Observation(cloud.kinds(Teardown()))
        observation.want(tuple)
        staying = observation.handover().spared()
        for kind in observation.kinds:
            found = (each for each in observation.found(kind) if each.owned and (kind, each.name) in staying)
            spared.update(each.outputs.get("id", each.name) for each in found)
    return spared
