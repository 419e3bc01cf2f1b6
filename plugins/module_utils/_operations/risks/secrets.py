"""Changes of a secret that a running cluster needs."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common import yaml_text
from ..._common.data import dig
from ..._node.resources import config_folder, encryption_digest, needed_secrets
from ..._pki.user_secrets import ENCRYPTION, dropped_encryption_keys
from ..._plan.risks import Hazard, Risk
from ..._store.superseded import last_applied
from ..access import Access


def secret_risks(access: Access, name: str, before: bytes | None, after: bytes | None) -> Iterator[Risk]:
    """A value is None where the secret is missing. Replacing a lost one is a rule of `losses`."""
    if before is None or before == after or not access.is_provisioned or (after is not None and name != ENCRYPTION):
        return
    running = needed_secrets(last_applied(access.folder, access.cluster))
    field, resource = running.get(name) or needed_secrets(access.cluster).get(name), f"secret {name}"
    if field and after is None:
        hazard = Hazard.ENCRYPTION_DROPPED if name == ENCRYPTION else Hazard.SECRET_REMOVED
        yield Risk(hazard, resource, f"{field} needs it, and nodes do not boot without it. Turn that off first.")
    elif name in running and after is not None:
        yield from (Risk(Hazard.ENCRYPTION_DROPPED, resource, message) for message in _lost_keys(access, before, after))


def _lost_keys(access: Access, before: bytes, after: bytes) -> Iterator[str]:
    applied = _applied_digests(access)
    if not before:
        if applied - {encryption_digest(after)}:
            yield (
                "The configuration that etcd's data is written with is damaged, and this is another one. "
                "Get it back with the role recover_store, or from the disk of an API server."
            )
        return
    # Until the stored configuration is applied, any of its keys may be the one that writes.
    is_pending = bool(applied) and not applied & {encryption_digest(before), encryption_digest(after)}
    for key in dropped_encryption_keys(before, after, any_may_write=is_pending):
        yield (
            f"It lacks {key}, which etcd's data is written with. Keep it behind the new key until the cluster is "
            "applied and rolled, and all data has been written again."
        )


def _applied_digests(access: Access) -> set[str]:
    """Of the configuration that the API servers boot with."""
    paths = [f"{config_folder(group)}/nodeupconfig.yaml" for group in access.cluster.groups if group.has_api_server]
    configs = map(yaml_text.load, access.home.read_all(paths).values())
    return set(filter(None, (dig(config, "APIServerConfig.EncryptionConfigSecretHash") for config in configs)))
