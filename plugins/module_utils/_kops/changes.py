"""What kops says it would do, as the changes of a plan."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from .._common.data import Json
from .._plan.plan import Change, Plan
from .._plan.resource import Action, Found, Resource
from .._plan.values import Key
from .._spec.cluster import Cluster
from .groups import GroupNames
from .output import Doomed, Step

# What instances are made from, on each cloud.
_TEMPLATES = {"LaunchTemplate", "InstanceTemplate", "VMScaleSet", "ServerGroup", "Droplet", "Instance"}
_TEMPLATES |= {"Elastigroup", "Ocean", "LaunchSpec"}
_SCALERS = {"AutoscalingGroup", "AutoscalingLifecycleHook", "WarmPool", "InstanceGroupManager"}
_SIZES = {"MinSize", "MaxSize", "TargetSize", "Capacity", "Count"}
_ROUTING = {"Route", "RouteTableAssociation", "Router", "RouterInterface"}
_FILES = {"ManagedFile", "AddonManifest", "BootstrapChannel"}
_BOOT_CONFIG = "nodeupconfig-"
# These hold whole files, of which kops prints excerpts that cannot be redacted by field.
_FREE_TEXT = {"Contents", "UserData", "CustomData", "Metadata", "Data"}
_DOOMED_RULE = re.compile(r"(\S+): port=(\S+) protocol=(\S+) ip=(?=\S| ipv6=\S)(\S*) ipv6=(\S*)")
_DISKS = ("volume", "disk")


class KopsTask(Action):
    """Only describes a change. kops makes all of them in one go."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.secret: set[str] = set(_FREE_TEXT)
        self.in_place = self.sizes = _SIZES
        self.bulky = name in _FILES
        self.routes_traffic = name in _ROUTING

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("kops makes this change")

    def in_words(self, name: str, fields: Json) -> str | None:
        if self.name != "SecurityGroupRule":
            return None
        if doomed := _DOOMED_RULE.fullmatch(name):
            return f"{doomed[1]} {doomed[3]} {doomed[2]} from {doomed[4] or doomed[5]}"
        peer = next(filter(None, map(fields.get, ("CIDR", "IPv6CIDR", "PrefixList", "SourceGroup"))), None)
        if not (peer and fields.get("SecurityGroup")):
            return None
        ports = "-".join(dict.fromkeys(filter(None, map(fields.get, ("FromPort", "ToPort")))))
        direction = "to" if fields.get("Egress") == "true" else "from"
        words = [fields["SecurityGroup"], fields.get("Protocol") or "all", ports, direction, peer]
        return " ".join(word.split()[0].removeprefix("name:") for word in words if word)


def with_steps(plan: Plan, steps: Iterable[Step], cluster: Cluster) -> Plan:
    names, kinds = GroupNames(cluster), dict[str, KopsTask]()
    changes, kept = [], []
    for step in sorted(steps, key=lambda step: (step.action == "delete", step.kind, step.name)):
        key, kind = Key(step.kind, step.name), kinds.setdefault(step.kind, KopsTask(step.kind))
        kind.secret.update(name for name, lines in step.fields.items() if len(lines) > 1)
        is_boot_config = step.kind == "ManagedFile" and step.name.startswith(_BOOT_CONFIG)
        has_group = is_boot_config or step.kind in _TEMPLATES | _SCALERS
        group = names.group_of(step.name.removeprefix(_BOOT_CONFIG * is_boot_config)) if has_group else None
        if step.deferred:
            kept.append((key, "outdated instances may need it; it goes when the cluster is applied after a roll"))
        elif step.action == "delete":
            changes.append(Change("delete", key, None, Found(step.name, group=group)))
        else:
            resource = Resource(*key, group=group, rolls=is_boot_config or outdates(step))
            changes.append(Change(step.action, key, resource, None, step.differences()))
    return replace(plan, kinds={**plan.kinds, **kinds}).adding(changes, kept)


def outdates(step: Step) -> bool:
    """On GCE, a template is never changed: the group gets another."""
    changes_template = step.kind in _TEMPLATES and bool(step.fields.keys() - _SIZES)
    return step.action == "update" and (changes_template or "InstanceTemplate" in step.fields)


def shrinks(step: Step) -> bool:
    """Whether the cloud may end instances because of it."""
    return step.kind != "WarmPool" and any(after < before for before, after in _sizes(step, _SIZES - {"MinSize"}))


def grows(step: Step) -> bool:
    """Whether the cloud may start instances because of it."""
    is_new = step.action == "create" and step.kind in _TEMPLATES | _SCALERS
    return is_new or any(after > before for before, after in _sizes(step, _SIZES))


def _sizes(step: Step, fields: set[str]) -> list[tuple[int, int]]:
    changed = (each for each in step.differences() if each.path[0] in fields)
    return [(int(each.before), int(each.after)) for each in changed if f"{each.before}{each.after}".isdecimal()]


def deletion_steps(doomed: Iterable[Doomed]) -> list[Step]:
    """An instance goes by its group's name if it has that, so that autoscaling leaves the digest alone."""
    names = {(each.kind, each.name if each.kind == "instance" and each.name else _label(each)) for each in doomed}
    return [Step("delete", kind, name) for kind, name in names]


def _label(resource: Doomed) -> str:
    return resource.id if resource.name in ("", resource.id) else f"{resource.name} ({resource.id})"


def data_volumes(doomed: list[Doomed], cluster: Cluster) -> list[str]:
    """Those that are neither etcd's nor an instance's boot disk."""
    members = [
        rf"{re.escape(member.get('name', ''))}[.-]etcd-{re.escape(etcd.get('name', ''))}"
        for etcd in cluster.etcd_clusters
        for member in etcd.get("etcdMembers", ())
    ]
    of_etcd = re.compile(rf"(kops-)?({'|'.join(members)})[.-]")
    # All of an instance's disks have its name, also those that are meant to outlive it.
    lasting = any(
        disk.get("deleteOnTermination") is False for group in cluster.groups for disk in group.get("volumes", ())
    )
    instances = {each.name for each in doomed if each.kind.lower() == "instance" and each.name and not lasting}
    disks = (each for each in doomed if each.kind.lower() in _DISKS)
    return [_label(disk) for disk in disks if not of_etcd.match(disk.name) and disk.name not in instances]
