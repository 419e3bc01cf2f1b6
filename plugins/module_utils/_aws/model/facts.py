"""What the model must know about the machines that a spec names, and where the spec contradicts it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..._common.errors import Problem
from ..._spec.cluster import Group
from ..._spec.lookup import MachineType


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


def named_types(group: Group) -> list[tuple[str, str]]:
    """Each instance type with the field that names it. The launch template's comes first."""
    fields = [("machineType", group.get("machineType", ""))]
    fields += [("mixedInstancesPolicy.instances", name) for name in group.get("mixedInstancesPolicy.instances", ())]
    return [(origin, name) for origin, names in fields for name in names.split(",") if name]


def machine_problems(group: Group, facts: Facts, region: str) -> Iterator[Problem]:
    path = f"instanceGroups[{group.name}].spec"
    image = facts.images.get(group.spec["image"])
    if image is None:
        message = f"{region} has no image {group.spec['image']}; give an AMI's ID, owner/name or ssm:parameter"
        yield Problem(f"{path}.image", message)
    main = None
    for origin, name in named_types(group):
        machine = facts.instance_types.get(name)
        main = main or machine
        if machine is None:
            yield Problem(f"{path}.{origin}", f"{region} has no instance type {name}; choose another")
        elif image and image.architecture not in machine.architectures:
            yield Problem(f"{path}.{origin}", f"{name} cannot run the {image.architecture} image; change one of them")
        elif main and origin != "machineType" and machine.gpu != main.gpu:
            yield Problem(f"{path}.{origin}", f"{name} mixes types with and without a GPU; give it a group of its own")
