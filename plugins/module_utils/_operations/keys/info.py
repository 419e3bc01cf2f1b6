"""The use cases of `kops_keypair_info`, `kops_secret_info` and `kops_ssh_key_info`. They need no instance group."""

from __future__ import annotations

import base64
import datetime

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._pki import certificates
from ..._pki.keyset import Item, Keyset
from ..._pki.resources import read_secret
from ..._pki.ssh import fingerprint
from ..._pki.stored import stored_keysets, stored_secret_names
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import home_of, read_config, read_parsed, ssh_key_files
from ..store_scan import InfoTask, listing
from ..workspace import Workspace


def keypair_info(task: InfoTask) -> Json:
    def look(folder: ClusterFolder, cluster: Cluster) -> list[Json]:
        return [
            {"cluster": cluster.name, **described_keypair(keyset, item)}
            | ({"private_key": item.private_key or None} if task.reveal else {})
            for keyset in stored_keysets(home_of(folder, cluster), cluster).values()
            if task.name in (None, keyset.name)
            for item in keyset.items
        ]

    return listing(Workspace(task), task.cluster, "keypairs", look, read_config)


def described_keypair(keyset: Keyset, item: Item) -> Json:
    """Only what is public."""
    facts = certificates.facts(item.certificate) if item.certificate else None
    return {
        "keyset": keyset.name,
        "id": item.id,
        "primary": item.id == keyset.primary_id,
        "trusted": not item.distrusted_at,
        "distrusted_at": item.distrusted_at,
        "has_private_key": bool(item.private_key),
        "certificate": item.certificate or None,
        "subject": facts and facts.subject,
        "issuer": facts and facts.issuer,
        "not_before": facts and f"{facts.not_before:%Y-%m-%dT%H:%M:%SZ}",
        "not_after": facts and f"{facts.not_after:%Y-%m-%dT%H:%M:%SZ}",
        "days_left": facts and (facts.not_after - datetime.datetime.now(datetime.timezone.utc)).days,
    }


def secret_info(task: InfoTask) -> Json:
    def look(folder: ClusterFolder, cluster: Cluster) -> list[Json]:
        home = home_of(folder, cluster)

        def described(name: str) -> Json:
            value = read_secret(home, cluster, name) if task.reveal else None
            return {"cluster": cluster.name, "name": name} | ({} if value is None else _revealed(value))

        return parallel(described, (name for name in stored_secret_names(home, cluster) if task.name in (None, name)))

    return listing(Workspace(task), task.cluster, "secrets", look, read_config)


def _revealed(value: bytes) -> Json:
    try:
        text = value.decode()
    except UnicodeDecodeError:
        text = None
    return {"content": text, "content_base64": base64.b64encode(value).decode()}


def ssh_key_info(task: InfoTask) -> Json:
    def look(folder: ClusterFolder, cluster: Cluster) -> list[Json]:
        keys = parallel(lambda path: read_parsed(folder, path, bytes.decode), ssh_key_files(folder, cluster))
        return [
            {"cluster": cluster.name, "fingerprint": fingerprint(key), "public_key": key.strip()}
            for key in filter(None, keys)
        ]

    return listing(Workspace(task), task.cluster, "ssh_keys", look, read_config)
