"""The requests that the AWS load balancer controller amends or checks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..builders.objects import NULL, SYSTEM
from ..builders.workloads import requirement
from .extensions import all_of, intercept, trusting, webhook, webhooks

CONTROLLER = "aws-load-balancer-controller"
SERVICE = "aws-load-balancer-webhook-service"
CERTIFICATE = "aws-load-balancer-serving-cert"
ELB = "elbv2.k8s.aws"

_NOT_ITSELF = requirement("app.kubernetes.io/name", "NotIn", CONTROLLER)


def admission() -> Iterator[Json]:
    name, trust = "aws-load-balancer-webhook", trusting(CERTIFICATE)
    yield webhooks("Mutating", name, trust, *_mutations())
    yield webhooks("Validating", name, trust, *_validations())


def _hook(name: str, path: str, rule: Json, **rest: Any) -> Json:
    return webhook(f"{name}.{ELB}", SERVICE, path, rule, **rest)


def _on_creation(name: str, kind: str, path: str, namespaces: Json, *objects: Json, **rest: Any) -> Json:
    selectors = {"namespaceSelector": all_of(namespaces), "objectSelector": all_of(_NOT_ITSELF, *objects)}
    return _hook(name, f"/mutate-{path}", intercept("CREATE", kind), **selectors, **rest)


def _on_own_kind(name: str, action: str, kind: str, plural: str, **rest: Any) -> Json:
    rule = intercept("CREATE UPDATE", plural, ELB, "v1beta1")
    return _hook(name, f"/{action}-elbv2-k8s-aws-v1beta1-{kind}", rule, **rest)


def _mutations() -> Iterator[Json]:
    def enabled(label: str) -> Json:
        return requirement(f"{ELB}/{label}", "In", "enabled")

    yield _on_creation("mpod", "pods", "v1-pod", enabled("pod-readiness-gate-inject"), on_failure="Ignore")
    yield _on_creation("quicid", "pods", "v1-pod-server-id", enabled("quic-server-id-inject"))
    yield _on_creation(
        "mservice", "services", "v1-service", requirement("kubernetes.io/metadata.name", "NotIn", SYSTEM)
    )
    # A namespace asks for the target control agent and its pods may decline, or else a single pod asks for it.
    by_namespace, by_pod = "alb-target-control-agent-injection", f"{ELB}/alb-target-control-agent-inject"
    for asker, namespaces, pods in (
        ("namespace", enabled(by_namespace), requirement(by_pod, "NotIn", "false")),
        ("object", requirement(f"{ELB}/{by_namespace}", "DoesNotExist"), requirement(by_pod, "In", "true")),
    ):
        yield _on_creation(
            f"alb-target-control.{asker}", "pods", f"alb-target-control-{asker}-v1-pod", namespaces, pods
        )
    yield _on_own_kind("mtargetgroupbinding", "mutate", "targetgroupbinding", "targetgroupbindings")


def _validations() -> Iterator[Json]:
    parameters = "ingressclassparams"
    yield _on_own_kind(f"v{parameters}", "validate", parameters, parameters, objectSelector=all_of(_NOT_ITSELF))
    yield _on_own_kind("vtargetgroupbinding", "validate", "targetgroupbinding", "targetgroupbindings")
    yield _hook(
        "vingress",
        "/validate-networking-v1-ingress",
        intercept("CREATE UPDATE", "ingresses", "networking.k8s.io"),
        matchPolicy="Equivalent",
        namespaceSelector=NULL,
        objectSelector=NULL,
    )
