"""Every rule that finds risks in a cluster's plan, for both engines."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..._plan.plan import Plan
from ..._plan.risks import Risk
from . import exposure, foundations, ignored_keys, network, nodes, ownership
from .situation import Situation
from .transition import Transition, risks_of_transition

_RULES: tuple[Callable[[Situation], Iterable[Risk]], ...] = (
    ownership.applied_directly,
    nodes.groups_removed,
    nodes.nodes_drained,
    nodes.nodes_outdated,
    ignored_keys.ignored_key_risks,
)
# These compare the spec that the cluster runs with and the new one.
_TRANSITION_RULES: tuple[Callable[[Transition], Iterable[Risk]], ...] = (
    foundations.encryption_dropped,
    foundations.issuer_changed,
    foundations.dns_domain_changed,
    foundations.service_range_changed,
    foundations.etcd_removed,
    network.subnet_type_changed,
    network.egress_removed,
    network.public_address_dropped,
    network.pod_network_switched,
    exposure.access_widened,
    exposure.api_address_changed,
    exposure.authorization_loosened,
    exposure.anonymous_access_allowed,
)


def plan_with_risks(situation: Situation) -> Plan:
    """A spec that is only stored harms nothing yet, so the risks of moving to it are warnings."""
    plan = situation.plan.adding(risks=[risk for rule in _RULES for risk in rule(situation)])
    of_moving = risks_of_transition(situation, _TRANSITION_RULES)
    if situation.options.apply:
        return plan.adding(risks=of_moving)
    return plan.adding(
        warnings=[
            f"Applying this spec will need approval of {risk.hazard.value}. {risk.resource}: {risk.message}"
            for risk in of_moving
            if risk.hazard.needs_approval
        ]
    )
