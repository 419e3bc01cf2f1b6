"""Service accounts and what they are granted, in Terraform's terms."""

from __future__ import annotations

from ..._common.data import Json
from ..._plan.resource import Found, Resource
from ..._plan.values import Key
from ..._terraform.hcl import Expression
from ..._terraform.module import Module, Translation


def email(module: Module, address: str) -> Expression | str:
    account = Key("service-account", address)
    return module.link(account) if account in module.evidence.wanted else address


def _account(module: Module, account: Resource) -> Json:
    return {
        "account_id": account.name.partition("@")[0],
        "project": module.cluster.get("project"),
        "display_name": account.fields["displayName"],
        "description": account.fields["description"],
    }


def _account_identity(module: Module, account: Resource, found: Found) -> str:
    return f"projects/{module.cluster.get('project')}/serviceAccounts/{account.name}"


def _grantee(module: Module, binding: Resource) -> Resource:
    return module.evidence.wanted[Key("service-account", binding.fields["member"].partition(":")[2])]


def _member(module: Module, binding: Resource) -> Expression | str:
    account = module.link(_grantee(module, binding).key)
    if isinstance(account, Expression):
        return Expression(f'format("serviceAccount:%s", {account.text})')
    return f"serviceAccount:{account}"


def _project_binding(module: Module, binding: Resource) -> Json | None:
    """kOps's block takes the role from every other member, so a cluster with no such state gets one that does not."""
    role, project, member = binding.fields["role"], binding.settings["target"], _member(module, binding)
    if not module.evidence.was_direct:
        return {"project": project, "role": role, "members": [member]}
    identity = f"{project} {role} {binding.fields['member']}" if module.found(binding) else None
    arguments = {"project": project, "role": role, "member": member}
    module.add(binding, "google_project_iam_member", _project_binding_name(module, binding), arguments, identity)
    return None


def _project_binding_name(module: Module, binding: Resource) -> str:
    return f"serviceaccount-{_grantee(module, binding).fields['displayName']}"


def _bucket_binding(module: Module, binding: Resource) -> Json:
    return {"bucket": binding.settings["target"], "role": binding.fields["role"], "member": _member(module, binding)}


def _bucket_binding_name(module: Module, binding: Resource) -> str:
    right, purpose = binding.fields["role"].rpartition(".")[2].lower(), _grantee(module, binding).fields["displayName"]
    return f"{right}-{binding.settings['target']}-serviceaccount-{purpose.replace('-', '')}"


def _bucket_binding_identity(module: Module, binding: Resource, found: Found) -> str:
    return f"b/{binding.settings['target']} {binding.fields['role']} {binding.fields['member']}"


IDENTITIES = {
    "service-account": Translation(
        "google_service_account",
        _account,
        lambda module, account: str(account.fields["displayName"]),
        "email",
        _account_identity,
        lambda module, account, found: account.name,
    ),
    "project-binding": Translation(
        "google_project_iam_binding",
        _project_binding,
        _project_binding_name,
        identity=lambda module, binding, found: f"{binding.settings['target']} {binding.fields['role']}",
        goes_when_unwanted=True,
    ),
    "bucket-binding": Translation(
        "google_storage_bucket_iam_member",
        _bucket_binding,
        _bucket_binding_name,
        identity=_bucket_binding_identity,
        goes_when_unwanted=True,
    ),
}
