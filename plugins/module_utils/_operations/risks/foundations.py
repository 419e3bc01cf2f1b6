"""Changes to what stored data and running pods rely on."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import Refused
from ..._plan.risks import Hazard, Risk
from ..._spec.cluster import Cluster
from ..._spec.completion.access import issuer_of
from ..._spec.lookup import Lookup
from .transition import Transition

_ISSUER = "kubeAPIServer.serviceAccountIssuer"
_FURTHER_ISSUERS = "kubeAPIServer.additionalServiceAccountIssuers"
_OWN_ENCRYPTION = "kubeAPIServer.encryptionProviderConfig"


def encryption_dropped(move: Transition) -> Iterator[Risk]:
    if (field := _encrypted_by(move.before)) and not _encrypted_by(move.after):
        yield Risk(
            Hazard.ENCRYPTION_DROPPED,
            f"spec.{field}",
            "Without it, the API servers cannot read what is encrypted in etcd. Keep it until the identity provider "
            "comes first in the configuration and all data has been written again.",
        )


def _encrypted_by(cluster: Cluster) -> str | None:
    return next((field for field in ("encryptionConfig", _OWN_ENCRYPTION) if cluster.get(field)), None)


def issuer_changed(move: Transition) -> Iterator[Risk]:
    """The API server signs as the first issuer and accepts them all (kOps's service_account_issuer_migration.md)."""
    old, new = _issuer(move, move.before), _issuer(move, move.after)
    if old != new and old not in move.after.get(_FURTHER_ISSUERS, ()):
        yield Risk(
            Hazard.ISSUER_CHANGED,
            f"spec.{_ISSUER}",
            f"The issuer changes from {old} to {new}, so the tokens of running pods are rejected. "
            f"List {old} in spec.{_FURTHER_ISSUERS} until they have been renewed.",
        )


def _issuer(move: Transition, cluster: Cluster) -> str:
    if cluster.get(_ISSUER):
        return str(cluster.get(_ISSUER))
    cloud = move.situation.workspace.cloud(cluster) if move.situation.options.apply else None
    try:
        return issuer_of(cluster, cloud.lookup if cloud else Lookup())
    except Refused:  # The store's address is unknown, so only another store counts as a change.
        field = "serviceAccountIssuerDiscovery.discoveryStore"
        store = cluster.get(field)
        return str(move.before.get(_ISSUER, store) if store == move.before.get(field) else f"that of {store}")


def dns_domain_changed(move: Transition) -> Iterator[Risk]:
    old, new = (side.get("clusterDNSDomain") or "cluster.local" for side in (move.before, move.after))
    if old != new:
        yield Risk(
            Hazard.DNS_DOMAIN_CHANGED,
            "spec.clusterDNSDomain",
            f"It changes from {old} to {new}, so running pods no longer find Services by name. Put it back.",
        )


def service_range_changed(move: Transition) -> Iterator[Risk]:
    """A task that changes it is refused outright. This finds an edit in the store, and a default that has moved."""
    old, new = (side.get("serviceClusterIPRange") for side in (move.before, move.after))
    if old and new and old != new:
        yield Risk(
            Hazard.SERVICE_RANGE_CHANGED,
            "spec.serviceClusterIPRange",
            f"It changes from {old} to {new}, and existing Services keep addresses in the old range. Set it to {old}.",
        )


def etcd_removed(move: Transition) -> Iterator[Risk]:
    """A task that removes a member is refused outright. This finds an edit in the store."""
    for etcd, member in sorted(_etcd_members(move.before) - _etcd_members(move.after)):
        yield Risk(
            Hazard.ETCD_REMOVED,
            f"spec.etcdClusters[{etcd}]",
            f"Its member {member} has left the spec, and with it the data on its volume. Put it back.",
        )


def _etcd_members(cluster: Cluster) -> set[tuple[str, str]]:
    """kOps names a member after its group if it has no name."""
    return {
        (etcd.get("name", ""), member.get("name") or member.get("instanceGroup", ""))
        for etcd in cluster.etcd_clusters
        for member in etcd.get("etcdMembers", ())
    }
