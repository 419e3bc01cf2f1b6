"""One workspace for a task that reads many clusters and writes nothing."""

from __future__ import annotations

import copy
from dataclasses import replace

from ..._sessions.shared import with_shared_reads
from ..._spec.cluster import Cluster
from ..._store.shared import SharingStores
from ..workspace import Workspace


class SharedWorkspace(Workspace):
    def connect(self) -> None:
        super().connect()
        self.stores = SharingStores(self.sessions)
        self.sessions = with_shared_reads(self.sessions)

    def for_cluster(self, cluster: Cluster, api_server: str | None = None) -> Workspace:
        """Returns the workspace that a task for this one cluster would have."""
        workspace = copy.copy(self)
        workspace.task = replace(self.task, api_server=api_server)
        # An OpenStack session takes its TLS setting from the spec, and puts its credentials into what the nodes get.
        if cluster.cloud == "openstack":
            workspace.sessions = Workspace(self.task).sessions
        return workspace
