"""What ties a manager's instances to their templates."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from .._common.concurrency import wait_until
from .._common.data import Json, dig
from .._common.errors import CloudError
from .compute import Compute, is_in_use, metadata_of
from .model.templates import GROUP_KEY
from .place import last

_REFRESHES_WITHIN = 600


def group_of(template: Json) -> str:
    return metadata_of(template["properties"]).get(GROUP_KEY, "")


def template_link(member: Json) -> str:
    return str(dig(member, "version.instanceTemplate", ""))


def templates_in_use(compute: Compute, managers: Iterable[Json]) -> set[str]:
    members = (member for manager in managers for member in compute.members(manager["selfLink"]))
    return {template_link(member) for member in members if member.get("currentAction") != "DELETING"}


def refresh(compute: Compute, manager: str, instances: Collection[str]) -> None:
    """Gives them the labels and metadata of the manager's template. Google refuses if that would take a restart.

    See "Selectively apply VM configuration updates in a MIG" in Compute Engine's documentation.
    """
    body = {"instances": sorted(instances), "minimalAction": "REFRESH", "mostDisruptiveAllowedAction": "REFRESH"}
    compute.write("POST", f"{manager}/applyUpdatesToInstances", body, requestId=None)  # It takes none, and needs none.

    def have_moved() -> bool:
        wanted = compute.shown(manager).get("instanceTemplate")
        named = (member for member in compute.members(manager) if member["instance"] in instances)
        return all(template_link(member) == wanted for member in named)

    # The operation only flags the instances.
    wait_until(have_moved, f"the instances of {last(manager)} to be refreshed", _REFRESHES_WITHIN)


def retire_template(compute: Compute, link: str, managers: Iterable[Json]) -> None:
    """Google would delete one that instances run from, but kops-controller reads it to identify their nodes."""
    if link in templates_in_use(compute, managers):
        return
    try:
        compute.delete(link)
    except CloudError as error:
        if not is_in_use(error):  # by the group's manager in another zone, which retires it in its turn
            raise
