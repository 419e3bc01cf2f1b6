"""The launch template version that an instance came from, beside the one that its group would use now."""

from __future__ import annotations

from dataclasses import replace

from .._common.concurrency import Memo
from .._common.data import Json, dig
from .._common.errors import KopsError
from .._model.blueprint import Comparison
from .._model.fleet import Instance, Judging
from .._sessions.aws import Api
from .account import Account
from .blueprints import compared, version_fields
from .lag import once_shown
from .tags import owned_filter

NO_TEMPLATE = ("InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException")
_NO_VERSION = ("InvalidLaunchTemplateId.VersionNotFound", *NO_TEMPLATE)


def template_by_id(ec2: Api, template_id: str) -> Json | None:
    """For one that a group uses but no list of the cluster's shows. It is too new, somebody else's, or deleted."""
    reply = once_shown(lambda: ec2.optional("describe_launch_templates", NO_TEMPLATE, LaunchTemplateIds=[template_id]))
    return next(iter(dig(reply, "LaunchTemplates", ())), None)


def _template_of(group: Json) -> Json:
    mixed = dig(group, "MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification")
    return group.get("LaunchTemplate") or mixed or {}


class Templates:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._versions: Memo[tuple[str, str], Json | None] = Memo(lambda key: self._read_version(*key))
        self._comparisons: Memo[tuple[str, str, str], Comparison | None] = Memo(lambda key: self._compare(*key))

    def listed(self) -> dict[str, Json]:
        """The cluster's own, by ID."""
        owned = [owned_filter(self._account.cluster.name)]
        found = self._account.api("ec2").items(
            "describe_launch_templates", "LaunchTemplates", Filters=owned, MaxResults=200
        )
        return {template["LaunchTemplateId"]: template for template in found}

    def _unlisted(self, template_id: str) -> Json:
        if template := template_by_id(self._account.api("ec2"), template_id):
            return template
        raise KopsError(f"The launch template {template_id} of a group is gone; apply the cluster's spec again.")

    def judged(
        self, instance: Instance, group: Json, member: Json, listed: dict[str, Json], judge: Judging
    ) -> Instance:
        wanted, used = _template_of(group), member.get("LaunchTemplate", {})
        if not wanted:
            same = member.get("LaunchConfigurationName") == group.get("LaunchConfigurationName")
            return instance if same else replace(instance, outdated=("it is from another launch configuration",))
        template_id, version = wanted["LaunchTemplateId"], wanted.get("Version") or "$Default"
        if used.get("LaunchTemplateId") != template_id:
            return replace(instance, outdated=("it is not from its group's launch template",))
        if version.startswith("$"):
            if template_id not in listed:
                listed[template_id] = self._unlisted(template_id)
            number = listed[template_id]["LatestVersionNumber" if version == "$Latest" else "DefaultVersionNumber"]
            # An instance may be from a version that the list does not show yet.
            if version == "$Latest" and used["Version"].isdigit():
                number = max(number, int(used["Version"]))
            version = str(number)
        if used["Version"] == version:
            return instance
        if comparison := self._comparisons((template_id, used["Version"], version)):
            return judge(instance, comparison)
        return replace(instance, outdated=(f"its launch template's version {used['Version']} is gone",))

    def booted(self, group: Json, member: Json) -> Json | None:
        """The fields of the version that a member came from, if that is one of its group's template."""
        used = member.get("LaunchTemplate")
        if not used or used["LaunchTemplateId"] != _template_of(group).get("LaunchTemplateId"):
            return None
        return self._versions((used["LaunchTemplateId"], used["Version"]))

    def _compare(self, template_id: str, used: str, wanted: str) -> Comparison | None:
        reading = self._versions.start((template_id, used))
        new, old = once_shown(lambda: self._read_version(template_id, wanted)), reading.result()
        return compared(old, new) if old and new else None

    def _read_version(self, template_id: str, version: str) -> Json | None:
        query: Json = {"LaunchTemplateId": template_id, "Versions": [version]}
        reply = self._account.api("ec2").optional("describe_launch_template_versions", _NO_VERSION, **query)
        found = dig(reply, "LaunchTemplateVersions")
        return version_fields(found[0]["LaunchTemplateData"])[0] if found else None
