"""The spec that a cluster runs with, and the one that a plan puts in its place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from ..._common.data import Json
from ..._plan.plan import Plan
from ..._plan.risks import Risk
from ..._plan.values import Key
from ..._spec.cluster import Cluster, Group
from ..._store.files import FILE
from ..._store.kinds import SPEC
from ..._store.stored import COMPLETED
from .situation import Situation

_COMPLETED = Key(FILE, COMPLETED)


@dataclass(frozen=True)
class Transition:
    """Either spec may lack its defaults, as only kops knows them under `engine: kops`. So a rule fills them in."""

    situation: Situation
    before: Cluster
    after: Cluster

    def lasting_groups(self) -> Iterator[tuple[Group, Group]]:
        """The groups that both specs have, before and after."""
        former = self.before.groups_by_name
        return ((former[group.name], group) for group in self.after.groups if group.name in former)


def risks_of_transition(situation: Situation, rules: Iterable[Callable[[Transition], Iterable[Risk]]]) -> list[Risk]:
    plan = situation.plan
    if not plan.changes or situation.before is None:
        return []
    after = replace(situation.after, spec=_coming_spec(plan, situation.before, situation.after))
    return [risk for rule in rules for risk in rule(Transition(situation, situation.before, after))]


def _coming_spec(plan: Plan, before: Cluster, wanted: Cluster) -> Json:
    """The completed one where the plan knows it."""
    if FILE not in plan.kinds:
        return wanted.spec
    for change in plan.changes:
        if change.key == _COMPLETED and change.resource:
            return dict(change.resource.fields["content"]["spec"])
    # A task for one group skips the cluster's changes, but a lifecycle for files lets those in the cloud go on.
    is_skipped = any(change.key == _COMPLETED for change in plan.skipped)
    goes_on = any(not change.group and change.key.kind not in (SPEC, FILE) for change in plan.changes)
    return wanted.spec if is_skipped and goes_on else before.spec
