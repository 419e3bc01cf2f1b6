"""Changes to where a stored cluster's workers, API servers and bastion run, and to how many there are."""

from __future__ import annotations

from os.path import commonprefix

from ...._common.data import Json
from ...._common.errors import Problem, Refused
from ...flags import FeatureFlags
from ..groups import spread
from .draft import Draft
from .network import bare_group, leave_zones, place


def change_groups(draft: Draft, flags: FeatureFlags) -> None:
    before = draft.zones_of(*(draft.workers() or draft.in_role("Node")))
    zones = draft.given.get("zones") or before or draft.zones_of(*draft.groups)
    _change_workers(draft, zones, set(zones) != set(before), flags)
    gone = set(before) - set(zones)
    _change_api_servers(draft, zones, gone)
    _change_bastion(draft, before, zones)
    leave_zones(draft, gone)


def _change_workers(draft: Draft, zones: list[str], moves: bool, flags: FeatureFlags) -> None:
    given = draft.given
    asking: list[str] = [option for option in ("instance_manager", "node_count") if option in given]
    asking += ["zones"] * (moves and "zones" in given)
    if not asking:
        return
    workers = draft.require_workers(asking[-1])
    had_karpenter = any(draft.groups[name].get("manager") == "Karpenter" for name in workers)
    karpenter = given["instance_manager"] == "karpenter" if "instance_manager" in given else had_karpenter
    total = given.get("node_count")
    if not workers or karpenter != had_karpenter:
        single = karpenter or (flags.enabled("AWSSingleNodesInstanceGroup") and draft.stored.cloud == "aws")
        workers = _replace_workers(draft, workers, {"nodes": zones} if single else _by_zone("nodes-", zones), karpenter)
    elif moves:
        total = _kept_total(draft, workers) if total is None else total
        workers = _follow_zones(draft, workers, zones)
    if total is not None and karpenter:
        draft.groups[workers[0]]["minSize"] = total or None
    elif total is not None:
        _resize(draft, workers, total, zones)


def _by_zone(prefix: str, zones: list[str]) -> dict[str, list[str]]:
    return {prefix + zone: [zone] for zone in zones}


def _replace_workers(draft: Draft, former: list[str], places: dict[str, list[str]], karpenter: bool) -> list[str]:
    """The new groups keep what does not depend on who manages them, such as labels and the machine type."""
    model = draft.groups[former[0]] if former else bare_group(draft, "Node")
    size = None if karpenter else 1
    model = {**model, "manager": "Karpenter" if karpenter else None, "minSize": size, "maxSize": size}
    for name in former:
        draft.drop(name, "instance_manager")
    for name, zones in places.items():
        draft.dropped.pop(name, None)
        draft.add(name, model, "zones")
        place(draft, name, zones)
    if karpenter:
        draft.put("karpenter.enabled", True)
    return list(places)


def _kept_total(draft: Draft, names: list[str]) -> int | None:
    """The stored `node_count`. There is none if each zone has the default of one, or if sizes were set by hand."""
    sizes: list[int] = [draft.groups[name].get("minSize", 0) for name in names]
    if sizes != [draft.groups[name].get("maxSize") for name in names]:
        return None
    return sum(sizes) if max(sizes) - min(sizes) <= 1 and set(sizes) != {1} else None


def _follow_zones(draft: Draft, names: list[str], zones: list[str]) -> list[str]:
    """A lone group that is not named after its zone spans them all. Otherwise each zone has a group of its own."""
    covered = draft.zones_of(*names)
    if len(names) == 1 and not (len(covered) == 1 and names[0].endswith(covered[0])):
        place(draft, names[0], zones)
        return names
    smallest = min(names, key=lambda name: draft.groups[name].get("minSize", 1))
    shared = commonprefix([name.removesuffix("".join(draft.zones_of(name))) for name in names])  # noqa: RUF071
    added = _by_zone(f"{shared.rpartition('-')[0] or 'workers'}-", [zone for zone in zones if zone not in covered])
    for name, own in added.items():
        draft.add(name, draft.groups[smallest], "zones")
        place(draft, name, own)
    _withdraw(draft, names, set(covered) - set(zones))
    return [name for name in (*names, *added) if name in draft.groups]


def _withdraw(draft: Draft, names: list[str], gone: set[str]) -> None:
    for name in names:
        own = draft.zones_of(name)
        left = [zone for zone in own if zone not in gone]
        if own and not left:
            draft.drop(name, "zones")
        elif left != own:
            place(draft, name, left)


def _resize(draft: Draft, names: list[str], total: int, zones: list[str]) -> None:
    """A group that may scale keeps its upper limit. The larger groups get the remainder, so the fewest nodes move."""
    groups: dict[str, Json] = {name: draft.groups[name] for name in names}
    least = [group["minSize"] for group in groups.values() if "minSize" in group]
    if len(least) == len(groups) and sum(least) == total:
        return

    def position(name: str) -> int:
        return min((zones.index(zone) for zone in draft.zones_of(name) if zone in zones), default=0)

    before = {group.name: group.get("minSize", 0) for group in draft.stored.groups if group.name in names}
    in_order = sorted(names, key=position)
    sizes = spread(total, in_order)
    if any(sizes[name] != size for name, size in before.items()):
        sizes = spread(total, sorted(in_order, key=lambda name: -before.get(name, 0)))
    for name, size in sizes.items():
        group = groups[name]
        scales = group.get("maxSize") not in (None, group.get("minSize"))
        group.update(minSize=size, maxSize=max(size, group["maxSize"]) if scales else size)


def _change_api_servers(draft: Draft, zones: list[str], gone: set[str]) -> None:
    names, total = draft.in_role("APIServer"), draft.given.get("api_server_count")
    if total == 0:
        for name in names:
            draft.drop(name, "api_server_count")
    elif total is None:
        _withdraw(draft, names, gone)
    elif names:
        follows = "zones" in draft.given and set(draft.zones_of(*names)) != set(zones)
        _resize(draft, _follow_zones(draft, names, zones) if follows else names, total, zones)
    else:
        for name, own in _by_zone("apiserver-", zones).items():
            draft.add(name, bare_group(draft, "APIServer"), "api_server_count")
            place(draft, name, own)
        _resize(draft, draft.in_role("APIServer"), total, zones)


def _change_bastion(draft: Draft, before: list[str], zones: list[str]) -> None:
    names, wanted = draft.in_role("Bastion"), draft.given.get("bastion")
    everywhere = sorted({*zones, *draft.zones_of(*draft.in_role("ControlPlane"))})
    if wanted is False and names:
        for name in names:
            draft.drop(name, "bastion")
        draft.put("topology.bastion", None)
    elif wanted and not names:
        if not everywhere:
            raise Refused([Problem("zones", "is missing, and the stored groups name none; name at least one")])
        draft.add("bastions", bare_group(draft, "Bastion"), "bastion")
        place(draft, "bastions", everywhere)
    elif set(before) != set(zones):
        for name in names:
            own = set(draft.zones_of(name))
            # One that was in every zone stays in every zone.
            reach = own.union(zones) if own.issuperset(before) else own
            left = sorted(reach - set(before).difference(everywhere)) or everywhere
            if set(left) != own:
                place(draft, name, left)
