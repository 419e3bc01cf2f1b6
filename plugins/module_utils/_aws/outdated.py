"""Whether an instance came from the launch template version that its group would use now, and what has changed."""

from __future__ import annotations

from .._common.concurrency import Memo
from .._common.data import Json, dig
from .._common.errors import CloudError, KopsError
from .._sessions.aws import Api
from .account import Account
from .lag import once_shown
from .tags import owned_filter

NO_TEMPLATE = ("InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException")
_NO_VERSION = ("InvalidLaunchTemplateId.VersionNotFound", *NO_TEMPLATE)


def template_by_id(ec2: Api, template_id: str) -> Json | None:
    """For one that a group uses but no list of the cluster's shows. It is too new, somebody else's, or deleted."""
    reply = once_shown(lambda: ec2.optional("describe_launch_templates", NO_TEMPLATE, LaunchTemplateIds=[template_id]))
    return next(iter(dig(reply, "LaunchTemplates", ())), None)


class Templates:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._differences: Memo[tuple[str, str, str], list[str]] = Memo(lambda key: self._compare(*key))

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

    def reasons(self, group: Json, member: Json, listed: dict[str, Json]) -> tuple[str, ...]:
        mixed = dig(group, "MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification")
        wanted, used = group.get("LaunchTemplate") or mixed, member.get("LaunchTemplate", {})
        if not wanted:
            same = member.get("LaunchConfigurationName") == group.get("LaunchConfigurationName")
            return () if same else ("it is from another launch configuration",)
        template_id, version = wanted["LaunchTemplateId"], wanted.get("Version") or "$Default"
        if used.get("LaunchTemplateId") != template_id:
            return ("it is not from its group's launch template",)
        if version.startswith("$"):
            if template_id not in listed:
                listed[template_id] = self._unlisted(template_id)
            number = listed[template_id]["LatestVersionNumber" if version == "$Latest" else "DefaultVersionNumber"]
            # An instance may be from a version that the list does not show yet.
            if version == "$Latest" and used["Version"].isdigit():
                number = max(number, int(used["Version"]))
            version = str(number)
        if used["Version"] == version:
            return ()
        fields = self._differences((template_id, used["Version"], version))
        reason = f"it is from launch template version {used['Version']}, not {version}"
        return (f"{reason}: {', '.join(fields)} changed" if fields else reason,)

    def _compare(self, template_id: str, *versions: str) -> list[str]:
        """Only the fields' names, as user data can hold secrets."""
        query: Json = {"LaunchTemplateId": template_id, "Versions": list(versions)}
        try:
            found = self._account.api("ec2").items(
                "describe_launch_template_versions", "LaunchTemplateVersions", **query
            )
        except CloudError as error:
            if error.code not in _NO_VERSION:
                raise
            return []
        data = [version["LaunchTemplateData"] for version in found]
        if len(data) != 2:
            return []
        return sorted(key for key in data[0].keys() | data[1].keys() if data[0].get(key) != data[1].get(key))
