"""The roles of instances and service accounts, and what lets each assume its role."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from ..._addons.service_accounts import service_accounts_with_roles
from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._model.aws_names import iam_arn, instance_role_name, service_account_role_name, shared_profile_names
from ..._model.context import Context
from ..._plan.resource import Resource
from ..._plan.values import Derived, Key
from ..tags import Tags, cluster_tags
from .controller_permissions import grant_to_service_account
from .node_permissions import grant_to_instances
from .policy import Policy, as_text, document, parse_statements

# The keys of additionalPolicies and externalPolicies.
_POLICY_KEYS = {"ControlPlane": "master", "APIServer": "apiserver", "Node": "node", "Bastion": "bastion"}
_INLINE_LIMIT = 10240
# Of the certificate authorities behind S3, which serves the issuer's keys.
_THUMBPRINTS = ["9e99a48a9960b14926bb7f3b02e22da2b0ab7280", "a9d53002e97e00e043244f3d170d6f4c414104fd"]


def iam_resources(context: Context, hosted_zone: Any) -> Iterator[Resource]:
    """`hosted_zone` resolves to the ID of the zone that the cluster publishes records in, or is None."""
    cluster = context.cluster
    for name in shared_profile_names(cluster):
        yield Resource("instance-profile", name, shared=True)
    for role in sorted({group.role for group in cluster.groups if not group.get("iam.profile")}):
        yield from _instance_role(context, role, hosted_zone)
    for namespace, name in service_accounts_with_roles(context):
        statements = Derived(partial(_addon_statements, context, name), hosted_zone)
        yield _service_account_role(context, namespace, name, statements, (), "iam")
    for index, account in enumerate(cluster.get("iam.serviceAccountExternalPermissions", ())):
        path, aws = f"iam.serviceAccountExternalPermissions[{index}].aws.inlinePolicy", account.get("aws", {})
        inline = parse_statements(aws.get("inlinePolicy"))
        yield _service_account_role(
            context, account["namespace"], account["name"], inline, aws.get("policyARNs", ()), path
        )
    if cluster.get("serviceAccountIssuerDiscovery.enableAWSOIDCProvider"):
        audiences = {"amazonaws.com", *cluster.get("serviceAccountIssuerDiscovery.additionalAudiences", ())}
        fields = {"audiences": sorted(audiences), "thumbprints": _THUMBPRINTS}
        yield Resource("oidc-provider", _issuer(context), {**fields, "tags": cluster_tags(cluster, cluster.name)})


def _instance_role(context: Context, role: str, hosted_zone: Any) -> Iterator[Resource]:
    cluster, key = context.cluster, _POLICY_KEYS[role]
    name, path = instance_role_name(cluster, role), f"additionalPolicies.{key}"
    inline: Json = {
        name: Derived(partial(_instance_statements, context, role), hosted_zone if role == "ControlPlane" else None),
        f"additional.{name}": parse_statements(cluster.get(path)),
    }
    ec2 = "ec2.amazonaws.com.cn" if context.partition == "aws-cn" else "ec2.amazonaws.com"
    trust = {"Effect": "Allow", "Principal": {"Service": ec2}, "Action": "sts:AssumeRole"}
    tags = cluster_tags(cluster, name)
    yield _role(
        context, name, trust, Derived(_documents, inline, path), cluster.get(f"externalPolicies.{key}", ()), tags
    )
    yield Resource("instance-profile", name, {"role": name, "tags": tags}, after=(Key("iam-role", name),))


def _instance_statements(context: Context, role: str, hosted_zone: str | None) -> list[Json]:
    policy = Policy(context)
    grant_to_instances(policy, role, hosted_zone)
    return policy.statements()


def _addon_statements(context: Context, service_account: str, hosted_zone: str | None) -> list[Json]:
    policy = Policy(context)
    grant_to_service_account(policy, service_account, hosted_zone)
    return policy.statements()


def _service_account_role(
    context: Context, namespace: str, account: str, statements: Any, attached: Iterable[str], path: str
) -> Resource:
    name, issuer = service_account_role_name(context.cluster, account, namespace), _issuer(context)
    if "*" in account:
        raise Refused(
            [Problem("spec.iam.serviceAccountExternalPermissions", f"{account}: only a namespace can hold *")]
        )
    subject = {f"{issuer}:sub": f"system:serviceaccount:{namespace}:{account}"}
    trust = {
        "Effect": "Allow",
        "Principal": {"Federated": iam_arn(context, f"oidc-provider/{issuer}")},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringLike" if "*" in namespace else "StringEquals": subject},
    }
    tags = {
        **cluster_tags(context.cluster, name),
        "service-account.kops.k8s.io/name": account,
        "service-account.kops.k8s.io/namespace": namespace.replace("*", "wildcard"),
    }
    return _role(context, name, trust, Derived(_documents, {name: statements}, path), attached, tags)


def _issuer(context: Context) -> str:
    return str(context.cluster.get("kubeAPIServer.serviceAccountIssuer")).removeprefix("https://")


def _role(context: Context, name: str, trust: Json, inline: Derived, attached: Iterable[str], tags: Tags) -> Resource:
    fields = {
        "trustPolicy": document([trust]),
        "permissionsBoundary": context.cluster.get("iam.permissionsBoundary") or None,
        "policies": inline,
        "attachedPolicies": sorted(set(attached)),
        "tags": tags,
    }
    return Resource("iam-role", name, fields)


def _documents(statements: dict[str, list[Json]], path: str) -> Json:
    """A role's inline policies by name. `path` is the field with which users add to them."""
    policies = {name: document(items) for name, items in statements.items() if items}
    size = sum(len(as_text(policy).replace(" ", "")) for policy in policies.values())
    message = f"the role's inline policies have {size} characters, and IAM allows {_INLINE_LIMIT}; attach some by ARN"
    refuse([Problem(f"spec.{path}", message)] if size > _INLINE_LIMIT else [])
    return policies
