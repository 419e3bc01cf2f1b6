"""A cluster's health and instances, as kops sees them."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from ..._common.concurrency import TimedOut, wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError
from ..._kops.kops import Kops, Machine
from ..._roll.health import Failure
from ..._store.outdated import read_marks
from ..access import Access
from ..orchestration.status import status_of

OUTDATED = "it is older than a change to its group"


def marked_groups(access: Access) -> set[str]:
    """Those with instances from before a change that kops cannot see in them, such as a new secret."""
    marks = read_marks(access.folder)
    listed = access.fleet.groups().values() if marks else ()
    return {group.name for group in listed if any(instance.id in marks for instance in group.instances)}


def watch_health(access: Access, timeout: float) -> Json:
    with access.kops() as kops:
        url, verdict = kops.api_url, dict[str, Json]()

        def is_healthy() -> bool:
            verdict["last"] = _validation(kops, url)
            return not verdict["last"].get("failures")

        with contextlib.suppress(TimedOut):
            wait_until(is_healthy, f"{access.cluster.name} to be healthy", timeout)
        machines, counts = kops.machines(), kops.counts()
    ready = {node["name"] for node in verdict["last"].get("nodes", ()) if node.get("status") == "True"}
    roles = {group.name: group.role for group in access.cluster.groups}
    marked = marked_groups(access)
    machines = [replace(each, needs_update=True) if each.group in marked else each for each in machines]
    instances = [_instance(machine, roles.get(machine.group), ready) for machine in machines]
    groups = {
        name: {
            "role": roles.get(name),
            **{f"{column.lower()}_size": numbers.get(column) for column in ("MIN", "MAX", "TARGET")},
            **{key: sum(each[key] for each in instances if each["group"] == name) for key in ("ready", "needs_update")},
        }
        for name, numbers in counts.items()
    }
    failures = [
        Failure(each.get("type", ""), each.get("name", ""), each["message"], dig(each, "instanceGroup.metadata.name"))
        for each in verdict["last"].get("failures", ())
    ]
    return status_of(access.cluster.name, failures, instances, groups) | {"exists": True, "api_server": url}


def _validation(kops: Kops, url: str) -> Json:
    try:
        return kops.validation()
    except KopsError as error:
        return {"failures": [{"type": "API", "name": url, "message": str(error)}]}


def _instance(machine: Machine, role: str | None, ready: set[str]) -> Json:
    details = machine.details
    return {
        **dict.fromkeys(("provider_id", "zone", "cordoned", "kubelet_version")),  # kops does not tell
        "id": machine.id,
        "name": machine.id,
        "group": machine.group,
        "role": role,
        "machine_type": details.get("machineType"),
        "private_ip": details.get("internalIP") or None,
        "public_ip": details.get("externalIP") or None,
        "state": "warm" if details.get("state") == "WarmPool" else "running",
        "detached": details["status"] == "Detached",
        "node": machine.node,
        "ready": role == "Bastion" or machine.node in ready,
        "needs_update": machine.needs_update,
        "reasons": [OUTDATED] if machine.needs_update else [],
    }
