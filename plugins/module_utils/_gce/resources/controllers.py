"""Telling which load balancers the cluster's cloud controller made for its services.

They bear no label. The evidence is their firewall rules, which aim at the cluster's nodes and so are deleted last.
"""

from __future__ import annotations

import re

from ..._common.data import Json
from ..model.firewall import cluster_tags
from ..project import Project

# A service's parts are named after its UID, and those that services share after the controller's own cluster ID.
_CONTROLLERS_NAME = re.compile(r"k8s2?-.+|a[0-9a-f]{31}(-hc)?")
_IDENTIFIER = re.compile(r"\b(a[0-9a-f]{31}|[0-9a-f]{16})\b|(?<=^k8s2-)(?:tcp-|udp-)?([0-9a-z]{8})\b")


def _identifiers(name: str) -> set[str]:
    matches = _IDENTIFIER.finditer(name) if _CONTROLLERS_NAME.fullmatch(name) else ()
    return {match[1] or match[2] for match in matches}


class ControllersWork:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tags = cluster_tags(project.cluster)
        rules = project.listed("firewalls") if project.teardown else ()
        self._identifiers = {each for rule in rules if self.has_rule(rule) for each in _identifiers(rule["name"])}

    def has_rule(self, rule: Json) -> bool:
        targets = set(rule.get("targetTags", ()))
        aims_at_cluster = bool(targets) and targets <= self._tags
        return bool(self._project.teardown and aims_at_cluster and _CONTROLLERS_NAME.fullmatch(rule["name"]))

    def has(self, item: Json) -> bool:
        return not self._identifiers.isdisjoint(_identifiers(item["name"]))
