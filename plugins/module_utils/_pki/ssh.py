"""Public SSH keys, and the fingerprint that the store and the clouds know them by."""

from __future__ import annotations

import base64
import contextlib
import hashlib


def fingerprint(public_key: str) -> str:
    """OpenSSH's MD5 form, with colons. Raises ValueError if the text is no public key."""
    with contextlib.suppress(ValueError):
        kind, encoded, *_comment = public_key.split()
        blob = base64.b64decode(encoded, validate=True)
        if blob[4:].startswith(kind.encode()):
            return hashlib.md5(blob, usedforsecurity=False).digest().hex(":")
    raise ValueError("it is not an OpenSSH public key, such as the content of id_ed25519.pub")
