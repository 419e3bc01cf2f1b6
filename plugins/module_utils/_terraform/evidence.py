"""What the output is made from."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .._common.data import Json
from .._model.context import Context
from .._plan.plan import Plan
from .._plan.resource import Found, Resource
from .._plan.values import Key


@dataclass(frozen=True)
class Evidence:
    """What is wanted and what exists, as the planner saw it."""

    context: Context
    wanted: Mapping[Key, Resource]
    found: Mapping[Key, Found]
    # What references resolve to. Translating adds the digests of files, and blanks for addresses yet unknown.
    outputs: dict[Key, Json]
    # What a direct apply would do.
    plan: Plan
    # What an upgrade holds back.
    held: Collection[Key] = ()
    # What `lifecycle_overrides` leaves to others.
    overridden: Collection[Key] = ()
    # What earlier output has given to Terraform.
    managed_before: Collection[Key] = ()
    # Whether the cluster was applied directly before it came to Terraform.
    was_direct: bool = False
