"""Opening kops for a task."""

from __future__ import annotations

from contextlib import AbstractContextManager

from ..._kops.kops import Kops, open_kops
from ..._spec.cluster import Cluster
from ..._spec.lookup import Lookup
from ..._spec.pins import with_pins
from ..._store.stored import read_settings
from ..access import Access


def kops_for(access: Access, cluster: Cluster | None = None) -> AbstractContextManager[Kops]:
    """With the spec of `access`, unless another is given. Machines that the built-in engine chose stay chosen."""
    workspace, pins = access.workspace, read_settings(access.folder).pins
    effective = with_pins(cluster or access.cluster, pins, workspace.state_store, Lookup())
    return open_kops(workspace.task.params, workspace.sessions, effective)


def api_url(access: Access) -> str:
    with kops_for(access) as kops:
        return kops.api_url
