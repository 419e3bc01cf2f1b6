"""Security groups and their rules. As with kOps, a rule that the spec does not call for is removed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._common.data import Json
from ..._common.errors import CloudError
from ..._plan.resource import Found, Resource, Scope
from ..._spec.labels import ROLE_NAMES
from .. import api, names
from ..model.firewall import IP_IN_IP, Rule
from .base import RestKind


class SecurityGroups(RestKind):
    name = "security-group"
    collection = api.SECURITY_GROUPS

    def items(self) -> Iterable[Json]:
        own = {names.security_group_name(self.cluster, role) for role in ROLE_NAMES} | self.project.api_names()
        return [group for group in super().items() if group["name"] in own or self._is_controllers(group)]

    def _is_controllers(self, group: Json) -> bool:
        """The cloud controller makes one for a Service, and puts it on the nodes' ports."""
        project = self.project
        ending = f" Service LoadBalancer in cluster {project.controller_name}"
        if not (project.teardown and group["name"].startswith("lb-sg-") and group["description"].endswith(ending)):
            return False
        on_nodes = any(group["id"] in port["security_groups"] for port in project.ports().values())
        return on_nodes or project.controller_name == self.cluster.name


class Rules(RestKind):
    name = "security-group-rule"
    collection = api.RULES
    uses = (SecurityGroups.name,)
    lingers = True

    def observe(self, scope: Scope) -> Iterator[Found]:
        """A group's rules go with it."""
        groups = scope.found(SecurityGroups.name)
        group_names = {group.outputs["id"]: group.name for group in groups}
        wanted = {resource.name for resource in scope.wanted(SecurityGroups.name)}
        seen = set()
        for group in (group for group in groups if group.name in wanted):
            for item in group.fields["security_group_rules"]:
                name = str(_rule(item, group_names))
                yield Found(f"{name} ({item['id']})" if name in seen else name, outputs={"id": item["id"]})
                seen.add(name)

    def in_words(self, name: str, fields: Json) -> str:
        everywhere = "::/0" if ": IPv6 " in name else "0.0.0.0/0"
        return name.replace(" from anywhere", f" from {everywhere}").replace(" to anywhere", f" to {everywhere}")

    def create(self, resource: Resource) -> Json:
        try:
            self.api.create(self.collection, resource.settings)
        except CloudError as error:
            if error.code != "SecurityGroupRuleExists":  # a new group already has those for egress
                raise
        return {}


def _rule(item: Json, group_names: dict[str, str]) -> Rule:
    remote = item.get("remote_group_id") or item.get("remote_address_group_id")
    return Rule(
        group_names[item["security_group_id"]],
        {"ipip": IP_IN_IP, "6": "tcp", "17": "udp"}.get(item["protocol"], item["protocol"]),
        (item["port_range_min"], item["port_range_max"]) if item["port_range_min"] else None,
        remote and group_names.get(remote, remote),
        item.get("remote_ip_prefix"),
        item["direction"],
        item["ethertype"],
    )
