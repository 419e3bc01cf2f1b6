"""What must hold of a completed cluster before anything is made for it."""

from __future__ import annotations

import re

from ..._common.concurrency import parallel
from ..._common.errors import Problem
from ..cluster import Cluster, Group
from ..flags import FeatureFlags
from ..lookup import Lookup, MachineType
from .formats import DNS_NAME, network, overlap
from .input import input_problems
from .section import Section, path_of


def provision_problems(completed: Cluster, lookup: Lookup, flags: FeatureFlags) -> list[Problem]:
    # Completion fills in ranges and sizes that may clash with what was given.
    problems = input_problems(completed, flags) + missing_groups(completed)
    spec = Section(completed.spec, "spec", problems)
    for path in ("configBase", "keyStore", "secretStore"):
        local = spec.get(path, "").startswith(("file://", "/"))
        spec.fault(
            local, path, "is a local folder, which nodes cannot read; use a bucket, or only store with apply: false"
        )
    if completed.cloud == "aws":
        _aws_subnets(spec, completed)
        _aws_machines(completed, lookup, problems)
    for group in completed.groups:
        _group(Section(group.document(), path_of(group), problems), group, completed, flags)
    return list(dict.fromkeys(problems))


def missing_groups(cluster: Cluster) -> list[Problem]:
    """Needs no completion, so it can be asked first."""
    problems: list[Problem] = []
    for etcd in Section(cluster.spec, "spec", problems).each("etcdClusters"):
        for member in etcd.each("etcdMembers"):
            group = cluster.groups_by_name.get(name := member.get("instanceGroup"))
            member.needs(
                "instanceGroup", group and group.is_control_plane, f"a control-plane group named {name}; add it"
            )
    for role, control_plane in (("ControlPlane", True), ("Node", False)):
        if not any(group.is_control_plane == control_plane for group in cluster.groups):
            message = f"the cluster has no instance group of role {role}; add one, or only store with apply: false"
            problems.append(Problem("InstanceGroup", message))
    return problems


def _group(document: Section, group: Group, cluster: Cluster, flags: FeatureFlags) -> None:
    document.require("spec.image spec.subnets" + (" spec.zones" if cluster.cloud == "gce" else ""))
    if cluster.cloud == "aws" and not group.is_karpenter:
        # One launch template decides for all of them whether instances get a public address.
        named = (subnet for subnet in cluster.subnets if subnet.get("name") in group.get("subnets", ()))
        types = sorted({subnet.get("type", "") for subnet in named})
        document.fault(len(types) > 1, "spec.subnets", f"mixes {' and '.join(types)} subnets; name those of one type")
    if group.role == "APIServer":
        document.needs("spec.role", flags.enabled("APIServerNodes"), "APIServerNodes in feature_flags for APIServer")
    if group.role == "Node" and cluster.serves_node_config:
        accepted = re.fullmatch(DNS_NAME, group.name)
        document.needs("metadata.name", accepted, "to be a lower-case DNS name, or its nodes get no configuration")


def _aws_subnets(spec: Section, cluster: Cluster) -> None:
    subnets = list(spec.each("subnets"))
    ranges = [network(subnet.get("cidr")) for subnet in subnets]
    for index, subnet in enumerate(subnets):
        if not (cluster.is_ipv6_only and subnet.has("ipv6CIDR")):
            subnet.require("cidr")
        if not subnet.has("id") and any(overlap(ranges[index], earlier) for earlier in ranges[:index]):
            subnet.report("cidr", f"{ranges[index]} overlaps an earlier subnet; give each its own range")


def _machine_names(group: Group) -> list[tuple[str, str]]:
    given = [("machineType", group.get("machineType", ""))]
    given += [
        (f"mixedInstancesPolicy.instances[{index}]", names)
        for index, names in enumerate(group.get("mixedInstancesPolicy.instances", ()))
    ]
    return [(path, name) for path, names in given for name in names.split(",") if name]


def _aws_machines(cluster: Cluster, lookup: Lookup, problems: list[Problem]) -> None:
    names = sorted({name for group in cluster.groups for _path, name in _machine_names(group)})
    machines = dict(zip(names, parallel(lookup.machine_type, names), strict=True))
    for group in cluster.groups:
        spec = Section(group.spec, f"{path_of(group)}.spec", problems)
        first: MachineType | None = None
        for path, name in _machine_names(group):
            machine = machines[name]
            if machine is None:
                spec.report(path, f"{name} is not an instance type of this region; check the name")
                continue
            first = first or machine
            spec.fault(machine.gpu != first.gpu, path, "mixes types with and without a GPU; make two groups")
            alike = set(machine.architectures) & set(first.architectures)
            spec.fault(not alike, path, "mixes processor architectures, but a group has one image; make two groups")
