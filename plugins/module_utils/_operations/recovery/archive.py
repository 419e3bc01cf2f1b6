"""The archive of `kops_backup`: a tar file, encrypted in the format of age (https://age-encryption.org/v1)."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._common.errors import KopsError, Problem, Refused
from ..._common.libraries import load_library
from ..._store.own_files import own_bytes, own_content
from ..._store.stored import CONFIG
from .layout import sort_of
from .present import is_readable

_INDEX, _FILES = "backup.json", "files/"


@dataclass(frozen=True)
class Backup:
    name: str
    # The folder that the cluster had.
    base: str
    files: dict[str, bytes] = field(repr=False)


@dataclass(frozen=True)
class Lock:
    passphrase: str | None = field(repr=False)
    recipients: Sequence[str] | None
    identity: str | None = field(repr=False)

    def close(self, data: bytes) -> bytes:
        age = _age()
        if self.passphrase:
            return bytes(age.passphrase.encrypt(data, self.passphrase))
        return bytes(age.encrypt(data, self.parsed_recipients()))

    def parsed_recipients(self) -> list[Any]:
        age = _age()
        try:
            keys = [key.strip() for key in self.recipients or ()]
            return [(age.ssh if key.startswith("ssh-") else age.x25519).Recipient.from_str(key) for key in keys]
        except age.RecipientError:  # Its message would quote a private key that was given by mistake.
            remedy = "give public keys that start with age1, ssh-ed25519 or ssh-rsa"
            raise Refused([Problem("recipients", f"one is no public key; {remedy}")]) from None

    def open(self, data: bytes) -> bytes | None:
        """None if the key does not fit, or the archive is damaged."""
        age = _age()
        try:
            if self.passphrase:
                return bytes(age.passphrase.decrypt(data, self.passphrase))
            return bytes(age.decrypt(data, self._identities())) if self.identity else None
        except age.DecryptError:
            return None

    def _identities(self) -> list[Any]:
        age, text = _age(), (self.identity or "").removeprefix("\ufeff").replace("\r\n", "\n").strip()
        try:
            if text.startswith("-----BEGIN"):
                return [age.ssh.Identity.from_buffer(f"{text}\n".encode())]
            lines = (line.strip() for line in text.splitlines())
            return [age.x25519.Identity.from_str(line) for line in lines if line and not line.startswith("#")]
        except age.IdentityError:
            remedy = "give the content of an age key file, or an SSH private key without a password"
            raise Refused([Problem("identity", f"is no private key; {remedy}")]) from None


def _age() -> Any:
    load_library("pyrage")
    import pyrage

    return pyrage


def packed(backup: Backup) -> bytes:
    members = {_INDEX: own_bytes({"name": backup.name, "base": backup.base})}
    members |= {_FILES + path: data for path, data in sorted(backup.files.items())}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def unpacked(data: bytes) -> Backup | None:
    """None if it is no archive of ours. Nothing is extracted to the disk, and only a cluster's own paths count."""
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
            members = {each.name: file.read() for each in tar if each.isfile() and (file := tar.extractfile(each))}
        index = own_content(members[_INDEX])
        files = {name.removeprefix(_FILES): content for name, content in members.items() if name.startswith(_FILES)}
        backup = Backup(index["name"], index["base"], {path: files[path] for path in files if sort_of(path)})
    except KopsError as error:
        raise KopsError(f"Failed to read the archive: {error}") from error
    except (tarfile.TarError, KeyError, ValueError, TypeError):
        return None
    return backup if is_readable(CONFIG, backup.files.get(CONFIG, b"")) else None
