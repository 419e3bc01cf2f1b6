"""What Google Cloud can tell about a cluster that is not well."""

from __future__ import annotations

from types import MappingProxyType

from .._common.concurrency import parallel
from .._common.data import Json
from .._model.fleet import Instance
from .._model.inspector import Inspector, Target, Vital, config_digest
from .._plan.resource import Found, Scope
from .compute import Compute, metadata_of
from .model.templates import SCRIPT_KEYS, boot_data
from .place import API_ROOT, LINK_ROOT, last

_CONSOLE_BYTES = 65536
_VITALS = {
    **dict.fromkeys(("network", "subnetwork", "alias-range"), Vital("route")),
    "router": Vital("route", ["nats"]),
    "firewall": Vital("firewall", ["allowed", "disabled", "sourceTags", "targetTags"]),
    **dict.fromkeys(("address", "forwarding-rule", "health-check", "http-health-check"), Vital("balancer")),
    "target-pool": Vital("balancer", ["healthChecks"]),
    "backend-service": Vital("balancer", ["backends", "healthChecks"]),
    "dns-record": Vital("dns"),
    **dict.fromkeys(("service-account", "project-binding", "bucket-binding"), Vital("permission")),
    "instance-template": Vital("machines"),
    "group-manager": Vital("machines", ["targetPools"]),
}


class GceInspector(Inspector):
    vitals = MappingProxyType(_VITALS)

    def __init__(self, compute: Compute) -> None:
        self._compute = compute

    def _link(self, instance: Instance) -> str:
        return self._compute.place.link("instances", instance.name, instance.zone)

    def _ask(self, method: str, link: str, body: Json | None = None, **query: int) -> Json:
        return self._compute.session.call(method, link.replace(LINK_ROOT, API_ROOT), body, **query)

    def console(self, instance: Instance) -> str:
        """A negative start counts from the end."""
        return str(self._ask("GET", f"{self._link(instance)}/serialPort", start=-_CONSOLE_BYTES).get("contents", ""))

    def targets(self, seen: Scope) -> dict[str, list[Target]]:
        def of_service(service: Found) -> list[Target]:
            return self._healths(service, [{"group": each["group"]} for each in service.fields.get("backends", ())])

        def of_pool(pool: Found) -> list[Target]:
            return self._healths(pool, [{"instance": link} for link in pool.fields.get("instances", ())])

        return {
            f"{kind} {each.name}": read(each)
            for kind, read in (("backend-service", of_service), ("target-pool", of_pool))
            for each in seen.found(kind)
            if each.name in {resource.name for resource in seen.wanted(kind)}
        }

    def _healths(self, balancer: Found, questions: list[Json]) -> list[Target]:
        replies = parallel(lambda body: self._ask("POST", f"{balancer.outputs['link']}/getHealth", body), questions)
        states = (state for reply in replies for state in reply.get("healthStatus", ()))
        return [
            Target(last(each["instance"]), each["healthState"] == "HEALTHY", each["healthState"]) for each in states
        ]

    def attachments(self, seen: Scope) -> dict[str, list[str]]:
        return {disk.name: list(map(last, disk.fields.get("users", ()))) for disk in seen.found("disk") if disk.owned}

    def placeholders(self, seen: Scope) -> list[str]:
        """Until it is deleted, a cluster owns only its placeholders."""
        return [record.name.partition(" in ")[0] for record in seen.found("dns-record") if record.owned]

    def group_digests(self, seen: Scope) -> dict[str, str | None]:
        templates = seen.found("instance-template")
        return {each.group: config_digest(*each.fields["bootData"].values()) for each in templates if each.group}

    def instance_digest(self, instance: Instance) -> str | None:
        metadata = metadata_of(self._compute.get(self._link(instance)) or {})
        return config_digest(*boot_data({key: metadata.get(key, "") for key in SCRIPT_KEYS}).values())
