"""Builders for what extends Kubernetes: admission webhooks, aggregated APIs and roles, and runtime classes."""

from __future__ import annotations

from typing import Any, Literal

from ..._common.data import Json
from ..builders.objects import SYSTEM, fields, kube_object


def intercept(operations: str, resources: str, groups: str = "core", versions: str = "v1", **rest: Any) -> Json:
    """Each argument is a list of words."""
    return fields(
        apiGroups=["" if group == "core" else group for group in groups.split()],
        apiVersions=versions.split(),
        operations=operations.split(),
        resources=resources.split(),
        **rest,
    )


def webhook(
    name: str, service: str, path: str, rule: Json, *, reviews: str = "v1beta1", on_failure: str = "Fail", **rest: Any
) -> Json:
    return fields(
        name=name,
        clientConfig={"service": {"name": service, "namespace": SYSTEM, "path": path}},
        rules=[rule],
        admissionReviewVersions=reviews.split(),
        failurePolicy=on_failure,
        sideEffects="None",
        **rest,
    )


def webhooks(kind: Literal["Mutating", "Validating"], name: str, trust: dict[str, str], *hooks: Json) -> Json:
    configuration = f"{kind}WebhookConfiguration"
    return kube_object("admissionregistration.k8s.io/v1", configuration, name, annotations=trust, webhooks=list(hooks))


def trusting(certificate: str) -> dict[str, str]:
    """The annotation that makes cert-manager fill in this certificate's CA."""
    return {"cert-manager.io/inject-ca-from": f"{SYSTEM}/{certificate}"}


def all_of(*requirements: Json) -> Json:
    return {"matchExpressions": list(requirements)}


def api_service(
    group: str, version: str, service: Json, priorities: tuple[int, int], trust: dict[str, str] | None = None
) -> Json:
    """`priorities` are the group's and the version's. Without `trust`, the service's certificate is not checked."""
    spec = fields(
        group=group,
        version=version,
        service=service,
        groupPriorityMinimum=priorities[0],
        versionPriority=priorities[1],
        insecureSkipTLSVerify=None if trust else True,
    )
    return kube_object("apiregistration.k8s.io/v1", "APIService", f"{version}.{group}", annotations=trust, spec=spec)


def aggregated_to(*roles: str) -> dict[str, str]:
    """The labels that add a cluster role's rules to these built-in roles."""
    return {f"rbac.authorization.k8s.io/aggregate-to-{role}": "true" for role in roles}


def runtime_class(name: str, handler: str, **scheduling: Any) -> Json:
    return kube_object("node.k8s.io/v1", "RuntimeClass", name, handler=handler, scheduling=scheduling)
