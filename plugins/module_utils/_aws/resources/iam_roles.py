"""IAM roles with their inline and attached policies."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial

from ..._common.concurrency import background, parallel
from ..._common.data import Json, dig
from ..._common.errors import CloudError
from ..._common.names import truncated
from ..._common.retries import persevere
from ..._model.aws_names import IAM_NAME_LIMIT, IAM_PREFIXES, instance_role_name, service_account_role_name
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..model.policy import as_text, canonical
from ..tags import tags_of, to_list
from .claimed import ClaimedKind

ABSENT = ("NoSuchEntity",)
# IAM takes one change of an entity at a time, and a new entity shows only after some seconds.
BUSY = ("ConcurrentModification",)
NOT_YET = (*ABSENT, *BUSY)


def _misses_principal(error: CloudError) -> bool:
    """A trust policy is refused until IAM knows whom it names (terraform-provider-aws, iam/role.go)."""
    return error.code == "MalformedPolicyDocument" and "Invalid principal in policy" in str(error)


class IamKind(ClaimedKind):
    service = "iam"
    # How the tagging calls spell the entity, and the parameter that names it.
    entity: str
    parameter: str

    def naming(self, holder: str) -> Json:
        return {self.parameter: holder}

    def add_tags(self, holder: str, tags: Mapping[str, str]) -> None:
        self.api.call(f"tag_{self.entity}", NOT_YET, **self.naming(holder), Tags=to_list(tags))

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        self.api.call(f"untag_{self.entity}", BUSY, **self.naming(holder), TagKeys=list(keys))


class Roles(IamKind):
    """Like kOps, it leaves alone the inline policies that others add under names of their own."""

    name = "iam-role"
    kops_names = ("IAMRole", "IAMRolePolicy")
    entity, parameter = "role", "RoleName"

    def observe(self, scope: Scope) -> Iterable[Found]:
        # The list has no tags, so only the names that could be the cluster's are read in full.
        names = [role["RoleName"] for role in self.api.items("list_roles", "Roles", MaxItems=1000)]
        roles = parallel(self._read, filter(self._could_be_ours, names))
        held = self._held(scope)
        return [replace(role, keep=held.get(role.name)) for role in roles if role]

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        return super().compare(resource, self._without_others(resource, found))

    def _without_others(self, resource: Resource, found: Found) -> Found:
        """kOps takes off no boundary, and no policy of a service account's role that the spec attaches none to."""
        earlier, fields = self.account.earlier, dict(found.fields)
        boundary = fields["permissionsBoundary"]
        if boundary and not resource.fields["permissionsBoundary"]:
            was_ours = any(spec.get("iam.permissionsBoundary") == boundary for spec in earlier())
            fields["permissionsBoundary"] = boundary if was_ours else None
        of_instances = any(resource.name == instance_role_name(self.cluster, role) for role in IAM_PREFIXES)
        if fields["attachedPolicies"] and not (of_instances or resource.fields["attachedPolicies"]):
            accounts = [each for spec in earlier() for each in spec.get("iam.serviceAccountExternalPermissions", ())]
            named = {
                arn
                for account in accounts
                if service_account_role_name(self.cluster, account["name"], account["namespace"]) == resource.name
                for arn in dig(account, "aws.policyARNs", ())
            }
            fields["attachedPolicies"] = [arn for arn in fields["attachedPolicies"] if arn in named]
        return replace(found, fields=fields)

    @staticmethod
    def _held(scope: Scope) -> dict[str, str]:
        """The roles that have to stay because their instance profile does, and why."""
        named = {profile.name for profile in scope.wanted("instance-profile") if profile.shared}
        return {
            profile.fields["role"]: profile.keep or f"a group uses it through the instance profile {profile.name}"
            for profile in scope.found("instance-profile")
            if profile.keep or profile.name in named
        }

    def _could_be_ours(self, name: str) -> bool:
        cluster = self.cluster
        if any(name == instance_role_name(cluster, role) for role in IAM_PREFIXES):
            return True
        if cuts := [match.end() for match in re.finditer(r"(?=\.sa\.)", name)]:
            return any(name == truncated(f"{name[:cut]}.sa.{cluster.name}", IAM_NAME_LIMIT) for cut in cuts)
        # A long service account's name can leave no room for the cluster's.
        return len(name) == IAM_NAME_LIMIT and bool(re.fullmatch(r"[a-z0-9.-]+-[0-9a-v]{6}", name))

    def _read(self, name: str) -> Found | None:
        details = None if self.account.teardown else background(lambda: self._policies(name))
        reply = self.api.optional("get_role", ABSENT, RoleName=name)
        if reply is None:
            return None
        role, tags = reply["Role"], tags_of(reply["Role"])
        fields = {
            "trustPolicy": canonical(role["AssumeRolePolicyDocument"]),
            "permissionsBoundary": dig(role, "PermissionsBoundary.PermissionsBoundaryArn"),
            "tags": tags,
            **(details.result() if details else {}),
        }
        return Found(name, fields, {"id": name}, self.owns(tags))

    def _policies(self, role: str) -> Json:
        attached = background(lambda: self._attached(role))
        replies = parallel(
            lambda name: self.api.optional("get_role_policy", ABSENT, RoleName=role, PolicyName=name),
            [role, f"additional.{role}"],
        )
        return {
            "policies": {reply["PolicyName"]: canonical(reply["PolicyDocument"]) for reply in replies if reply},
            "attachedPolicies": attached.result(),
        }

    def _attached(self, role: str) -> list[str]:
        listed = self.api.items("list_attached_role_policies", "AttachedPolicies", RoleName=role)
        return sorted(policy["PolicyArn"] for policy in listed)

    def create(self, resource: Resource) -> Json:
        fields = resource.fields
        # It exists already if the reply to an earlier attempt was lost.
        create_role = partial(
            self.api.optional,
            "create_role",
            ["EntityAlreadyExists"],
            retry_on=BUSY,
            RoleName=resource.name,
            AssumeRolePolicyDocument=as_text(fields["trustPolicy"]),
            PermissionsBoundary=fields["permissionsBoundary"],
            Tags=to_list(fields["tags"]),
        )
        persevere(create_role, _misses_principal)
        self._set_policies(resource.name, {"policies": {}, "attachedPolicies": []}, fields)
        return {"id": resource.name}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        role, fields = resource.name, resource.fields
        if "trustPolicy" in changed:
            trust = as_text(fields["trustPolicy"])
            persevere(
                lambda: self.api.call("update_assume_role_policy", BUSY, RoleName=role, PolicyDocument=trust),
                _misses_principal,
            )
        if "permissionsBoundary" in changed:
            if boundary := fields["permissionsBoundary"]:
                self.api.call("put_role_permissions_boundary", RoleName=role, PermissionsBoundary=boundary)
            else:
                self.api.optional("delete_role_permissions_boundary", ABSENT, RoleName=role)
        self._set_policies(role, self._without_others(resource, found).fields, fields)

    def _set_policies(self, role: str, before: Json, after: Json) -> None:
        """Grants come before withdrawals, so that a permission which moves between policies is never missing."""
        for arn in after["attachedPolicies"]:
            if arn not in before["attachedPolicies"]:
                self.api.call("attach_role_policy", NOT_YET, patience=20, RoleName=role, PolicyArn=arn)
        for name, policy in after["policies"].items():
            if before["policies"].get(name) != policy:
                self.api.call(
                    "put_role_policy", NOT_YET, RoleName=role, PolicyName=name, PolicyDocument=as_text(policy)
                )
        self._withdraw(
            role,
            before["policies"].keys() - after["policies"].keys(),
            set(before["attachedPolicies"]) - set(after["attachedPolicies"]),
        )

    def _withdraw(self, role: str, inline: Iterable[str], attached: Iterable[str]) -> None:
        for name in inline:
            self.api.optional("delete_role_policy", ABSENT, retry_on=BUSY, RoleName=role, PolicyName=name)
        for arn in attached:
            self.api.optional("detach_role_policy", ABSENT, retry_on=BUSY, RoleName=role, PolicyArn=arn)

    def delete(self, found: Found) -> None:
        role = found.name
        attached = background(lambda: self._attached(role))
        try:
            self._withdraw(role, self.api.items("list_role_policies", "PolicyNames", RoleName=role), attached.result())
        except CloudError as error:
            if error.code not in ABSENT:
                raise
        self.api.optional("delete_role", ABSENT, retry_on=(*BUSY, "DeleteConflict"), RoleName=role)
