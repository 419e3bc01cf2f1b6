"""What the model must know about the machines that a spec names, and where the spec contradicts it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..._common.errors import Problem
from ..._spec.cluster import Group
from ..._spec.lookup import MachineType
from ..._spec.validation.section import path_of


@dataclass(frozen=True)
class Image:
    id: str
    root_device: str
    architecture: str


@dataclass(frozen=True)
class InstanceType(MachineType):
    local_disks: int = 0


@dataclass(frozen=True)
class Facts:
    """By the names in the spec. What EC2 does not know is left out."""

    images: Mapping[str, Image]
    instance_types: Mapping[str, InstanceType]
    # The roles in each instance profile that a group names as an existing one.
    profile_roles: Mapping[str, Sequence[str]] = field(default_factory=dict)


def named_types(group: Group) -> list[str]:
    """The launch template's comes first."""
    lists = [group.get("machineType", ""), *group.get("mixedInstancesPolicy.instances", ())]
    return [name for names in lists for name in names.split(",") if name]


def image_problems(group: Group, facts: Facts, region: str) -> Iterator[Problem]:
    path, name = f"{path_of(group)}.spec.image", group.spec["image"]
    image = facts.images.get(name)
    if image is None:
        yield Problem(path, f"{region} has no image {name}; give an AMI's ID, owner/name or ssm:parameter")
        return
    for machine in named_types(group):
        if image.architecture not in facts.instance_types[machine].architectures:
            yield Problem(path, f"{machine} cannot run this {image.architecture} image; change one of them")
