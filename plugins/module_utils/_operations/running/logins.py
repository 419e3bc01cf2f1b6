"""The ways in which a kubeconfig's user can log in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._common.data import Json, without_none
from ..._common.errors import Problem, refuse
from ..._spec.cluster import Cluster
from ..access import ADMIN_GROUP
from ..task import Task

EXEC_VERSION = "client.authentication.k8s.io/v1"

# RFC 5280 limits a common name and an organization's name alike.
_LONGEST_NAME = 64
_LOGIN_OF_OPTION = {"user": "certificate", "groups": "certificate", "exec": "exec", "oidc": "oidc"}
_OIDC_FIELDS = {"issuer_url": "kubeAPIServer.oidcIssuerURL", "client_id": "kubeAPIServer.oidcClientID"}


@dataclass(frozen=True, kw_only=True)
class LoginTask(Task):
    credentials: str | None
    user: str | None
    groups: list[str] | None
    exec: Json | None
    oidc: Json | None

    @property
    def implied_logins(self) -> dict[str, str]:
        """By the option that is given."""
        return {option: login for option, login in _LOGIN_OF_OPTION.items() if getattr(self, option) is not None}

    @property
    def login(self) -> str:
        return self.credentials or next(iter(self.implied_logins.values()), "certificate")

    @property
    def certified_groups(self) -> list[str]:
        """Only a task that names nobody gets an admin's certificate unasked."""
        return [ADMIN_GROUP] if self.user is None and self.groups is None else sorted(set(self.groups or ()))


def login_problems(task: LoginTask) -> Iterator[Problem]:
    for option, login in task.implied_logins.items():
        if login != task.login:
            yield Problem(option, f"is for credentials: {login}, but the task asks for {task.login}; keep one of them")
    if task.login == "exec" and not (task.exec and task.exec["command"].strip()):
        yield Problem("exec.command", "is missing; name the program that prints the credentials")
    names = {"user": task.user} if task.user is not None else {}
    names |= {f"groups[{index}]": group for index, group in enumerate(task.groups or ())}
    for option, name in names.items():
        if not name or name != name.strip() or not name.isprintable():
            yield Problem(option, "is empty, or has a control character or a space at one end; give the exact name")
        elif len(name.encode()) > _LONGEST_NAME:
            yield Problem(option, f"is too long for a certificate; give at most {_LONGEST_NAME} bytes")


def exec_plugin(task: LoginTask, cluster: Cluster) -> Json:
    """The user's `exec` entry. It is empty for the other ways to log in."""
    if task.login == "oidc":
        return _oidc_plugin(task.oidc or {}, cluster)
    if task.exec is None:
        return {}
    variables = [{"name": name, "value": _text(value)} for name, value in (task.exec["env"] or {}).items()]
    return without_none(
        {
            "apiVersion": task.exec["api_version"],
            "command": task.exec["command"],
            "args": task.exec["args"] or None,
            "env": variables or None,
            "interactiveMode": task.exec["interactive_mode"],
            "provideClusterInfo": task.exec["provide_cluster_info"] or None,
        }
    )


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def _oidc_plugin(given: Json, cluster: Cluster) -> Json:
    """The flags are those of kubelogin (https://github.com/int128/kubelogin), which kubectl knows as oidc-login."""
    settings = {option: given.get(option) or cluster.get(field) for option, field in _OIDC_FIELDS.items()}
    refuse(
        Problem(f"oidc.{option}", f"is missing, and the cluster has no spec.{field}; set one of them")
        for option, field in _OIDC_FIELDS.items()
        if not settings[option]
    )
    flags = [*settings.items(), ("client_secret", given.get("client_secret"))]
    flags += (("extra_scope", scope) for scope in given.get("extra_scopes") or ())
    arguments = [f"--oidc-{name.replace('_', '-')}={value}" for name, value in flags if value]
    return {
        "apiVersion": EXEC_VERSION,
        "command": "kubectl",
        "args": ["oidc-login", "get-token", *arguments, *(given.get("extra_args") or ())],
        "interactiveMode": "IfAvailable",
        "installHint": "Install kubectl and its plugin oidc-login: https://github.com/int128/kubelogin",
    }
