"""Putting one cluster's entries into a kubeconfig, beside whatever else it holds."""

from __future__ import annotations

import base64
from collections.abc import Iterator

from .._common import yaml_text
from .._common.data import Json, dig
from .._common.errors import Problem
from .._pki.certificates import Keypair
from .connection import Endpoint

_PARTS = ("cluster", "context", "user")
_CERTIFICATE, _KEY = "client-certificate-data", "client-key-data"
# kubectl refuses an entry that has one of these beside our data.
_DISPLACED = ("certificate-authority", "insecure-skip-tls-verify")
# A certificate that stayed would be tried before any other login, and would go along when the file is handed on.
_REPLACED = (*_DISPLACED, _CERTIFICATE, _KEY)
_OTHER_LOGINS = ("exec", "auth-provider", "token", "tokenFile", "client-certificate", "client-key")


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def certificate_login(keypair: Keypair) -> Json:
    return {_CERTIFICATE: _encoded(keypair.certificate), _KEY: _encoded(keypair.private_key)}


class ConfigEntries:
    """Speaks of the context, cluster and user that are called `name`. Raises ValueError if `text` is no kubeconfig."""

    def __init__(self, name: str, text: bytes = b"") -> None:
        self._name = name
        try:
            self.document, *others = yaml_text.load_all(text) or [{}]
        except ValueError:
            raise ValueError("it is not valid YAML") from None  # the parser's message would quote the secrets
        if others or not isinstance(self.document, dict) or not all(map(self._is_well_formed, _PARTS)):
            raise ValueError("it is not one document with lists of clusters, contexts and users")
        if self.document and self.document.get("kind", "Config" if "clusters" in self.document else None) != "Config":
            raise ValueError("its kind is not Config")

    def _is_well_formed(self, part: str) -> bool:
        items = self.document.get(f"{part}s") or []
        return isinstance(items, list) and all(
            isinstance(item, dict) and isinstance(item.get(part) or {}, dict) for item in items
        )

    def _entry(self, part: str) -> Json:
        items = self.document.get(f"{part}s") or ()
        return next((item.get(part) or {} for item in items if item.get("name") == self._name), {})

    def problems(self, command: str | None, brings_login: bool) -> Iterator[Problem]:
        """`command` is the exec plugin that is to be written, whose earlier entry may be replaced."""
        remedy, user = "choose another name with the option context", self._entry("user")
        updated = ["exec"] if command and dig(user, "exec.command") == command else []
        if brings_login and (logins := [key for key in _OTHER_LOGINS if user.get(key) and key not in updated]):
            yield Problem("dest", f"its user {self._name} logs in with {logins[0]}, which would be lost; {remedy}")
        for part in ("cluster", "user") if brings_login else ("cluster",):
            if (other := self._entry("context").get(part)) and other != self._name:
                yield Problem("dest", f"its context {self._name} uses the {part} {other}; {remedy}")

    def keypair(self) -> Keypair:
        """Raises ValueError if it cannot be decoded."""
        user = self._entry("user")
        return Keypair(*(base64.b64decode(str(user.get(key, ""))).decode() for key in (_CERTIFICATE, _KEY)))

    def merged(self, endpoint: Endpoint, login: Json, use_context: bool) -> Json:
        """`login` holds the user's fields. If it is empty, a login that the file's owner has set up stays."""
        entries: dict[str, Json] = {
            "cluster": {
                "server": endpoint.url,
                "certificate-authority-data": _encoded(endpoint.ca or ""),
                "tls-server-name": endpoint.server_name,
            },
            "context": {"cluster": self._name, "user": self._entry("context").get("user") or self._name},
            "user": login,
        }
        document = {"apiVersion": "v1", "kind": "Config", **self.document}
        for part, fields in entries.items():
            entry = {key: value for key, value in self._entry(part).items() if key not in _REPLACED} | fields
            items = list(document.get(f"{part}s") or ())
            if not any(item.get("name") == self._name for item in items):
                items.append({"name": self._name})
            document[f"{part}s"] = [item | {part: entry} if item.get("name") == self._name else item for item in items]
        if use_context or not document.get("current-context"):
            document["current-context"] = self._name
        return document
