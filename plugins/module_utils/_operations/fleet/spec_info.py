"""The use cases of `kops_cluster_info` and `kops_instance_group_info`."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json
from ..._plan.redact import shown
from ..._spec.cluster import API_VERSION, CLUSTER_LABEL, Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import COMPLETED, KOPS_VERSION_FILE, home_of, read_config, read_settings
from ..store_scan import InfoTask, listing
from ..workspace import Workspace


def cluster_info(task: InfoTask) -> Json:
    def look(folder: ClusterFolder, cluster: Cluster) -> list[Json]:
        home = home_of(folder, cluster)
        definition = _visible(task, documents_of(cluster))
        spec = definition[0]["spec"]
        if task.completed:
            completed = read_config(home, COMPLETED)
            spec = _visible(task, completed.spec) if completed else None
        return [
            {
                "name": cluster.name,
                "cloud": cluster.cloud,
                "kubernetes_version": cluster.get("kubernetesVersion"),
                "applied": KOPS_VERSION_FILE in home.entries,
                "deletion_protection": read_settings(folder).deletion_protection,
                "instance_groups": [group.name for group in cluster.groups],
                "spec": spec,
                "definition": definition,
            }
        ]

    return listing(Workspace(task), task.name, "clusters", look)


def instance_group_info(task: InfoTask) -> Json:
    def look(_folder: ClusterFolder, cluster: Cluster) -> list[Json]:
        wanted = (group for group in cluster.groups if task.name in (None, group.name))
        documents = ((group, _visible(task, group.document())) for group in wanted)
        return [
            {"cluster": cluster.name, "name": group.name, "role": group.role, "spec": each["spec"], "definition": each}
            for group, each in documents
        ]

    return listing(Workspace(task), task.cluster, "instance_groups", look)


def _visible(task: InfoTask, value: Any) -> Any:
    return value if task.reveal else shown(value)


def documents_of(cluster: Cluster) -> list[Json]:
    metadata = {"name": "admin", "labels": {CLUSTER_LABEL: cluster.name}}
    header = {"apiVersion": API_VERSION, "kind": "SSHCredential", "metadata": metadata}
    keys = (header | {"spec": {"publicKey": key}} for key in cluster.ssh_keys)
    return [cluster.document(), *(group.document() for group in cluster.groups), *keys, *cluster.objects]
