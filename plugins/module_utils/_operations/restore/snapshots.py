"""Whether a backup can be restored. etcd-manager drops the running data before it finds out."""

from __future__ import annotations

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..._common import yaml_text
from ..._common.errors import Problem
from ..._spec.cluster import version_tuple
from ..._store.etcd_backups import DATA, Backup

_CHUNK = 4 << 20
# Longer than anything that is searched for.
_OVERLAP = 512
# etcd appends a SHA-256 to its database, whose size is a multiple of a sector (client/v3/snapshot in etcd's source).
_HASH_SIZE, _SECTOR = 32, 512
# How the API server begins a value that it has encrypted, up to the name of the key or of the KMS provider.
_ENCRYPTED = re.compile(rb"k8s:enc:(?:aescbc|aesgcm|secretbox|kms):v[12]:([ -9;-~]{1,200}):")


@dataclass(frozen=True)
class Snapshot:
    # Why it cannot be read. Empty if it is whole.
    damage: str = ""
    encryption_keys: frozenset[str] = frozenset()
    # Whether it holds one of the certificates that were asked about.
    knows_certificate: bool = False


def examine(compressed: bytes, certificates: Collection[str]) -> Snapshot:
    """It unpacks piece by piece, as a database may have gigabytes."""
    digest, size, held_back, overlap = hashlib.sha256(), 0, b"", b""
    keys: set[bytes] = set()
    # The line before the last one of a certificate is part of its signature.
    signs, is_known = [pem.strip().splitlines()[-3].encode() for pem in certificates], False
    try:
        with gzip.open(io.BytesIO(compressed)) as file:
            while chunk := file.read(_CHUNK):
                size, unhashed, window = size + len(chunk), held_back + chunk, overlap + chunk
                digest.update(unhashed[:-_HASH_SIZE])
                keys.update(_ENCRYPTED.findall(window))
                is_known = is_known or any(sign in window for sign in signs)
                held_back, overlap = unhashed[-_HASH_SIZE:], window[-_OVERLAP:]
    except (OSError, EOFError, zlib.error) as error:
        return Snapshot(f"{DATA} cannot be unpacked ({error})")
    if size <= _HASH_SIZE or size % _SECTOR != _HASH_SIZE or digest.digest() != held_back:
        return Snapshot(f"{DATA} is no whole snapshot of etcd, as its checksum does not fit")
    return Snapshot("", frozenset(key.decode() for key in keys), is_known)


def version_problems(backup: Backup, version: str, running: str, shipped: Collection[str]) -> Iterator[Problem]:
    """etcd-manager reads a backup with a program of the backup's series, and copies its keys into the running etcd."""
    series, cause = version_tuple(version)[:2], f"{backup.name} of etcd {backup.etcd} was made by etcd {version}"
    if series > version_tuple(running)[:2]:
        remedy = "upgrade the cluster to the versions that it had then, or choose an older backup"
        yield Problem("backup", f"{cause}, and the cluster runs the older {running}; {remedy}")
    elif series not in {version_tuple(each)[:2] for each in shipped}:
        yield Problem("backup", f"{cause}, and the nodes have only {' and '.join(shipped)}; choose a newer backup")


def encryption_problems(backup: Backup, snapshot: Snapshot, config: bytes | None) -> Iterator[Problem]:
    """One key that fits is enough, as a database keeps remains of values that were since encrypted anew."""
    if snapshot.encryption_keys and snapshot.encryption_keys.isdisjoint(_names_in(yaml_text.load(config or b""))):
        cause = f"{backup.name} is encrypted with {', '.join(sorted(snapshot.encryption_keys))}"
        remedy = "turn encryptionConfig on and store the secret of that time with kops_secret, or use force"
        yield Problem("backup", f"{cause}, which the cluster's encryptionconfig lacks; {remedy}")


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from [str(value["name"])] if "name" in value else ()
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _names_in(item)
