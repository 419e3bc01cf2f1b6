"""The hosts of the inventory plugin, as plain data that can be cached. Nothing in it is secret."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..._common.concurrency import background
from ..._common.data import Json
from ..._model.fleet import Instance
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..access import Access
from ..store_scan import scan_store
from ..task import Task
from ..workspace import is_cluster_name
from .shared_workspace import SharedWorkspace


@dataclass(frozen=True, kw_only=True)
class InventoryTask(Task):
    hosts: str
    clusters: list[str]


def read_inventory(task: InventoryTask) -> Json:
    workspace = SharedWorkspace(task)
    store = workspace.state_store

    def look(folder: ClusterFolder, cluster: Cluster) -> Json:
        access = Access(workspace.for_cluster(cluster), folder, cluster)
        wanted = task.hosts == "instances" and access.is_provisioned
        return {"variables": _cluster_variables(access), **(_machines(access) if wanted else {"instances": []})}

    stored = filter(is_cluster_name, workspace.stores.of(store).folders(store))
    names = [name for name in stored if any(fnmatchcase(name, pattern) for pattern in task.clusters)]
    scan = scan_store(workspace, look, names)
    connection = {"state_store": store, "mock": workspace.sandboxed}
    return {"connection": connection, "clusters": scan.found, "unreadable": scan.errors}


def _cluster_variables(access: Access) -> Json:
    cluster = access.cluster
    return {
        "cloud": cluster.cloud,
        "kubernetes_version": cluster.get("kubernetesVersion"),
        "applied": access.is_provisioned,
        "zones": sorted({zone for group in cluster.groups for zone in cluster.zones_of(group)}),
        "instance_groups": [group.name for group in cluster.groups],
        "labels": cluster.metadata.get("labels", {}),
        "cloud_labels": cluster.get("cloudLabels", {}),
    }


def _machines(access: Access) -> Json:
    fleet, groups = access.fleet, access.cluster.groups_by_name
    balancer = background(fleet.bastion_host)
    instances = [
        _instance_variables(instance, groups[name].role if name in groups else None)
        for name, group in sorted(fleet.groups().items())
        for instance in sorted(group.instances, key=lambda instance: instance.name or instance.id)
        if instance.state in ("pending", "running") and (instance.private_ip or instance.public_ip)
    ]
    bastions = (each["public_ip"] for each in instances if each["role"] == "Bastion" and each["state"] == "running")
    bastion = balancer.result() or next(filter(None, bastions), None)
    return {"instances": instances, "bastion": bastion, "project": access.cluster.get("project")}


def _instance_variables(instance: Instance, role: str | None) -> Json:
    """A group that has left the stored spec has no role."""
    return {
        "instance_id": instance.id,
        "instance_name": instance.name or instance.id,
        "instance_group": instance.group,
        "role": role,
        "zone": instance.zone,
        "machine_type": instance.machine_type,
        "state": instance.state,
        "private_ip": instance.private_ip,
        "public_ip": instance.public_ip,
        "needs_update": bool(instance.outdated) or instance.detached,
    }
