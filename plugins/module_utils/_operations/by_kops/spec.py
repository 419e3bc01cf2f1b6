"""The spec that is stored for kops. Whether it is valid is for that kops to say, whatever its version."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._common.data import Json, dig
from ..._common.errors import Problem, refuse
from ..._spec.cluster import Cluster, version_tuple
from ..._spec.defaults import with_defaults
from ..._spec.validation.fields import GROUP_NAME
from ..._spec.validation.formats import ssh_public_key
from ..._store.kinds import with_generations
from ..workspace import Workspace

_RETENTION = "backupRetentionDays"


def spec_to_store(workspace: Workspace, cluster: Cluster, stored: Cluster | None) -> Cluster:
    """With the defaults that every kOps stores, such as address ranges, which must never change by themselves."""
    refuse(_problems(cluster, stored))
    filled = with_defaults(cluster, stored, workspace.lookup(cluster), workspace.channel(None))
    before = {etcd.get("name"): etcd for etcd in stored.etcd_clusters} if stored else {}
    etcd_clusters = [_keeping_retention(etcd, before.get(etcd.get("name"))) for etcd in cluster.etcd_clusters]
    return replace(filled, spec=filled.spec | ({"etcdClusters": etcd_clusters} if etcd_clusters else {}))


def _keeping_retention(etcd: Json, before: Json | None) -> Json:
    """Older releases lack this field, so it is not added."""
    days = dig(before, f"manager.{_RETENTION}")
    return etcd if days is None else etcd | {"manager": {_RETENTION: days, **etcd.get("manager", {})}}


def _problems(cluster: Cluster, stored: Cluster | None) -> Iterator[Problem]:
    """Only in what we rely on ourselves."""
    try:
        version_tuple(cluster.get("kubernetesVersion") or (stored.get("kubernetesVersion", "") if stored else ""))
    except ValueError:
        yield Problem("spec.kubernetesVersion", "is missing or malformed; name a version that your kops supports")
    for group in cluster.groups:
        if fault := GROUP_NAME(group.name):
            yield Problem(f"InstanceGroup[{group.name}].metadata.name", fault)
    for index, key in enumerate(cluster.ssh_keys):
        if fault := ssh_public_key(key):
            yield Problem(f"SSHCredential[{index}].spec.publicKey", fault)


def as_it_will_be_stored(cluster: Cluster, stored: Cluster | None) -> Cluster:
    """kops copies the metadata into the completed spec, so other stamps would be a change."""
    created = stored.metadata.get("creationTimestamp") if stored else None
    stamped = replace(cluster, metadata=cluster.metadata | {"creationTimestamp": created})
    return with_generations(stamped, stored)
