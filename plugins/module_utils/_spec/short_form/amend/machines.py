"""Changes to the machines of a stored cluster's groups."""

from __future__ import annotations

from ...._common.data import Json
from ...._common.errors import Problem, Refused
from ...._common.log import log
from ..groups import MACHINE_OPTIONS
from .draft import Draft


def change_machines(draft: Draft) -> None:
    given = draft.given
    for prefix, role in (("control_plane", "ControlPlane"), ("node", "Node"), ("bastion", "Bastion")):
        for suffix in ("size", *MACHINE_OPTIONS):
            if (option := f"{prefix}_{suffix}") not in given:
                continue
            names = draft.require_workers(option) if role == "Node" else draft.in_role(role)
            if not names:
                raise Refused([Problem(option, f"has no effect, as no group has the role {role}; remove it")])
            for group in map(draft.groups.__getitem__, names):
                if suffix == "size":
                    _change_types(group, given[option])
                else:
                    group[MACHINE_OPTIONS[suffix]] = given[option]
    if "associate_public_ip" in given:
        draft.require_workers("associate_public_ip")
        for name in draft.usual_groups():
            draft.groups[name]["associatePublicIp"] = given["associate_public_ip"]
    if "image" in given:
        _change_shared_image(draft)


def _change_types(group: Json, types: list[str]) -> None:
    """What else a mixed instances policy says, such as the share of spot instances, stays."""
    policy = group.get("mixedInstancesPolicy", {})
    group["machineType"] = types[0]
    if len(types) > 1 or policy.keys() > {"instances"}:
        group["mixedInstancesPolicy"] = {**policy, "instances": types}
    elif "instances" in policy and policy["instances"] != types:
        del group["mixedInstancesPolicy"]


def _change_shared_image(draft: Draft) -> None:
    """A group whose stored image differs from the rest has one of its own, as if its option had been repeated."""
    given, image = draft.given, draft.given["image"]
    own_option = {"Master": "control_plane_image", "Node": "node_image", "Bastion": "bastion_image"}
    if "node_image" not in given:
        draft.require_workers("image")
    names = [name for name in draft.usual_groups() if own_option.get(draft.groups[name]["role"]) not in given]
    images = [draft.groups[name]["image"] for name in names if "image" in draft.groups[name]]
    shared = image if image in images else next(iter(images), None)
    for name in names:
        if draft.groups[name].get("image") in (None, shared):
            draft.groups[name]["image"] = image
        else:
            log.warning("%s keeps an image of its own; change it with its role's option, such as node_image", name)
