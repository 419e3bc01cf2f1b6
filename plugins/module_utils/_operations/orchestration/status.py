"""A cluster's status, in the shape that both engines give it."""

from __future__ import annotations

from dataclasses import asdict

from ..._common.data import Json
from ..._common.errors import KopsError
from ..._roll.health import Failure


def status_of(name: str, found: list[Failure], instances: list[Json], groups: Json) -> Json:
    return {
        "name": name,
        "healthy": not found,
        "failures": list(map(asdict, found)),
        "needs_update": any(instance["needs_update"] for instance in instances),
        "instances": instances,
        "instance_groups": groups,
    }


def unhealthy(head: str, status: Json, *remedies: str) -> KopsError:
    lines = (f"- {failure['message']}" for failure in status["failures"])
    return KopsError("\n".join([head, *lines, *remedies]), **status)
