"""Instance profiles, which hand a role to instances."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.concurrency import parallel
from ..._common.data import Json, dig
from ..._model.aws_names import IAM_PREFIXES, instance_role_name, shared_profile_names
from ..._plan.resource import Found, Resource, Scope
from ..lag import write_once
from ..tags import GROUP_TAG, owned_filter, tags_of, to_list
from .iam_roles import ABSENT, BUSY, NOT_YET, IamKind
from .occupants import live_instances


class InstanceProfiles(IamKind):
    name = "instance-profile"
    kops_names = ("IAMInstanceProfile", "IAMInstanceProfileRole")
    uses = ("iam-role",)
    entity, parameter = "instance_profile", "InstanceProfileName"

    def observe(self, scope: Scope) -> Iterable[Found]:
        cluster = self.cluster
        names = {instance_role_name(cluster, role) for role in IAM_PREFIXES}
        names |= set(shared_profile_names(cluster))
        profiles = list(filter(None, parallel(self._read, names)))
        if self.account.teardown:
            return profiles
        wanted = {resource.name for resource in scope.wanted(self.name)}
        return [profile if profile.name in wanted else self._kept_if_in_use(profile) for profile in profiles]

    def _kept_if_in_use(self, profile: Found) -> Found:
        """Running instances would lose all their permissions with it."""
        instances = live_instances(self.account, owned_filter(self.cluster.name))
        holders = [item for item in instances if dig(item, "IamInstanceProfile.Arn") == profile.outputs["arn"]]
        staying = any(tags_of(item).get(GROUP_TAG) in self.cluster.groups_by_name for item in holders)
        return replace(profile, keep="instances use it until they are rolled") if staying else profile

    def _read(self, name: str) -> Found | None:
        reply = self.api.optional("get_instance_profile", ABSENT, InstanceProfileName=name)
        if reply is None:
            return None
        profile = reply["InstanceProfile"]
        tags = tags_of(profile)
        role = next((role["RoleName"] for role in profile["Roles"]), None)
        return Found(name, {"role": role, "tags": tags}, {"id": name, "arn": profile["Arn"]}, self.owns(tags))

    def create(self, resource: Resource) -> Json:
        name, tags = resource.name, to_list(resource.fields["tags"])
        self.api.optional(
            "create_instance_profile", ["EntityAlreadyExists"], retry_on=BUSY, InstanceProfileName=name, Tags=tags
        )
        self._add_role(name, resource.fields["role"])
        return {"id": name}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        if "role" in changed:
            self._remove_role(found)
            self._add_role(resource.name, resource.fields["role"])

    def _add_role(self, name: str, role: str) -> None:
        """A profile holds one role, so a repeated call exceeds that limit."""
        # A new profile's name may also be called invalid (terraform-provider-aws, iam/instance_profile.go).
        not_yet = (*NOT_YET, "InvalidParameterValue")
        write_once(
            lambda: self.api.call("add_role_to_instance_profile", not_yet, InstanceProfileName=name, RoleName=role),
            lambda: (found := self._read(name)) and found.fields["role"] == role,
            ("LimitExceeded", "EntityAlreadyExists"),
        )

    def _remove_role(self, found: Found) -> None:
        if role := found.fields["role"]:
            self.api.optional(
                "remove_role_from_instance_profile",
                ABSENT,
                retry_on=BUSY,
                InstanceProfileName=found.name,
                RoleName=role,
            )

    def delete(self, found: Found) -> None:
        self._remove_role(found)
        self.api.optional(
            "delete_instance_profile", ABSENT, retry_on=(*BUSY, "DeleteConflict"), InstanceProfileName=found.name
        )
