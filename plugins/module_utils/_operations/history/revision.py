"""Going back to the spec of an earlier record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ..._common.errors import Problem, Refused
from ..._common.log import log
from ..._spec.cluster import Cluster
from ..._spec.parse import Manifest
from ..._store.cluster_folder import ClusterFolder
from ..._store.history import Record, read_history
from ..orchestration.spec_update import Basis, Intent
from .specs import cluster_in, pins_in, ssh_keys_in


def find_revision(records: Sequence[Record], revision: int) -> Record:
    if found := next((record for record in records if record.revision == revision), None):
        return found
    if not records:
        raise Refused([Problem("revision", "no cluster of this name has a history here; check name and state_store")])
    cause = f"{revision} is not in the history, which holds {records[0].revision} to {records[-1].revision}"
    raise Refused([Problem("revision", f"{cause}; kops_history_info lists them")])


def at_revision(intent: Intent, folder: ClusterFolder, name: str, revision: int) -> Intent:
    records = read_history(folder)
    record = find_revision(records, revision)
    cluster = cluster_in(record.spec)
    if cluster.name != name:
        remedy = "the history was copied here, so describe the cluster with a manifest instead"
        raise Refused([Problem("revision", f"{revision} is a spec of {cluster.name}; {remedy}")])
    keys = cluster.ssh_keys
    if _has_other_key_change(records[records.index(record) :]):
        log.warning("The SSH keys stay as they are, as they were changed on their own after revision %d.", revision)
        keys = ()
    manifest = Manifest(replace(cluster, groups=(), ssh_keys=(), objects=()), cluster.groups, keys, cluster.objects)

    def described(stored: Cluster | None) -> Manifest:
        later = [group.name for group in stored.groups if group.name not in cluster.groups_by_name] if stored else []
        if staying := [group for group in later if not intent.removes(group)]:
            remedy = "To remove them, set purge_instance_groups."
            log.warning(
                "These groups stay, although revision %d lacks them: %s. %s", revision, ", ".join(staying), remedy
            )
        return manifest

    return replace(intent, manifest=described, basis=Basis(cluster, pins_in(record.spec)))


def _has_other_key_change(records: Sequence[Record]) -> bool:
    """Undoing a change of the spec must not let in a key that was revoked since."""
    return any(
        later.action != "spec" and ssh_keys_in(later.spec) != ssh_keys_in(earlier.spec)
        for earlier, later in pairwise(records)
    )
