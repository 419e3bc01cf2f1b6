"""Moving a cluster to another release of kOps rolls every group, so a task has to allow it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._common.errors import Problem
from ..._spec.cluster import version_tuple
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import KOPS_VERSION_FILE


def release_problems(params: Json, home: ClusterFolder, own: str) -> Iterator[Problem]:
    """`own` is the release that the task would apply the cluster as."""
    last = (home.read(KOPS_VERSION_FILE) or b"").decode().strip()
    if last and last != own:
        option = "allow_kops_downgrade" if _is_newer(last, own) else "allow_kops_upgrade"
        if not params.get(option):
            cause = f"kOps {last} last applied this cluster, and this would move it to kOps {own}"
            yield Problem(option, f"{cause}; set it to true to go ahead, or use engine: kops with a kops {last}")


def _is_newer(last: str, own: str) -> bool:
    try:
        return version_tuple(last) > version_tuple(own)
    except ValueError:
        return True
