"""The token that keeps other local users out. Its owner reads it from the state file."""

from __future__ import annotations

import base64
import hmac
import secrets


class Token:
    def __init__(self) -> None:
        self.text = secrets.token_hex(16)
        self.login = f"sandbox:{self.text}"

    def opens_proxy(self, authorization: str) -> bool:
        """Clients send the login in a proxy's URL as a Basic `Proxy-Authorization` header (RFC 7617)."""
        scheme, _space, given = authorization.partition(" ")
        expected = base64.b64encode(self.login.encode())
        return scheme.lower() == "basic" and hmac.compare_digest(given.strip().encode(), expected)

    def command_in(self, path: str) -> str | None:
        """What follows the token in a path of the control API, or None if the token is not there."""
        given, _slash, command = path.strip("/").partition("/")
        return command.strip("/") if hmac.compare_digest(given.encode(), self.text.encode()) else None
