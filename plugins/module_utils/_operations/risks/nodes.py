"""What a plan does to groups and their instances."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..._plan.risks import Hazard, Risk
from .situation import Situation


def groups_removed(situation: Situation) -> Iterator[Risk]:
    if situation.stored is None or not situation.options.apply:
        return
    deleted = {change.group for change in situation.plan.changes if change.action == "delete" and change.group}
    for name in sorted(deleted - situation.after.groups_by_name.keys()):
        yield Risk(Hazard.GROUP_REMOVED, f"InstanceGroup[{name}]", "The group is deleted with all its instances.")


def nodes_drained(situation: Situation) -> Iterator[Risk]:
    how = "ended without a drain" if situation.options.cloud_only else "drained and ended"
    for name, count in Counter(instance["group"] for instance in situation.drained).items():
        message = f"{count} of its instances {'is' if count == 1 else 'are'} {how}."
        yield Risk(Hazard.NODES_DRAINED, f"InstanceGroup[{name}]", message)


def nodes_outdated(situation: Situation) -> Iterator[Risk]:
    return outdated_groups(situation.plan.rolls if situation.stored else {})


def outdated_groups(rolls: Mapping[str, Sequence[str]]) -> Iterator[Risk]:
    for name in rolls:
        message = "Its instances are outdated, so the next rolling update replaces them. needs_roll says why."
        yield Risk(Hazard.NODES_OUTDATED, f"InstanceGroup[{name}]", message)
