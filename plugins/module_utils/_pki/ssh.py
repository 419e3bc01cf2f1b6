"""Public SSH keys, and the fingerprints that the store and the clouds know them by."""

from __future__ import annotations

import base64
import contextlib
import hashlib


def _wire_format(public_key: str) -> bytes:
    """Raises ValueError if the text is no OpenSSH public key."""
    with contextlib.suppress(ValueError):
        kind, encoded, *_comment = public_key.split()
        blob = base64.b64decode(encoded, validate=True)
        if blob[4:].startswith(kind.encode()):
            return blob
    raise ValueError("it is not an OpenSSH public key, such as the content of id_ed25519.pub")


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).digest().hex(":")


def fingerprint(public_key: str) -> str:
    """OpenSSH's MD5 form, with colons. Key pairs in the clouds are named after it."""
    return _md5(_wire_format(public_key))


def aws_fingerprint(public_key: str) -> str:
    """As EC2 reports it for an imported key."""
    blob = _wire_format(public_key)
    if public_key.split()[0] != "ssh-rsa":
        return base64.b64encode(hashlib.sha256(blob).digest()).decode()
    from .certificates import ssh_key_as_der

    return _md5(ssh_key_as_der(public_key))
