"""What an instance was made from, beside what its group would make one from now."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._plan.values import Key

# What can be changed on a running instance, by names such as `tags.team`. The first word names the part.
Settings = Mapping[str, Any]


def named(part: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{part}.{key}": value for key, value in values.items()}


def part_of(settings: Settings, part: str) -> dict[str, Any]:
    return {name.partition(".")[2]: value for name, value in settings.items() if name.startswith(f"{part}.")}


def amendments(given: Settings, wanted: Settings) -> dict[str, Any]:
    """In `given`, None stands for a value that is not certain. In the answer, it stands for a removal."""
    names = sorted(given.keys() | wanted.keys())
    return {name: wanted.get(name) for name in names if given.get(name) is None or given[name] != wanted.get(name)}


@dataclass(frozen=True)
class Blueprint:
    # The digest of the nodeup configuration that its boot script insists on. It is empty for a bastion.
    config: str = ""
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    """As far as the cloud can tell, which knows only the digest of a nodeup configuration."""

    booted: Blueprint = Blueprint()
    wanted: Blueprint = Blueprint()
    # The names of the other fields that differ. Only a new instance can have those.
    boot_fields: tuple[str, ...] = ()
    # Whether the cloud ties the instance to an earlier template, and `Fleet.amend` can tie it to the wanted one.
    is_tied_to_former: bool = False
    # The resource of a plan that stands for the instance, where `Fleet.amend` does all that its update would.
    resource: Key | None = None
