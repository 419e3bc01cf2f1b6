"""Telling which load balancers the cluster's controllers made for its Services and Ingresses.

They bear no label. The evidence is their firewall rules, which aim at the cluster's nodes and so are deleted last.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..._common.data import Json
from ..._model.gce_names import dashed
from ..model.firewall import cluster_tags
from ..place import last
from ..project import Project

_CONTROLLERS_NAME = re.compile(r"k8s[12]?-.+|a[0-9a-f]{31}(-hc)?")
# A Service's parts are named after its UID. Others bear the controller's own ID for the cluster, or a short form.
_LONG_ID = re.compile(r"\b(a[0-9a-f]{31}|[0-9a-f]{16})\b")
_SHORT_ID = re.compile(r"k8s[12]-(?:(?:tcp|udp|um|rm|tp|ts|fr|fs|cr)-)?([0-9a-z]{8})-")
# Only ingress-gce names its rules like this.
_OF_INGRESS = ("k8s-fw-l7", "k8s2-")


def _identifiers(name: str) -> set[str]:
    if short := _SHORT_ID.match(name):
        return {short[1]}
    return set(_LONG_ID.findall(name)) if _CONTROLLERS_NAME.fullmatch(name) else set()


def _services(part: Any) -> Iterator[str]:
    """The backends that a URL map names, at any depth."""
    if isinstance(part, (dict, list)):
        for each in part.values() if isinstance(part, dict) else part:
            yield from _services(each)
    elif "/backendServices/" in str(part) or "/backendBuckets/" in str(part):
        yield last(part)


class ControllersWork:
    """It has nothing unless the cluster is being deleted."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._tags = cluster_tags(project.cluster)
        rules = (
            [rule["name"] for rule in project.listed("firewalls") if self.has_rule(rule)] if project.teardown else []
        )
        self._identifiers = {each for name in rules for each in _identifiers(name)}
        self._identifiers |= {each[:8] for each in self._identifiers if len(each) == 16}
        # Without it, no more is read, so other clusters need no permissions for those collections.
        self.has_ingress = any(name.startswith(_OF_INGRESS) for name in rules)
        if self.has_ingress:
            self._identifiers |= {each for item in self._url_maps() for each in _identifiers(item["name"])}

    def _url_maps(self) -> Iterable[Json]:
        """An Ingress's front has an ID of its own, which only the backends of its URL map tie to the cluster."""
        for item in self._project.global_and_regional("urlMaps"):
            if (services := list(_services(item))) and all(map(self._has_name, services)):
                yield item

    def has_rule(self, rule: Json) -> bool:
        """As with kOps, a rule that somebody named after the cluster counts too."""
        name, targets = rule["name"], set(rule.get("targetTags", ()))
        is_named = _CONTROLLERS_NAME.fullmatch(name) or name.endswith(f"-{dashed(self._project.cluster.name)}")
        return bool(self._project.teardown and is_named and targets and targets <= self._tags)

    def _has_name(self, name: str) -> bool:
        return not self._identifiers.isdisjoint(_identifiers(name))

    def has(self, item: Json) -> bool:
        return self._has_name(item["name"])


def serving_only_cluster(project: Project) -> list[Json]:
    """The regional backend services, whoever made them, with no backends but the cluster's groups, which they hold."""
    if not project.teardown:
        return []
    services = project.listed("backendServices")
    groups = {
        manager["selfLink"].replace("/instanceGroupManagers/", "/instanceGroups/") for manager in project.managers
    }
    return [
        service
        for service in services
        if service.get("backends") and all(backend["group"] in groups for backend in service["backends"])
    ]
