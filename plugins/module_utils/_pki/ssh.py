"""Public SSH keys, and the fingerprints that the store and the clouds know them by."""

from __future__ import annotations

import base64
import hashlib

SSH_KEYS = "pki/ssh/public/admin/"


def _wire_format(public_key: str) -> bytes:
    """Raises ValueError if the text is no OpenSSH public key."""
    words = public_key.split()
    blob = base64.b64decode(words[1], validate=True) if len(words) > 1 else b""
    if not blob or not blob[4:].startswith(words[0].encode()):
        raise ValueError("it is not an OpenSSH public key, such as the content of id_ed25519.pub")
    return blob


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


def ssh_key_path(public_key: str) -> str:
    return SSH_KEYS + fingerprint(public_key).replace(":", "")
