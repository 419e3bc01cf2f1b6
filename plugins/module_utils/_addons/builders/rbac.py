"""Service accounts, roles and bindings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._common.data import Json
from .objects import SYSTEM, fields, kube_object, namespaced

_GROUP = "rbac.authorization.k8s.io"
_API = f"{_GROUP}/v1"

READ = "get list watch"


def rule(resources: str, verbs: str, groups: str = "core", names: str = "") -> Json:
    """Each argument is a list of words: `rule("leases", "get update", "coordination.k8s.io")`."""
    return fields(
        apiGroups=["" if group == "core" else group for group in groups.split()],
        resources=resources.split(),
        resourceNames=names.split() or None,
        verbs=verbs.split(),
    )


def account_subject(name: str, namespace: str | None = SYSTEM, **rest: Any) -> Json:
    return fields(kind="ServiceAccount", name=name, namespace=namespace, **rest)


def user_subject(name: str, kind: str = "User") -> Json:
    return {"apiGroup": _GROUP, "kind": kind, "name": name}


def service_account(name: str, **rest: Any) -> Json:
    return namespaced("v1", "ServiceAccount", name, **rest)


def cluster_role(name: str, rules: Iterable[Json | None], **rest: Any) -> Json:
    return kube_object(_API, "ClusterRole", name, rules=list(rules), **rest)


def role(name: str, rules: Iterable[Json | None], **rest: Any) -> Json:
    return namespaced(_API, "Role", name, rules=list(rules), **rest)


def _grant(kind: str, role_name: str, subjects: Iterable[str | Json]) -> Json:
    return {
        "roleRef": {"apiGroup": _GROUP, "kind": kind, "name": role_name},
        "subjects": [account_subject(subject) if isinstance(subject, str) else subject for subject in subjects],
    }


def cluster_role_binding(name: str, role_name: str, *subjects: str | Json, **rest: Any) -> Json:
    """A subject given as text is a service account in kube-system."""
    return kube_object(_API, "ClusterRoleBinding", name, **_grant("ClusterRole", role_name, subjects), **rest)


def role_binding(name: str, role_name: str, *subjects: str | Json, role_kind: str = "Role", **rest: Any) -> Json:
    return namespaced(_API, "RoleBinding", name, **_grant(role_kind, role_name, subjects), **rest)


def cluster_access(
    name: str, subject: str | Json, rules: Iterable[Json | None], binding: str = "", **rest: Any
) -> list[Json]:
    """A cluster role and its binding, which has the role's name unless `binding` gives another."""
    return [cluster_role(name, rules, **rest), cluster_role_binding(binding or name, name, subject, **rest)]


def namespace_access(
    name: str, subject: str | Json, rules: Iterable[Json | None], binding: str = "", **rest: Any
) -> list[Json]:
    return [role(name, rules, **rest), role_binding(binding or name, name, subject, **rest)]
