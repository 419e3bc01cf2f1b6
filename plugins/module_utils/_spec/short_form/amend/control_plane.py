"""Changes to a stored cluster's control-plane groups and to etcd."""

from __future__ import annotations

from copy import deepcopy
from itertools import count

from ...._common.data import Json
from ..groups import CONTROL_PLANE, etcd_cluster, member_names
from .draft import Draft
from .network import bare_group, place


def change_control_plane(draft: Draft) -> None:
    """A node stays in its zone, where its etcd volumes are, unless `control_plane_zones` leaves that out."""
    named_zones = draft.given.get("control_plane_zones", [])
    names = draft.in_role("ControlPlane")
    model = deepcopy(draft.groups[names[0]]) if names else bare_group(draft, "Master")
    zones = named_zones or draft.given.get("zones") or draft.zones_of(*draft.in_role("Node"), *names)
    # A create that was killed may have stored etcd's members, but not yet their groups.
    awaited = [name for name in _member_groups(draft) if name not in draft.groups and "zones" in draft.given]
    total = draft.given.get("control_plane_count") or max(len(names) + len(awaited), len(named_zones))

    def in_zone(zone: str) -> list[str]:
        return [name for name in draft.in_role("ControlPlane") if zone in draft.zones_of(name)]

    def add(zone: str) -> None:
        usual = CONTROL_PLANE + zone
        numbered = (f"{usual}-{number}" for number in count(2))
        expected = [name for name in awaited if name == usual or name.startswith(f"{usual}-")]
        free = [name for name in expected or [usual] * (not in_zone(zone)) if name not in draft.groups]
        name = free[0] if free else next(name for name in numbered if name not in draft.groups)
        draft.add(name, model, "control_plane_count")
        place(draft, name, [zone])

    for zone in named_zones:
        if not in_zone(zone):
            add(zone)
    for name in names:
        if named_zones and set(named_zones).isdisjoint(draft.zones_of(name)):
            draft.drop(name, "control_plane_zones")
    while zones and len(draft.in_role("ControlPlane")) < total:
        add(min(zones, key=lambda zone: len(in_zone(zone))))
    while len(left := draft.in_role("ControlPlane")) > total:
        fullest = max((in_zone(zone) for zone in reversed(draft.zones_of(*left))), key=len, default=left)
        draft.drop(fullest[-1], "control_plane_count")
    if draft.in_role("ControlPlane") != names:
        _follow_groups(draft)


def _member_groups(draft: Draft) -> list[str]:
    first = draft.get("etcdClusters", [{}])[0]
    return [member["instanceGroup"] for member in first.get("etcdMembers", ())]


def _follow_groups(draft: Draft) -> None:
    """A member keeps its name, as its volume is found by it. A new one gets a volume like the others'."""
    usual_names = member_names(draft.in_role("ControlPlane"))
    for etcd in draft.get("etcdClusters", ()):
        former = etcd["etcdMembers"]
        members = [member for member in former if member["instanceGroup"] not in draft.dropped]
        for group, name in usual_names.items():
            if all(member["instanceGroup"] != group for member in members):
                is_taken = any(member["name"] == name for member in former)
                members.append({**former[0], "name": group if is_taken else name, "instanceGroup": group})
        etcd["etcdMembers"] = members


def change_etcd(draft: Draft) -> None:
    given = draft.given
    stored: dict[str, Json] = {etcd["name"]: etcd for etcd in draft.get("etcdClusters", ())}
    names = list(given.get("etcd_clusters", stored))
    holds_cilium = draft.get("networking.cilium.etcdManaged") and ("cilium" in stored or "networking" in given)
    if holds_cilium and "cilium" not in names:
        names.append("cilium")
    if set(names) != set(stored):
        members = next(iter(stored.values()), {}).get("etcdMembers", [])
        added = [etcd_cluster(name, deepcopy(members)) for name in names if name not in stored]
        draft.put("etcdClusters", [etcd for name, etcd in stored.items() if name in names] + added)
    for member in (member for etcd in draft.get("etcdClusters", ()) for member in etcd.get("etcdMembers", ())):
        if "etcd_storage_type" in given:
            member["volumeType"] = given["etcd_storage_type"]
        if given.get("encrypt_etcd_storage") not in (None, member.get("encryptedVolume", False)):
            member["encryptedVolume"] = given["encrypt_etcd_storage"] or None
