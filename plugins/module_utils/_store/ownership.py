"""The record that Terraform owns a cluster, and of what it was given."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from .._plan.values import Key
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content
from .stored import read_parsed

OWNERSHIP = OWN_FILES + "terraform.json"


@dataclass(frozen=True)
class Ownership:
    # By address, the resource that each block of the last output stands for.
    managed: dict[str, Key] = field(default_factory=dict)
    # The addresses of what existed before Terraform was given it.
    imported: list[str] = field(default_factory=list)
    # The addresses of what has left the output but must not be destroyed.
    released: list[str] = field(default_factory=list)
    # What has left the output, and is for Terraform to destroy.
    leaving: list[Key] = field(default_factory=list)
    # Whether the cluster was applied directly before it came to Terraform.
    was_direct: bool = False

    def render(self) -> bytes:
        return own_bytes(asdict(self))


def is_owned_by_terraform(folder: ClusterFolder) -> bool:
    return OWNERSHIP in folder.entries


def read_ownership(folder: ClusterFolder) -> Ownership | None:
    def parse(data: bytes) -> Ownership:
        content = own_content(data)
        managed = {address: Key(*key) for address, key in dict(content["managed"]).items()}
        leaving = [Key(*key) for key in content["leaving"]]
        return Ownership(managed, list(content["imported"]), list(content["released"]), leaving, content["was_direct"])

    return read_parsed(folder, OWNERSHIP, parse)
