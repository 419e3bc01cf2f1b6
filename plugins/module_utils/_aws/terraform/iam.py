"""Roles, policies and the termination handler's queue, in Terraform's terms."""

from __future__ import annotations

from ..._common.data import Json
from ..._common.names import fnv_hash
from ..._model.aws_names import IAM_PREFIXES, instance_role_name
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._terraform.module import Module, Translation
from .network import tags

_ACCOUNT_TAG = "service-account.kops.k8s.io/"


def _role_names(module: Module, role: Resource) -> tuple[str, str]:
    """How kOps begins the names of the role's outputs, and those of its attached policies."""
    for kind, plural in IAM_PREFIXES.items():
        if role.name == instance_role_name(module.cluster, kind):
            return plural, f"{plural.removesuffix('s')}-policyoverride"
    account = "-".join(role.fields["tags"][_ACCOUNT_TAG + part] for part in ("namespace", "name"))
    return account.lower(), f"external-{role.name}"


def _role(module: Module, role: Resource) -> Json:
    fields, found, link = role.fields, module.found(role), module.link(role.key)
    present = found.fields if found else {}
    exported, attachment = _role_names(module, role)
    module.output(f"{exported}_role_arn", module.link(role.key, "arn"))
    module.output(f"{exported}_role_name", link)
    for name, policy in module.value(fields["policies"]).items():
        arguments = {
            "name": name,
            "role": link,
            "policy": module.document("aws_iam_role_policy", name, "policy", policy),
        }
        identity = f"{role.name}:{name}" if name in present.get("policies", ()) else None
        module.add(role, "aws_iam_role_policy", name, arguments, identity)
    for arn in fields["attachedPolicies"]:
        identity = f"{role.name}/{arn}" if arn in present.get("attachedPolicies", ()) else None
        name = f"{attachment}-{fnv_hash(arn)}"
        module.add(role, "aws_iam_role_policy_attachment", name, {"role": link, "policy_arn": arn}, identity)
    return {
        "name": role.name,
        "assume_role_policy": module.document("aws_iam_role", role.name, "policy", fields["trustPolicy"]),
        "permissions_boundary": fields["permissionsBoundary"],
        **tags(role),
    }


def _instance_profile(module: Module, profile: Resource) -> Json:
    return {"name": profile.name, "role": module.link(Key("iam-role", profile.fields["role"])), **tags(profile)}


def _oidc_provider(module: Module, provider: Resource) -> Json:
    module.output("iam_openid_connect_provider_arn", module.link(provider.key))
    module.output("iam_openid_connect_provider_issuer", provider.name)
    return {
        "url": f"https://{provider.name}",
        "client_id_list": provider.fields["audiences"],
        "thumbprint_list": provider.fields["thumbprints"],
        **tags(provider),
    }


def _queue(module: Module, queue: Resource) -> Json:
    return {
        "name": queue.name,
        "message_retention_seconds": queue.fields["retention"],
        "policy": module.document("aws_sqs_queue", queue.name, "policy", queue.fields["policy"]),
        **tags(queue),
    }


def _event_rule(module: Module, rule: Resource) -> Json:
    queue, found = next(key for key in rule.after if key.kind == "queue"), module.found(rule)
    arn = rule.fields["targets"][0]
    targets = dict(zip(found.fields["targets"], found.outputs["target_ids"], strict=False)) if found else {}
    target = {"rule": module.link(rule.key), "arn": module.link(queue) if module.manages(queue) else arn}
    identity = f"{rule.name}/{targets[arn]}" if arn in targets else None
    module.add(rule, "aws_cloudwatch_event_target", f"{rule.name}-Target", target, identity)
    pattern = module.document("aws_cloudwatch_event_rule", rule.name, "event_pattern", rule.fields["pattern"])
    return {"name": rule.name, "event_pattern": pattern, **tags(rule)}


IAM = {
    "iam-role": Translation("aws_iam_role", _role, attribute="name"),
    "instance-profile": Translation("aws_iam_instance_profile", _instance_profile),
    "oidc-provider": Translation(
        "aws_iam_openid_connect_provider", _oidc_provider, lambda module, provider: module.cluster.name, "arn"
    ),
    "queue": Translation("aws_sqs_queue", _queue, attribute="arn"),
    "event-rule": Translation("aws_cloudwatch_event_rule", _event_rule, identity=lambda module, rule, found: rule.name),
}
