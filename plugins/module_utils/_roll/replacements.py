"""Which new instance took the place of which old one. No cloud records that, so they are paired in order of age."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._common.data import Json, dig
from .._model.fleet import Instance
from .selection import Target
from .survey import Survey


def replacements(replaced: Sequence[Target], old: Collection[str], first: Survey, last: Survey) -> dict[str, Json]:
    """By the ID of the instance that has gone. `old` holds the IDs of all that have gone or are still to go."""

    def age(instance: Instance) -> tuple[bool, str, bool, str]:
        node = last.node_of.get(instance.id)
        joined = dig(node, "metadata.creationTimestamp", "")
        return node is None, joined, instance.id not in first.instances, instance.id

    found: dict[str, Json] = {}
    gone = {target.instance.id for target in replaced}
    for name, group in last.groups.items():
        members = [each for each in group.instances if each.state != "warm" and each.id not in gone]
        attached = [each for each in members if not each.detached]
        fresh = sorted((each for each in attached if each.id not in old and not each.outdated), key=age)
        places: list[Instance | None] = [*fresh, *[None] * (group.target_size - len(attached))]
        # The newest ones stand in for the detached instances that still run.
        places = places[: max(0, len(places) - (len(members) - len(attached)))]
        left = [each.instance for each in replaced if each.instance.group == name and each.instance.state != "warm"]
        for instance, new in zip(left, places[-len(left) :], strict=False):
            if new:
                found[instance.id] = {"id": new.id, "node": last.node_name(new)}
    return found
