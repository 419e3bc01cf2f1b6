"""The webhook that gives pods the IAM role of their service account."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._common.data import Json
from ..._model.aws_names import service_account_role_arn
from ..._model.context import Context
from ..addon import Addon
from ..builders.containers import container, http_probe, mount, secret_volume
from ..builders.objects import SYSTEM, certificate, config_map, disruption_budget, service, service_port
from ..builders.rbac import cluster_access, namespace_access, rule, service_account
from ..builders.workloads import CLUSTER_CRITICAL, deployment, pod, requirement, spread_out
from .extensions import all_of, intercept, trusting, webhook, webhooks

_ADDON = "eks-pod-identity-webhook.addons.k8s.io"
_NAME = "pod-identity-webhook"
_APP = {"app": _NAME}
_SECRET = f"{_NAME}-cert"
_AUDIENCE = "amazonaws.com"


def addon(context: Context) -> Addon:
    return Addon(_ADDON, "k8s-1.16", _objects(context), needs_pki=True)


def _objects(context: Context) -> Iterator[Json]:
    scrape = {"prometheus.io/port": "9999", "prometheus.io/scheme": "http", "prometheus.io/scrape": "true"}
    host = f"{_NAME}.{SYSTEM}.svc"
    serving = {
        "secretName": _SECRET,
        "commonName": host,
        "dnsNames": [_NAME, f"{_NAME}.{SYSTEM}", host, f"{host}.local"],
        "duration": "2160h",
        "renewBefore": "360h",
    }
    # The cluster's own pods must be able to start while the webhook is down.
    users_pods = all_of(
        requirement("kops.k8s.io/managed-by", "NotIn", "kops"), requirement("k8s-app", "NotIn", "kube-apiserver")
    )
    hook = webhook(f"{_NAME}.amazonaws.com", _NAME, "/mutate", intercept("CREATE", "pods"), objectSelector=users_pods)
    yield service_account(_NAME)
    yield from namespace_access(_NAME, _NAME, [rule("configmaps", "list get watch")])
    yield from cluster_access(_NAME, _NAME, [rule("serviceaccounts", "get watch list")])
    yield config_map(_NAME, {"config": _roles(context)}, annotations=scrape)
    yield _deployment(context)
    yield certificate(_NAME, _ADDON, serving)
    yield service(_NAME, _APP, [service_port(None, 443, 443, "TCP")], annotations=scrape)
    yield webhooks("Mutating", _NAME, trusting(_NAME), hook)
    yield disruption_budget(_NAME, _APP, "50%")


def _roles(context: Context) -> str:
    roles = {
        f"{account['namespace']}/{account['name']}": {
            "RoleARN": service_account_role_arn(context, account["name"], account["namespace"]),
            "Audience": _AUDIENCE,
            "UseRegionalSTS": True,
            "TokenExpiration": 0,
        }
        for account in context.cluster.get("iam.serviceAccountExternalPermissions", ())
        if "aws" in account
    }
    return json.dumps(dict(sorted(roles.items())), separators=(",", ":"))


def _deployment(context: Context) -> Json:
    template = pod(
        container(
            _NAME,
            context.cluster.release.images["pod-identity-webhook"],
            command=[
                "/webhook",
                "--in-cluster=false",
                f"--namespace={SYSTEM}",
                f"--service-name={_NAME}",
                "--annotation-prefix=eks.amazonaws.com",
                f"--token-audience={_AUDIENCE}",
                "--logtostderr",
                "--watch-config-map",
                "--sts-regional-endpoint",
                f"--aws-default-region={context.region}",
                "--v=5",
            ],
            readinessProbe=http_probe(
                "/healthz", 443, scheme="HTTPS", delay=5, period=5, timeout=1, failures=3, successes=1
            ),
            volumeMounts=[mount("cert", "/etc/webhook/certs", True)],
        ),
        serviceAccountName=_NAME,
        priorityClassName=CLUSTER_CRITICAL,
        topologySpreadConstraints=spread_out(_APP),
        volumes=[secret_volume("cert", _SECRET)],
    )
    return deployment(_NAME, _APP, template, replicas=context.cluster.get("podIdentityWebhook.replicas") or 2)
