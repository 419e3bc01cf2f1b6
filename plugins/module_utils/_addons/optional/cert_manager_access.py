"""What cert-manager's parts, and its users, may do in the Kubernetes API."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..builders.rbac import READ, cluster_access, cluster_role, namespace_access, rule
from .extensions import aggregated_to

CONTROLLER = "cert-manager"
INJECTOR = "cert-manager-cainjector"
WEBHOOK = "cert-manager-webhook"
WEBHOOK_CA = "cert-manager-webhook-ca"

_OWN = "cert-manager.io"
_ACME = "acme.cert-manager.io"
_GATEWAY = "gateway.networking.k8s.io"
_SIGNERS = "issuers.cert-manager.io/* clusterissuers.cert-manager.io/*"
_REQUESTS = "certificates certificaterequests"
_EVENTS = rule("events", "create patch")
_READ_SECRETS = rule("secrets", READ)
_ACCESS_REVIEWS = rule("subjectaccessreviews", "create", "authorization.k8s.io")


def injector() -> Iterator[Json]:
    inject = f"{READ} update patch"
    rules = [
        rule("certificates", READ, _OWN),
        _READ_SECRETS,
        rule("events", "get create update patch"),
        rule("validatingwebhookconfigurations mutatingwebhookconfigurations", inject, "admissionregistration.k8s.io"),
        rule("apiservices", inject, "apiregistration.k8s.io"),
        rule("customresourcedefinitions", inject, "apiextensions.k8s.io"),
    ]
    yield from cluster_access(INJECTOR, INJECTOR, rules)
    yield from _leader_election(INJECTOR, f"{INJECTOR}-leader-election {INJECTOR}-leader-election-core")


def webhook() -> Iterator[Json]:
    yield from cluster_access(f"{WEBHOOK}:subjectaccessreviews", WEBHOOK, [_ACCESS_REVIEWS])
    own_ca = [rule("secrets", f"{READ} update", names=WEBHOOK_CA), rule("secrets", "create")]
    yield from namespace_access(f"{WEBHOOK}:dynamic-serving", WEBHOOK, own_ca)


def controller() -> Iterator[Json]:
    for loop, rules in _control_loops().items():
        yield from cluster_access(f"cert-manager-controller-{loop}", CONTROLLER, rules)
    signing = {"app.kubernetes.io/component": CONTROLLER}
    for loop, rules in _signing_loops().items():
        yield from cluster_access(f"cert-manager-controller-{loop}", CONTROLLER, rules, labels=signing)
    yield from _leader_election(CONTROLLER, "cert-manager-controller")
    own_token = rule("serviceaccounts/token", "create", names=CONTROLLER)
    yield from namespace_access("cert-manager-tokenrequest", CONTROLLER, [own_token])
    yield from _user_roles()


def _leader_election(account: str, leases: str) -> list[Json]:
    group = "coordination.k8s.io"
    rules = [rule("leases", "get update patch", group, leases), rule("leases", "create", group)]
    return namespace_access(f"{account}:leaderelection", account, rules)


def _control_loops() -> dict[str, list[Json]]:
    issuing = {
        kind: [
            rule(f"{kind} {kind}/status", "update patch", _OWN),
            rule(kind, READ, _OWN),
            rule("secrets", f"{READ} create update delete"),
            _EVENTS,
        ]
        for kind in ("issuers", "clusterissuers")
    }
    return {
        **issuing,
        "certificates": [
            rule(
                "certificates certificates/status certificaterequests certificaterequests/status", "update patch", _OWN
            ),
            rule(f"{_REQUESTS} clusterissuers issuers", READ, _OWN),
            rule("certificates/finalizers certificaterequests/finalizers", "update", _OWN),
            rule("orders", f"create delete {READ}", _ACME),
            rule("secrets", f"{READ} create update delete patch"),
            _EVENTS,
        ],
        "orders": [
            rule("orders orders/status", "update patch", _ACME),
            rule("orders challenges", READ, _ACME),
            rule("clusterissuers issuers", READ, _OWN),
            rule("challenges", "create delete", _ACME),
            rule("orders/finalizers", "update", _ACME),
            _READ_SECRETS,
            _EVENTS,
        ],
        "challenges": [
            rule("challenges challenges/status", "update patch", _ACME),
            rule("challenges", READ, _ACME),
            rule("issuers clusterissuers", READ, _OWN),
            _READ_SECRETS,
            _EVENTS,
            rule("pods services", f"{READ} create delete"),
            rule("ingresses", f"{READ} create delete update", "networking.k8s.io"),
            rule("httproutes", f"{READ} create delete update", _GATEWAY),
            rule("routes/custom-host", "create", "route.openshift.io"),
            rule("challenges/finalizers", "update", _ACME),
            _READ_SECRETS,
        ],
        "ingress-shim": [
            rule(_REQUESTS, "create update delete", _OWN),
            rule(f"{_REQUESTS} issuers clusterissuers", READ, _OWN),
            rule("ingresses", READ, "networking.k8s.io"),
            rule("ingresses/finalizers", "update", "networking.k8s.io"),
            rule("gateways httproutes", READ, _GATEWAY),
            rule("gateways/finalizers httproutes/finalizers", "update", _GATEWAY),
            _EVENTS,
        ],
    }


def _signing_loops() -> dict[str, list[Json]]:
    group = "certificates.k8s.io"
    return {
        "approve:cert-manager-io": [rule("signers", "approve", _OWN, _SIGNERS)],
        "certificatesigningrequests": [
            rule("certificatesigningrequests", f"{READ} update", group),
            rule("certificatesigningrequests/status", "update patch", group),
            rule("signers", "sign", group, _SIGNERS),
            _ACCESS_REVIEWS,
        ],
    }


def _user_roles() -> Iterator[Json]:
    write = "create delete deletecollection patch update"
    own, acme = f"{_REQUESTS} issuers", "challenges orders"
    view = [rule(own, READ, _OWN), rule(acme, READ, _ACME)]
    edit = [rule(own, write, _OWN), rule("certificates/status", "update", _OWN), rule(acme, write, _ACME)]
    cluster_view = [rule("clusterissuers", READ, _OWN)]
    yield cluster_role("cert-manager-cluster-view", cluster_view, labels=aggregated_to("cluster-reader"))
    yield cluster_role("cert-manager-view", view, labels=aggregated_to("view", "edit", "admin", "cluster-reader"))
    yield cluster_role("cert-manager-edit", edit, labels=aggregated_to("edit", "admin"))
