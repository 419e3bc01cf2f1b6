"""The instances that would be ended once a group has the size that its spec asks for."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._spec.cluster import Cluster, Group
from .fleet import Fleet, Instance


def surplus(
    fleet: Fleet, cluster: Cluster, name: str, instances: Sequence[Instance], deleted: Collection[str]
) -> list[Instance]:
    """Of a group that has left the spec, all that can hold pods. `deleted` holds the IDs that a plan deletes."""
    live = [instance for instance in instances if instance.state in ("pending", "running")]
    if (group := cluster.groups_by_name.get(name)) is None:
        return live
    members = [instance for instance in live if not instance.detached]
    if not fleet.heals:  # No scaling group stands between the plan and the instances.
        return [instance for instance in members if instance.id in deleted]
    most = size_limits(group)[1]
    if (shares := fleet.shares_by_zone(cluster.zones_of(group), most)) is None:
        return _beyond(members, most)
    by_zone = {zone: [each for each in members if each.zone == zone] for zone in sorted({m.zone for m in members})}
    return [each for zone, some in by_zone.items() for each in _beyond(some, shares.get(zone, 0))]


def size_limits(group: Group) -> tuple[int, int]:
    default = 2 if group.role == "Node" else 1
    least = group.get("minSize", default)
    return least, max(least, group.get("maxSize", default))


def _beyond(instances: Sequence[Instance], most: int) -> list[Instance]:
    """The zones stay even. Within one, those that run and are up to date stay."""
    places: dict[str, int] = {}
    ranked = []
    for instance in sorted(instances, key=lambda each: (each.state == "pending", bool(each.outdated), each.id)):
        places[instance.zone] = places.get(instance.zone, 0) + 1
        ranked.append((places[instance.zone], instance))
    return [instance for _place, instance in sorted(ranked, key=lambda pair: pair[0])[most:]]
