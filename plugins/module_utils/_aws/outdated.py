"""Whether an instance came from the launch template version that its group would use now, and what has changed."""

from __future__ import annotations

from .._common.concurrency import Memo
from .._common.data import Json, dig
from .account import Account
from .tags import owned_filter

_NO_TEMPLATE = "InvalidLaunchTemplateId.NotFound"
_NO_VERSION = ("InvalidLaunchTemplateId.VersionNotFound", _NO_TEMPLATE)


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
        """Somebody else's, or too new to show. It exists, since a group uses it."""
        reply = self._account.api("ec2").call(
            "describe_launch_templates", retry_on=[_NO_TEMPLATE], patience=30, LaunchTemplateIds=[template_id]
        )
        return dict(reply["LaunchTemplates"][0])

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
            version = str(number)
        if used["Version"] == version:
            return ()
        fields = self._differences((template_id, used["Version"], version))
        reason = f"it is from launch template version {used['Version']}, not {version}"
        return (f"{reason}: {', '.join(fields)} changed" if fields else reason,)

    def _compare(self, template_id: str, *versions: str) -> list[str]:
        """Only the fields' names, as user data can hold secrets."""
        reply = self._account.api("ec2").optional(
            "describe_launch_template_versions", _NO_VERSION, LaunchTemplateId=template_id, Versions=list(versions)
        )
        data = [version["LaunchTemplateData"] for version in dig(reply, "LaunchTemplateVersions", ())]
        if len(data) != 2:
            return []
        return sorted(key for key in data[0].keys() | data[1].keys() if data[0].get(key) != data[1].get(key))
