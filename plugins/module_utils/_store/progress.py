"""How far a cluster has come, as its files tell it."""

from __future__ import annotations

from typing import Literal

from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content
from .stored import COMPLETED, KOPS_VERSION_FILE, read_parsed

# Tells a cluster that is half made or half deleted from one that has lost something.
UNFINISHED = OWN_FILES + "unfinished.json"
Work = Literal["create", "delete"]


def is_applied(home: ClusterFolder) -> bool:
    """Only an apply writes any of these, so losing one does not make the cluster new."""
    return KOPS_VERSION_FILE in home.entries or COMPLETED in home.entries or bool(home.paths("igconfig/"))


def unfinished_work(folder: ClusterFolder) -> tuple[Work, str] | None:
    """What was begun, and in which account or project."""

    def parse(data: bytes) -> tuple[Work, str]:
        content = own_content(data)
        return content["work"], content["where"]

    return read_parsed(folder, UNFINISHED, parse)


def begin_work(folder: ClusterFolder, work: Work, where: str) -> None:
    if unfinished_work(folder) != (work, where):
        folder.write(UNFINISHED, own_bytes({"work": work, "where": where}))
