"""Changes that a running cluster would not survive."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..._common.errors import Problem
from ..cluster import Cluster, Group, version_tuple
from .section import Section, path_of

_ETCD_VOLUME_GB = 20
_NEW_CLUSTER = "make a new cluster"


def change_problems(stored: Cluster, wanted: Cluster, may_hand_over: bool = False) -> list[Problem]:
    """Both have their stored defaults. Groups that only one of them has are not compared.

    With `may_hand_over`, a network or subnet may gain an ID, as the caller checks in the cloud that it is its own.
    """
    problems: list[Problem] = []
    spec = Section(wanted.spec, "spec", problems)
    before, after = _foundations(stored), _foundations(wanted)
    if may_hand_over and not stored.shares_network:
        del before["networkID"]
    for path in before:
        _fixed(spec, path, before[path], after[path], _NEW_CLUSTER)
    for path in ("networkCIDR", "podCIDR"):
        if stored.has(path) and wanted.has(path):
            _fixed(spec, path, stored.get(path), wanted.get(path), _NEW_CLUSTER)
    if not (stored.has("podCIDR") and wanted.has("podCIDR")) and stored.has("nonMasqueradeCIDR"):
        ranges = stored.get("nonMasqueradeCIDR"), wanted.get("nonMasqueradeCIDR")
        _fixed(spec, "nonMasqueradeCIDR", *ranges, "first set podCIDR, which otherwise follows it")
    for old, subnet in _pairs(stored.spec, spec, "subnets"):
        for name in ("id", "zone", "region", "cidr", "ipv6CIDR"):
            is_fixed_id = name == "id" and (old.get("id") or not may_hand_over)
            if is_fixed_id or (name != "id" and name in old and subnet.has(name)):
                _fixed(subnet, name, old.get(name), subnet.get(name), "add a subnet under a new name")
    _etcd(stored, spec)
    _kubernetes(stored, spec)
    for group in wanted.groups:
        if previous := stored.groups_by_name.get(group.name):
            section = Section(group.spec, f"{path_of(group)}.spec", problems)
            _fixed(section, "role", previous.role, group.role, "add a group under a new name")
            if group.is_control_plane:
                zones = _zones(stored, previous), _zones(wanted, group)
                path = "zones" if group.has("zones") else "subnets"
                _fixed(section, path, *zones, "restore etcd, whose volumes stay in their zone, into a new cluster")
    return problems


def _fixed(section: Section, path: str, old: Any, new: Any, alternative: str) -> None:
    if (old or None) != (new or None):
        section.report(path, f"cannot change from {old or 'unset'} to {new or 'unset'}; put it back, or {alternative}")


def _zones(cluster: Cluster, group: Group) -> str:
    """Unlike `Cluster.zones_of`, this bears a spec that has not passed validation."""
    subnets = [subnet for subnet in cluster.subnets if subnet.get("name") in group.get("subnets", ())]
    return ", ".join(sorted({subnet["zone"] for subnet in subnets if "zone" in subnet}.union(group.get("zones", ()))))


def _foundations(cluster: Cluster) -> dict[str, str]:
    """With the defaults that completion gives, so that spelling one out is no change."""
    base = cluster.get("configBase", "").rstrip("/")
    return {
        "cloudProvider": cluster.cloud,
        "project": cluster.get("project", ""),
        "networkID": cluster.get("networkID", ""),
        "configBase": base,
        "keyStore": cluster.get("keyStore", f"{base}/pki").rstrip("/").removeprefix(base + "/"),
        "secretStore": cluster.get("secretStore", f"{base}/secrets").rstrip("/").removeprefix(base + "/"),
        "serviceClusterIPRange": cluster.service_range,
    }


def _pairs(old: Json, new: Section, path: str) -> Iterator[tuple[Json, Section]]:
    by_name = {entry.get("name"): entry for entry in old.get(path, ())}
    return ((by_name[entry.get("name")], entry) for entry in new.each(path) if entry.get("name") in by_name)


def _keep_all(old: Json, new: Section, path: str) -> None:
    kept = {entry.get("name") for entry in new.each(path)}
    for name in (entry.get("name") for entry in old.get(path, ())):
        new.fault(name not in kept, path, f"cannot lose or rename {name}, whose volumes hold data; put it back")


def _etcd(stored: Cluster, spec: Section) -> None:
    _keep_all(stored.spec, spec, "etcdClusters")
    remedy = "restore a backup into a new cluster with the role kopsible.kops.restore"
    for old_etcd, etcd in _pairs(stored.spec, spec, "etcdClusters"):
        _keep_all(old_etcd, etcd, "etcdMembers")
        for old, member in _pairs(old_etcd, etcd, "etcdMembers"):
            for name in ("instanceGroup", "encryptedVolume", "kmsKeyId"):
                _fixed(member, name, old.get(name), member.get(name), remedy)
            size = old.get("volumeSize") or _ETCD_VOLUME_GB
            shrinks = (member.get("volumeSize") or _ETCD_VOLUME_GB) < size
            member.fault(shrinks, "volumeSize", f"cannot shrink, as volumes only grow; keep at least {size}")


def _kubernetes(stored: Cluster, spec: Section) -> None:
    try:
        old, new = (version_tuple(side.get("kubernetesVersion", ""))[1] for side in (stored, spec))
    except ValueError:
        return  # input_problems reports a malformed version.
    spec.fault(new < old, "kubernetesVersion", f"cannot go back from 1.{old} to 1.{new}; stay on 1.{old}")
    spec.fault(new > old + 1, "kubernetesVersion", f"cannot skip from 1.{old} to 1.{new}; go to 1.{old + 1} first")
