"""Which places in a document hold secrets. The way down to a value decides, never the value itself."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

Step = str | int  # pylint: disable=unsupported-binary-operation

_SECRET_NAME = re.compile(
    r"(password|passwd|passphrase|secret|token|(secret|private|access|api|storage)[_-]?(access[_-]?)?key([_-]?id)?"
    r"|credential_(id|secret)|webhook_?(url|template)|secret[_-]?secondary|user_?data)$",
    re.IGNORECASE,
)
# Users put anything into files, scripts and hooks for their nodes.
_FREE_TEXT_IN = re.compile(r"fileAssets|additionalUserData|hooks|parts|containerd\w*|terraform", re.IGNORECASE)
_FREE_TEXT = {"content", "manifest", "environment", "command", "configOverride", "configAdditions"}
_FREE_TEXT |= {"providerExtraConfig", "filesProviderExtraConfig"}

_VARIABLES = re.compile(r"env|environment|\w*[a-z]Env|\w*[eE]nvVars")
# Variables that the collection or kOps's documentation sets, and that hold a setting. All others count as secret.
_PLAIN_VARIABLE = re.compile(
    r"AWS_(DEFAULT_)?REGION|AWS_ROLE_ARN|S3_(ENDPOINT|REGION)|OS_(AUTH_URL|REGION_NAME)"
    r"|OS_(TENANT|PROJECT|PROJECT_DOMAIN|DOMAIN)_(ID|NAME)|(https?|no)_proxy|(HTTPS?|NO)_PROXY"
    r"|CLUSTER_NAME|KUBERNETES_SERVICE_(HOST|PORT)|GOSSIP_DNS_CONN_LIMIT|GOMAXPROCS|GOMEMLIMIT|GOGC|LOG_LEVEL"
    r"|WARM_(ENI|IP|PREFIX)_TARGET|MINIMUM_IP_TARGET|ENABLE_(PREFIX_DELEGATION|POD_ENI|IPv4|IPv6)"
    r"|ETCD_(QUOTA_BACKEND_BYTES|LISTEN_METRICS_URLS|METRICS)|ETCD_MANAGER_(HOURLY|DAILY)_BACKUPS_RETENTION"
)

# What names a Secret, or refers to one. Its other fields count as secret.
_PLAIN_IN_SECRET = {"apiVersion", "kind", "type", "immutable", "metadata", "name", "namespace", "group", "apiGroup"}
_PLAIN_ANNOTATION = re.compile(
    r"kubernetes\.io/service-account\.(name|uid)|meta\.helm\.sh/release-name(space)?"
    r"|cert-manager\.io/((alt|common|certificate|issuer)-names?|issuer-(kind|group)|(ip|uri)-sans)"
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Other tools keep a copy of the whole object in annotations of their own.
_COPY = re.compile(r'"(data|stringData|env)"\s*:')


class Place(NamedTuple):
    """Where a value stands. Everything below a secret place is secret too."""

    path: tuple[Step, ...] = ()
    is_secret: bool = False
    # The way down from the Kubernetes Secret that it is part of, if any.
    in_secret: tuple[Step, ...] | None = None

    @classmethod
    def at(cls, path: tuple[Step, ...]) -> Place:
        """As far as the path alone tells."""
        return functools.reduce(cls.below, path, cls())

    def below(self, step: Step, *holders: Any) -> Place:
        """`holders` are the versions of what stands here. What is secret in one of them is secret in all."""
        path = (*self.path, step)
        if self.is_secret:
            return Place(path, True)
        is_secret, in_secret = _is_secret_path(path), self.in_secret
        for holder in holders:
            is_secret = is_secret or _marks_secret(holder, path)
            if in_secret is None and _is_secret_object(holder):
                in_secret = ()
        if in_secret is None:
            # The objects of an add-on are keyed by their kind and name.
            return Place(path, is_secret, () if isinstance(step, str) and step.startswith("Secret ") else None)
        in_secret = (*in_secret, step)
        return Place(path, is_secret or not _is_plain_in_secret(in_secret), in_secret)

    @property
    def name(self) -> str:
        """Of the field. An item has that of its list."""
        return _last_name(self.path)


@functools.lru_cache(maxsize=4096)
def sounds_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name[-64:]))


@functools.lru_cache(maxsize=4096)
def _last_name(path: tuple[Step, ...]) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")


def _is_secret_object(holder: Any) -> bool:
    """A Secret whose kind is mistyped or was edited still has its `stringData`."""
    return isinstance(holder, dict) and (
        holder.get("kind") in ("Secret", "secret", "SecretList") or "stringData" in holder
    )


def _is_plain_in_secret(path: tuple[Step, ...]) -> bool:
    if path[:2] == ("metadata", "annotations") and len(path) > 2:
        return bool(_PLAIN_ANNOTATION.fullmatch(str(path[2])))
    return path[0] in _PLAIN_IN_SECRET


@functools.lru_cache(maxsize=4096)
def _is_secret_path(path: tuple[Step, ...]) -> bool:
    name = path[-1]
    if not isinstance(name, str):
        return False
    if name in _FREE_TEXT:
        outer = [step for step in path[:-1] if isinstance(step, str)]
        if any(map(_FREE_TEXT_IN.fullmatch, outer[-2:])):
            return True
    is_variable = len(path) > 1 and _VARIABLES.fullmatch(str(path[-2]))
    return name == _LAST_APPLIED or bool(is_variable and not _PLAIN_VARIABLE.fullmatch(name))


def _marks_secret(holder: Any, path: tuple[Step, ...]) -> bool:
    """Whether the value's neighbours in `holder` say that it is secret."""
    step = path[-1]
    if isinstance(holder, (list, tuple)) and isinstance(step, int):
        before = holder[step - 1] if step else None
        is_flag = isinstance(before, str) and before.startswith("-") and "=" not in before
        return is_flag and sounds_secret(str(before))
    if not isinstance(holder, dict):
        return False
    if step == "value":
        name = str(holder.get("name", ""))
        is_variable = _VARIABLES.fullmatch(_last_name(path[:-1]))
        return sounds_secret(name) or bool(is_variable and not _PLAIN_VARIABLE.fullmatch(name))
    if step == "data":  # such as a ClusterSecret's
        return str(holder.get("kind")).endswith("Secret")
    return path[-2:-1] == ("annotations",) and bool(_COPY.search(str(holder.get(step))))
