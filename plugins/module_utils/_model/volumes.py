"""The sizes, in GB, that kOps gives disks on every cloud."""

from __future__ import annotations

from .._spec.cluster import Group

_ROOT_SIZES = {"Bastion": 32, "ControlPlane": 64, "APIServer": 128, "Node": 128}


def root_volume_size(group: Group) -> int:
    return int(group.get("rootVolumeSize") or _ROOT_SIZES[group.role])
