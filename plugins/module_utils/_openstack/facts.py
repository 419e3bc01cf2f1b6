"""Gathering what the model needs to know from the cloud, side by side."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .._common.concurrency import parallel
from .._common.errors import Problem, Refused, refuse
from .._spec.cluster import Cluster
from .api import NETWORKS
from .lookup import OpenStackLookup, only
from .model.facts import Facts
from .names import has_balancer, has_router, setting


def gather(cluster: Cluster, lookup: OpenStackLookup) -> Facts:
    """Refuses with everything that the cloud lacks, at once."""
    problems: list[Problem] = []

    def answer(question: Callable[[], Any]) -> Any:
        try:
            return question()
        except Refused as refusal:
            problems.extend(refusal.problems)
            return None

    questions = _questions(cluster, lookup)
    answers = dict(zip(questions, parallel(answer, questions.values()), strict=True))
    refuse(sorted(problems, key=str))
    fields: dict[str, Any] = {}
    for key, value in answers.items():
        if isinstance(key, str):
            fields[key] = value
        else:
            fields.setdefault(key[0], {})[key[1]] = value
    return Facts(**fields)


def _questions(cluster: Cluster, lookup: OpenStackLookup) -> dict[Any, Callable[[], Any]]:
    """By the field of `Facts`, or by that and the key within it."""
    questions: dict[Any, Callable[[], Any]] = {"volume_zones": lookup.volume_zones}
    for group in cluster.groups:
        questions["flavors", group.name] = functools.partial(lookup.flavor, group)
        questions["images", group.name] = functools.partial(lookup.image, group)
        for name in group.get("additionalSecurityGroups", ()):
            questions["security_groups", name] = functools.partial(lookup.security_group, group, name)
    for field, path, find in (
        ("external_network", "router.externalNetwork", lookup.external_network),
        ("external_subnet", "router.externalSubnet", lookup.external_subnet),
        ("floating_subnet", "loadbalancer.floatingSubnet", lookup.external_subnet),
    ):
        if (name := setting(cluster, path)) or (field == "external_network" and has_router(cluster)):
            questions[field] = functools.partial(find, path, name)
    if network_id := cluster.get("networkID"):
        questions["network"] = lambda: only("spec.networkID", "network", lookup.where(NETWORKS, id=network_id))
    if has_balancer(cluster):
        questions["listeners_filter_sources"] = lookup.listeners_filter_sources
    if cluster.publishes_dns_records:
        questions["dns_zone"] = lambda: only("spec.dnsZone", "DNS zone", list(filter(None, [lookup.zone_of(cluster)])))
    return questions
