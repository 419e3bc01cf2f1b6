"""Findings about what the cloud has around the instances: network, load balancers, DNS and etcd's volumes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..._model.etcd_members import members_of
from ..._model.inspector import Purpose
from ..._plan.plan import changed_fields
from .examination import Examination, label_of
from .finding import Cause, Finding

APPLY = "Run kops_cluster for the cluster, in check mode first."
_DAMAGE: dict[Purpose, tuple[Cause, str]] = {
    "route": (Cause.ROUTE_MISSING, "A route or a part of the network"),
    "firewall": (Cause.FIREWALL_RULE_MISSING, "A firewall rule"),
    "permission": (Cause.PERMISSION_MISSING, "A role or permission of the cluster"),
    "balancer": (Cause.LOAD_BALANCER_BROKEN, "A part of a load balancer"),
    "dns": (Cause.DNS_RECORD_MISSING, "A DNS record"),
    "machines": (Cause.MACHINES_MISSING, "A part of an instance group"),
}


def of_resources(exam: Examination) -> Iterator[Finding]:
    """Only the differences from the spec that can break a cluster."""
    damage: defaultdict[Purpose, list[str]] = defaultdict(list)
    for change in exam.plan.changes:
        if vital := exam.inspector.vitals.get(change.key.kind):
            if change.action == "create":
                damage[vital.purpose].append(f"{change.key} does not exist.")
            elif fields := sorted(changed_fields(change.differences).intersection(vital.fields)):
                damage[vital.purpose].append(f"{change.key} differs from the stored spec in {', '.join(fields)}.")
    for purpose, evidence in damage.items():
        cause, subject = _DAMAGE[purpose]
        yield Finding(cause, f"{subject} is missing or was changed", evidence, f"{APPLY} That puts it back.")


def of_load_balancers(exam: Examination) -> Iterator[Finding]:
    evidence, is_dead = [], False
    for name, targets in exam.inspector.targets(exam.seen).items():
        evidence += [f"{name}: {target.name} is {target.state}." for target in targets if not target.is_healthy]
        evidence += [] if targets else [f"{name} has no target."]
        is_dead |= not any(target.is_healthy for target in targets)
    if evidence:
        message = f"The API's load balancer has {'no healthy' if is_dead else 'an unhealthy'} target"
        remedy = (
            "A new control-plane instance takes some minutes to pass the health checks. "
            "If an older one fails them or is not registered, replace it with kops_rolling_update."
        )
        yield Finding(Cause.LOAD_BALANCER_UNHEALTHY, message, evidence, remedy)


def of_dns(exam: Examination) -> Iterator[Finding]:
    records = sorted(name for name in exam.inspector.placeholders(exam.seen) if not name.endswith(" TXT"))
    if records:
        controller = exam.cluster.get("externalDns.provider") or "dns-controller"
        evidence = [f"{record} still has its placeholder address." for record in records]
        remedy = (
            f"{controller} writes the real addresses once the control plane runs. If that is up, "
            "check that the pod runs and may change the DNS zone."
        )
        yield Finding(Cause.DNS_PLACEHOLDER, "The control plane's DNS names still hold placeholders", evidence, remedy)


def of_etcd_volumes(exam: Examination) -> Iterator[Finding]:
    attachments, members = exam.inspector.attachments(exam.seen), members_of(exam.cluster)
    volumes = {member: next(filter(member.has_volume_named, attachments), None) for member in members}
    missing, loose = [member for member in members if volumes[member] is None], defaultdict(list)
    for member, volume in ((member, volume) for member, volume in volumes.items() if volume):
        # etcd-manager takes any free volume of its zone, so an instance may hold another member's.
        holders = {
            name for each in members if each.etcd == member.etcd for name in attachments.get(volumes[each] or "", ())
        }
        hosts = exam.running(member.group)
        if hosts and all(holders.isdisjoint((host.id, host.name)) for host in hosts):
            state = f"attached to {', '.join(attachments[volume])}" if attachments[volume] else "not attached"
            loose[member.group].append(
                f"{volume} is {state}, and {label_of(hosts[0])} has no volume of etcd {member.etcd}."
            )
    if missing:
        lost, whole = Counter(member.etcd for member in missing), Counter(member.etcd for member in members)
        has_quorum = all(2 * count < whole[etcd] for etcd, count in lost.items())
        evidence = [f"The volume of etcd member {member.etcd}/{member.name} does not exist." for member in missing]
        message = f"etcd has lost {'a volume, but not its quorum' if has_quorum else 'the volumes of its quorum'}"
        mending = (
            "Replace the member, which needs no backup" if has_quorum else "Restore a backup with the role restore"
        )
        yield Finding(Cause.ETCD_VOLUME_MISSING, message, evidence, f"{mending}. See docs/recovery.md.")
    for group, evidence in loose.items():
        remedy = (
            "etcd-manager attaches it some minutes after the instance has started. Detach it from any other machine. "
            "If it stays free, check its tags, its zone and its encryption key, and replace the instance."
        )
        yield Finding(
            Cause.ETCD_VOLUME_NOT_ATTACHED, f"An etcd volume of {group} is not attached", evidence, remedy, group
        )
