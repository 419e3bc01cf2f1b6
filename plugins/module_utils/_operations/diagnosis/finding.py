"""A possible cause of a cluster's trouble, and the order in which causes are told."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ..._common.data import Json

_MOST_EVIDENCE = 20


class Cause(enum.IntEnum):
    """One that can bring about another stands before it."""

    CERTIFICATE_EXPIRED = enum.auto()
    KEYS_LOST = enum.auto()
    ETCD_VOLUME_MISSING = enum.auto()
    LAUNCH_FAILED = enum.auto()
    BOOT_CONFIG_MISMATCH = enum.auto()
    ETCD_NEEDS_RESTORE = enum.auto()
    ROUTE_MISSING = enum.auto()
    FIREWALL_RULE_MISSING = enum.auto()
    PERMISSION_MISSING = enum.auto()
    LOAD_BALANCER_BROKEN = enum.auto()
    DNS_RECORD_MISSING = enum.auto()
    MACHINES_MISSING = enum.auto()
    CONTROLLER_NOT_ADMITTED = enum.auto()
    BOOT_FAILED = enum.auto()
    ETCD_VOLUME_NOT_ATTACHED = enum.auto()
    API_DISTRUST = enum.auto()
    LOAD_BALANCER_UNHEALTHY = enum.auto()
    DNS_PLACEHOLDER = enum.auto()
    CONTROLLER_MAY_NOT_BE_ADMITTED = enum.auto()
    BOOT_CONFIG_OUTDATED = enum.auto()
    KOPS_CONTROLLER_UNREACHABLE = enum.auto()
    # From here on, they are symptoms whose cause did not show.
    ETCD_UNHEALTHY = enum.auto()
    POD_CRASHING = enum.auto()
    GROUP_SHORT = enum.auto()
    NOT_JOINED = enum.auto()
    NODE_NOT_READY = enum.auto()
    POD_PENDING = enum.auto()
    POD_NOT_READY = enum.auto()
    API_UNREACHABLE = enum.auto()
    NOT_APPLIED = enum.auto()


@dataclass(frozen=True)
class Finding:
    cause: Cause
    message: str
    evidence: Sequence[str]
    remedy: str
    # None where it concerns the whole cluster.
    group: str | None = None

    def report(self) -> Json:
        evidence = list(dict.fromkeys(self.evidence))
        if len(evidence) > _MOST_EVIDENCE:
            evidence[_MOST_EVIDENCE:] = [f"and {len(evidence) - _MOST_EVIDENCE} more"]
        cause = self.cause.name.lower()
        return {
            "cause": cause,
            "message": self.message,
            "evidence": evidence,
            "remedy": self.remedy,
            "group": self.group,
        }


def ranked(findings: Iterable[Finding], serving: Collection[str], is_api_down: bool) -> list[Finding]:
    """`serving` names the groups that run the API. Nothing in another group can be why it is down."""

    def rank(finding: Finding) -> tuple[bool, bool, Cause, bool]:
        is_aside = finding.group is not None and finding.group not in serving
        return finding.cause >= Cause.ETCD_UNHEALTHY, is_api_down and is_aside, finding.cause, is_aside

    return sorted(findings, key=rank)
