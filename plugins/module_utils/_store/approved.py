"""What the digest that was last applied still approves: the rest of an upgrade, and the roll."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field

from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content
from .stored import COMPLETED, CONFIG, GROUPS, OBJECTS, read_parsed

APPROVED = OWN_FILES + "approved.json"
# The spec and all that instances boot from. Only a person's change writes to these.
_SHAPES_INSTANCES = (CONFIG, GROUPS, OBJECTS, COMPLETED, "igconfig/", "pki/", "secrets/")


@dataclass(frozen=True)
class Grant:
    digest: str
    # The `state_of` the folder once the plan was applied. Any later change ends the grant.
    state: str = ""
    # The groups whose templates the plan has changed, and the IDs of the instances that it has named.
    groups: list[str] = field(default_factory=list)
    instances: list[str] = field(default_factory=list)
    # The groups that wait for an upgrade's last stage, and those of them whose size the plan changes.
    waiting: list[str] = field(default_factory=list)
    resized: list[str] = field(default_factory=list)
    # The changes that the plan has put off to that stage, and its risks, each by its name.
    postponed: list[str] = field(default_factory=list)
    risks: list[str] = field(default_factory=list)


def state_of(folder: ClusterFolder) -> str:
    """A digest of the files' versions. The folder's listing has them, so it costs no call."""
    versions = [(path, folder.entries[path].version) for path in folder.paths() if path.startswith(_SHAPES_INSTANCES)]
    return hashlib.sha256(json.dumps([folder.base, versions]).encode()).hexdigest()


def read_grant(folder: ClusterFolder, digest: str) -> Grant | None:
    """None unless this digest was the last to be applied here, and nobody has changed the cluster since."""
    grant = read_parsed(folder, APPROVED, lambda data: Grant(**own_content(data)))
    return grant if grant and (grant.digest, grant.state) == (digest, state_of(folder)) else None


def write_grant(folder: ClusterFolder, grant: Grant) -> None:
    """Under the lease. The folder must have been listed after the last change."""
    folder.write(APPROVED, own_bytes(asdict(grant) | {"state": state_of(folder)}))
