"""The service accounts that instances run as, and what each is granted."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import dig
from ..._model.gce_names import suffixed
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._spec.cluster import Cluster, Group
from ..._store.store import bucket_and_key

_LONGEST_ACCOUNT_ID = 30
_DESCRIPTIONS = {
    "control-plane": "kubernetes control-plane instances",
    "node": "kubernetes worker nodes",
    "bastion": "bastion nodes",
}


def given_account(cluster: Cluster) -> str:
    """One that exists, for all instances. Whoever owns it grants it its roles."""
    return str(cluster.get("cloudConfig.gceServiceAccount", ""))


def own_accounts(cluster: Cluster) -> dict[str, str]:
    """Every address that an account made for this cluster can have, by purpose."""
    # A project in a domain, such as example.com:shop, turns into shop.example.com.
    project = ".".join(reversed(cluster.get("project", "").split(":")))
    return {
        purpose: f"{suffixed(cluster, purpose, _LONGEST_ACCOUNT_ID)}@{project}.iam.gserviceaccount.com"
        for purpose in _DESCRIPTIONS
    }


def _purpose(group: Group) -> str:
    return "control-plane" if group.has_api_server else group.role.lower()


def account_of(cluster: Cluster, group: Group) -> str:
    return given_account(cluster) or own_accounts(cluster)[_purpose(group)]


def _buckets(*locations: str) -> set[str]:
    return {bucket_and_key(location)[0] for location in locations if location.startswith("gs://")}


def state_buckets(cluster: Cluster) -> set[str]:
    return _buckets(cluster.get("configBase", ""))


def backup_buckets(cluster: Cluster) -> set[str]:
    base = cluster.get("configBase", "")
    return _buckets(*(dig(etcd, "backups.backupStore") or base for etcd in cluster.etcd_clusters))


def binding_name(role: str, member: str, target: str) -> str:
    return f"{role} for {member.removeprefix('serviceAccount:')} on {target}"


def _binding(kind: str, target: str, role: str, account: str) -> Resource:
    fields = {"role": role, "member": f"serviceAccount:{account}"}
    after = (Key("service-account", account),)
    return Resource(kind, binding_name(role, account, target), fields, {"target": target}, after)


def identities(cluster: Cluster) -> Iterator[Resource]:
    if given := given_account(cluster):
        if given != "default":
            yield Resource("service-account", given, shared=True)
        return
    purposes = set(map(_purpose, cluster.groups))
    for purpose, account in own_accounts(cluster).items():
        if purpose in purposes:
            yield Resource("service-account", account, {"displayName": purpose, "description": _DESCRIPTIONS[purpose]})
            yield from _grants(cluster, purpose, account)


def _grants(cluster: Cluster, purpose: str, account: str) -> Iterator[Resource]:
    roles: dict[str, str] = {}
    if purpose == "control-plane" or (purpose == "node" and not cluster.serves_node_config):
        roles |= dict.fromkeys(state_buckets(cluster), "roles/storage.objectViewer")
    if purpose == "control-plane":
        roles |= dict.fromkeys(backup_buckets(cluster), "roles/storage.objectAdmin")
        yield _binding("project-binding", cluster.get("project", ""), "roles/container.serviceAgent", account)
    yield from (_binding("bucket-binding", bucket, role, account) for bucket, role in roles.items())
