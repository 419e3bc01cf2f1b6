"""A kubeconfig's context as an endpoint and credentials.

The `kubernetes` package only runs exec plugins. Its `load_kube_config` leaves private keys in temporary files and goes
on as an anonymous user when a plugin fails, and importing it takes longer than a whole small task.
"""

from __future__ import annotations

import base64
import contextlib
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .._common import yaml_text
from .._common.data import Json
from .._common.errors import KopsError, Problem, Refused, refuse
from .._common.libraries import load_library
from .connection import Credentials, Endpoint, checked_url

# Ignoring one of these would mean acting as somebody else.
_UNSUPPORTED = {
    "auth-provider": "use an exec plugin",
    **dict.fromkeys(("as", "as-uid", "as-groups", "as-user-extra"), "use a user that impersonates nobody"),
}
_RENEW_EARLY = 0.9


def _refusal(message: str) -> Refused:
    return Refused([Problem("kubeconfig", message)])


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _refusal(f"{error}; correct it, or the option context") from None
    except (ValueError, TypeError, AttributeError, KeyError):  # their messages may quote a key
        raise _refusal("is not a valid kubeconfig; check it with kubectl config view") from None


class _Entry(NamedTuple):
    fields: Json
    # Where its relative paths start.
    folder: Path

    def pem(self, key: str) -> str | None:
        if data := self.fields.get(f"{key}-data"):
            return base64.b64decode(data).decode()
        return self.file(key)

    def file(self, key: str) -> str | None:
        return (self.folder / self.fields[key]).read_text() if self.fields.get(key) else None


def _documents(given: Any) -> list[_Entry]:
    if isinstance(given, str) and ("\n" in given or given.startswith("{")):
        given = yaml_text.load(given)
    elif given is None or isinstance(given, str):
        listed = (given or os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
        if paths := [path for name in listed if (path := Path(name).expanduser()).is_file()]:
            return [_Entry(yaml_text.load(path.read_bytes()) or {}, path.parent) for path in paths]
        raise _refusal("there is no such file; give the path of one on the machine that runs the task")
    return [_Entry(dict(given), Path())]


def _named(documents: list[_Entry], kind: str, name: str | None) -> _Entry:
    """As in kubectl, the first file that has the name wins."""
    for document in documents:
        for item in document.fields.get(f"{kind}s") or ():
            if item["name"] == name:
                return _Entry(dict(item[kind] or {}), document.folder)
    cause = f"has no {kind} named {name}" if name else f"names no {kind} to use"
    raise _refusal(f"{cause}; correct it, or the option context")


class Kubeconfig:
    def __init__(self, given: Any, context: str | None) -> None:
        with _reading():
            documents = _documents(given)
            current = next(filter(None, (document.fields.get("current-context") for document in documents)), None)
            chosen = _named(documents, "context", context or current).fields
            self.namespace: str = chosen.get("namespace") or "default"
            self._cluster = _named(documents, "cluster", chosen.get("cluster"))
            self._user = _named(documents, "user", chosen["user"]) if chosen.get("user") else _Entry({}, Path())
        unsupported = [key for key in _UNSUPPORTED if self._user.fields.get(key)]
        refuse(Problem("kubeconfig", f"a user's {key} is not supported; {_UNSUPPORTED[key]}") for key in unsupported)

    def endpoint(self) -> Endpoint:
        cluster = self._cluster.fields
        with _reading():
            return Endpoint(
                checked_url(cluster["server"], "kubeconfig, server"),
                self._cluster.pem("certificate-authority"),
                cluster.get("tls-server-name"),
                cluster.get("insecure-skip-tls-verify") is not True,
                cluster.get("proxy-url"),
            )

    def credentials(self) -> Credentials:
        user = self._user.fields
        with _reading():
            certificate, key = self._user.pem("client-certificate"), self._user.pem("client-key")
            token = self._user.file("tokenFile") or user.get("token")
            if user.get("exec") and not (token or certificate):
                return self._from_plugin(user["exec"])
            return Credentials(certificate, key, token, user.get("username"), user.get("password"))

    def _from_plugin(self, plugin: Json) -> Credentials:
        load_library("kubernetes")
        from kubernetes.config import ConfigException
        from kubernetes.config.dateutil import parse_rfc3339
        from kubernetes.config.exec_provider import ExecProvider
        from kubernetes.config.kube_config import ConfigNode

        try:
            cluster = ConfigNode("cluster", self._cluster.fields)
            status = ExecProvider(ConfigNode("exec", plugin), str(self._user.folder), cluster).run()
        except (ConfigException, OSError) as error:
            raise KopsError(f"The kubeconfig's exec plugin {plugin['command']} failed: {error}") from None
        expiry = status.get("expirationTimestamp")
        left = parse_rfc3339(expiry).timestamp() - time.time() if expiry else math.inf
        certificate, key = status.get("clientCertificateData"), status.get("clientKeyData")
        return Credentials(certificate, key, status.get("token"), renew_after=max(left * _RENEW_EARLY, 1))
