"""A kubeconfig's context as an endpoint and credentials. The only file that uses the `kubernetes` package.

The package merges the files and runs exec plugins. Its `load_kube_config` is not used, because that leaves private keys
in temporary files, and goes on as an anonymous user when a plugin fails.
"""

from __future__ import annotations

import base64
import contextlib
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._common import yaml_text
from .._common.errors import KopsError, Problem, Refused, refuse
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
    from kubernetes.config import ConfigException
    from yaml import YAMLError

    try:
        yield
    except (ConfigException, OSError) as error:
        raise _refusal(f"{error}; correct it, or the option context") from None
    except (YAMLError, ValueError, TypeError, AttributeError, KeyError):  # their messages may quote a key
        raise _refusal("is not a valid kubeconfig; check it with kubectl config view") from None


def _loaded(given: Any) -> Any:
    from kubernetes.config.kube_config import ConfigNode, KubeConfigMerger

    if isinstance(given, str) and ("\n" in given or given.startswith("{")):
        given = yaml_text.load(given)
    elif given is None or isinstance(given, str):
        paths = given or os.environ.get("KUBECONFIG") or "~/.kube/config"
        if (merged := KubeConfigMerger(paths).config) is None:
            raise _refusal("there is no such file; give the path of one on the machine that runs the task")
        return merged
    return ConfigNode("kubeconfig", dict(given))


def _folder(entry: Any) -> Path:
    """Where an entry's relative paths start."""
    return Path(entry.path).parent if entry.path else Path()


def _pem(entry: Any, key: str) -> str | None:
    if data := entry.safe_get(f"{key}-data"):
        return base64.b64decode(data).decode()
    return (_folder(entry) / entry[key]).read_text() if entry.safe_get(key) else None


class Kubeconfig:
    def __init__(self, given: Any, context: str | None) -> None:
        with _reading():
            config = _loaded(given)
            chosen = config["contexts"].get_with_name(context or config["current-context"])["context"]
            self.namespace: str = chosen.safe_get("namespace") or "default"
            self._cluster = config["clusters"].get_with_name(chosen["cluster"])["cluster"]
            self._user = config["users"].get_with_name(chosen["user"])["user"] if chosen.safe_get("user") else None
            unsupported = [key for key in _UNSUPPORTED if self._user and self._user.safe_get(key)]
        refuse(Problem("kubeconfig", f"a user's {key} is not supported; {_UNSUPPORTED[key]}") for key in unsupported)

    def endpoint(self) -> Endpoint:
        cluster = self._cluster
        with _reading():
            return Endpoint(
                checked_url(cluster["server"], "kubeconfig, server"),
                _pem(cluster, "certificate-authority"),
                cluster.safe_get("tls-server-name"),
                cluster.safe_get("insecure-skip-tls-verify") is not True,
                cluster.safe_get("proxy-url"),
            )

    def credentials(self) -> Credentials:
        user = self._user
        if not user:
            return Credentials()
        with _reading():
            certificate, key = _pem(user, "client-certificate"), _pem(user, "client-key")
            file = user.safe_get("tokenFile")
            token = (_folder(user) / file).read_text() if file else user.safe_get("token")
            if user.safe_get("exec") and not (token or certificate):
                return self._from_plugin(user)
            return Credentials(certificate, key, token, user.safe_get("username"), user.safe_get("password"))

    def _from_plugin(self, user: Any) -> Credentials:
        from kubernetes.config import ConfigException
        from kubernetes.config.dateutil import parse_rfc3339
        from kubernetes.config.exec_provider import ExecProvider

        try:
            status = ExecProvider(user["exec"], str(_folder(user)), self._cluster).run()
        except (ConfigException, OSError) as error:
            raise KopsError(f"The kubeconfig's exec plugin {user['exec']['command']} failed: {error}") from None
        expiry = status.get("expirationTimestamp")
        left = parse_rfc3339(expiry).timestamp() - time.time() if expiry else math.inf
        certificate, key = status.get("clientCertificateData"), status.get("clientKeyData")
        return Credentials(certificate, key, status.get("token"), renew_after=max(left * _RENEW_EARLY, 1))
