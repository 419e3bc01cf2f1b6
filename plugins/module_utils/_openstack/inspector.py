"""What OpenStack can tell about a cluster that is not well. Nova shows user data only to administrators."""

from __future__ import annotations

from types import MappingProxyType

from .._model.fleet import Instance
from .._model.inspector import Inspector, Target, Vital
from .._plan.resource import Found, Scope
from . import api

_CONSOLE_LINES = 1000
# Octavia's operating statuses of a member that gets connections.
_SERVING = ("ONLINE", "NO_MONITOR")
_VITALS = {
    **dict.fromkeys(("network", "subnet", "router", "router-interface", "floating-ip"), Vital("route")),
    "port": Vital("firewall", ["security_groups"]),
    **dict.fromkeys(("security-group", "security-group-rule"), Vital("firewall")),
    **dict.fromkeys(("load-balancer", "pool", "health-monitor"), Vital("balancer")),
    "listener": Vital("balancer", ["default_pool_id"]),
    "pool-member": Vital("balancer", ["weight"]),
    "dns-record": Vital("dns"),
    "server": Vital("machines"),
}


class OpenStackInspector(Inspector):
    vitals = MappingProxyType(_VITALS)

    def __init__(self, client: api.Api) -> None:
        self._api = client

    def console(self, instance: Instance) -> str:
        path, body = f"{api.SERVERS.path}/{instance.id}/action", {"os-getConsoleOutput": {"length": _CONSOLE_LINES}}
        return str(self._api.call("POST", api.SERVERS.service, path, body).get("output") or "")

    def targets(self, seen: Scope) -> dict[str, list[Target]]:
        members = seen.found("pool-member")
        return {
            pool.name: [_target(member) for member in members if member.outputs["pool_id"] == pool.outputs["id"]]
            for pool in seen.found("pool")
        }

    def attachments(self, seen: Scope) -> dict[str, list[str]]:
        volumes = seen.found("volume")
        return {each.name: [held["server_id"] for held in each.fields.get("attachments", ())] for each in volumes}

    def placeholders(self, seen: Scope) -> list[str]:
        """Until it is deleted, a cluster owns only its placeholders."""
        return [record.name for record in seen.found("dns-record") if record.owned]


def _target(member: Found) -> Target:
    status = member.fields["operating_status"]
    return Target(member.name, status in _SERVING, status)
