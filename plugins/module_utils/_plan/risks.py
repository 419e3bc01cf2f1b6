"""What can go wrong when a plan is carried out."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from .._common.data import Json
from .._common.errors import Problem
from .redact import shown_text


class Hazard(enum.Enum):
    """The kinds of risk, gravest first. Playbooks use the values in `allow_risks`, so they never change."""

    ENCRYPTION_DROPPED = "encryption-dropped"
    SUBNET_TYPE_CHANGED = "subnet-type-changed"
    EGRESS_REMOVED = "egress-removed"
    POD_NETWORK_SWITCHED = "pod-network-switched"
    ISSUER_CHANGED = "issuer-changed"
    DNS_DOMAIN_CHANGED = "dns-domain-changed"
    SERVICE_RANGE_CHANGED = "service-range-changed"
    ETCD_REMOVED = "etcd-removed"
    SETTING_REMOVED = "setting-removed"
    SECRET_REMOVED = "secret-removed"
    KEY_REPLACED = "key-replaced"
    ETCD_VOLUME_REPLACED = "etcd-volume-replaced"
    CLUSTER_NOT_IN_CLOUD = "cluster-not-in-cloud"
    OWNED_BY_TERRAFORM = "owned-by-terraform"
    DATA_PRUNED = "data-pruned"
    UNMANAGED_POD_EVICTED = "unmanaged-pod-evicted"
    LASTING_ADMIN_CERTIFICATE = "lasting-admin-certificate"
    ACCESS_WIDENED = "access-widened"
    AUTHORIZATION_LOOSENED = "authorization-loosened"
    ANONYMOUS_ACCESS_ALLOWED = "anonymous-access-allowed"
    API_REMOVED = "api-removed"
    EVICTION_BLOCKED = "eviction-blocked"
    GROUP_REMOVED = "group-removed"
    NODES_DRAINED = "nodes-drained"
    NODES_OUTDATED = "nodes-outdated"
    API_ADDRESS_CHANGED = "api-address-changed"
    IGNORED_KEY_HONOURED = "ignored-key-honoured"

    @property
    def needs_approval(self) -> bool:
        """Whether it loses data or cuts nodes off."""
        return self not in _ONLY_FLAGGED


_ONLY_FLAGGED = {
    Hazard.ACCESS_WIDENED,
    Hazard.AUTHORIZATION_LOOSENED,
    Hazard.ANONYMOUS_ACCESS_ALLOWED,
    Hazard.API_REMOVED,
    Hazard.EVICTION_BLOCKED,
    Hazard.GROUP_REMOVED,
    Hazard.NODES_DRAINED,
    Hazard.NODES_OUTDATED,
    Hazard.API_ADDRESS_CHANGED,
    Hazard.IGNORED_KEY_HONOURED,
}


@dataclass(frozen=True)
class Risk:
    hazard: Hazard
    # What is at risk: a resource as the plan names it, a field of the spec, or a Kubernetes object.
    resource: str
    # Whole sentences that say what happens and, if it needs approval, how to avoid it. They hold no secret.
    message: str


def unknown_risk_problems(allowed: Iterable[str]) -> Iterator[Problem]:
    known = [hazard.value for hazard in Hazard]
    for name in allowed:
        if name not in known:
            names = ", ".join(hazard.value for hazard in Hazard if hazard.needs_approval)
            yield Problem("allow_risks", f"{name!r} is no risk; use one of {names}")


def unapproved(risks: Iterable[Risk], allowed: Collection[str]) -> list[Risk]:
    return [risk for risk in risks if risk.hazard.needs_approval and risk.hazard.value not in allowed]


def risk_problems(risks: Iterable[Risk]) -> Iterator[Problem]:
    for risk in risks:
        remedy = f"To go ahead all the same, add {risk.hazard.value} to allow_risks, or give this plan's plan_digest."
        yield Problem(risk.resource, f"{risk.message} {remedy}")


def described_risks(risks: Collection[Risk], allowed: Collection[str]) -> Json:
    """The part of a result's `plan` that every module gives in the same shape, with the gravest risks first."""
    pending, order = set(unapproved(risks, allowed)), list(Hazard)
    listed = sorted(set(risks), key=lambda risk: (order.index(risk.hazard), risk.resource, risk.message))
    return {
        "risks": [
            {"name": risk.hazard.value, "resource": risk.resource, "message": shown_text(risk.message)}
            | {"needs_approval": risk in pending}
            for risk in listed
        ],
        "needs_approval": bool(pending),
    }
