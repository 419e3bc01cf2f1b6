"""Launch templates. Only the latest version counts, and a change adds a new one."""

from __future__ import annotations

import base64
from collections.abc import Collection, Iterable

from ..._common.concurrency import background, parallel, wait_until
from ..._common.data import Json
from ..._plan.resource import Found, Resource, Scope
from ..blueprints import comparable_data, version_fields
from ..outdated import NO_TEMPLATE, template_by_id
from ..tags import GROUP_TAG, at_creation, filter_by, tags_of, to_list
from .claimed import ClaimedKind
from .tagged import NOT_YET, batches

_PAGE = 200
# Past this many, reading every template in the region takes fewer calls than reading the cluster's one by one.
_FEW = 16
_TAGGED_TYPES = ("instance", "volume", "network-interface")


def _name_endings(template: Json) -> list[str]:
    labels = template["LaunchTemplateName"].split(".")
    return [".".join(labels[start:]) for start in range(1, len(labels))]


class LaunchTemplates(ClaimedKind):
    name = "launch-template"
    kops_names = ("LaunchTemplate",)
    uses = ("instance-profile", "key-pair", "security-group")
    in_place = ("tags", "defaultVersion")

    def observe(self, scope: Scope) -> Iterable[Found]:
        if self.account.teardown:  # with Karpenter's
            listed = self.tagged_either_way("describe_launch_templates", "LaunchTemplates", MaxResults=_PAGE)
        else:
            listed = self.own_part(lambda name: self._named(f"*.{name}"), _name_endings, [self.cluster.name])
        found = {template.outputs["id"]: template for template in self._read(listed)}
        # Straight after another run, a group can show before its template does.
        used = {group.fields["launchTemplate"]["LaunchTemplateId"] for group in scope.found("autoscaling-group")}
        unlisted = parallel(lambda each: template_by_id(self.api, each), used - found.keys() - {None})
        return [*found.values(), *self._read(list(filter(None, unlisted)))]

    def _named(self, pattern: str) -> list[Json]:
        named = [filter_by("launch-template-name", pattern)]
        return self.api.items("describe_launch_templates", "LaunchTemplates", Filters=named, MaxResults=_PAGE)

    def _read(self, templates: list[Json]) -> list[Found]:
        if self.account.teardown:
            return [self._found(item, None) for item in templates]
        ids = [item["LaunchTemplateId"] for item in templates if not self.rival(tags_of(item))]
        current_tags = background(lambda: self._tags(ids))
        readers = self.account.shared_lists.readers if self.account.shared_lists else 1
        latest = self._latest_of_all(ids) if len(ids) * readers > _FEW else {}
        missing = [template_id for template_id in ids if template_id not in latest]
        latest |= zip(missing, parallel(self._latest, missing), strict=True)
        for item in templates:
            item["Tags"] = current_tags.result().get(item["LaunchTemplateId"], item.get("Tags"))
        return [self._found(item, latest.get(item["LaunchTemplateId"])) for item in templates]

    def _tags(self, ids: list[str]) -> dict[str, list[Json]]:
        """moto, which users test their playbooks against, lists a template with the tags that it was created with."""
        by_template: dict[str, list[Json]] = {}
        for batch in batches(ids, _PAGE):
            for tag in self.api.items("describe_tags", "Tags", Filters=[filter_by("resource-id", *batch)]):
                by_template.setdefault(tag["ResourceId"], []).append(tag)
        return by_template

    def _latest(self, template_id: str) -> Json:
        reply = self.api.call(
            "describe_launch_template_versions", NO_TEMPLATE, LaunchTemplateId=template_id, Versions=["$Latest"]
        )
        return dict(reply["LaunchTemplateVersions"][0]["LaunchTemplateData"])

    def _latest_of_all(self, ids: list[str]) -> dict[str, Json]:
        def listing(_cluster: str) -> list[Json]:
            return self.api.items(
                "describe_launch_template_versions", "LaunchTemplateVersions", Versions=["$Latest"], MaxResults=_PAGE
            )

        versions = self.own_part(listing, lambda version: [version["LaunchTemplateId"]], ids, "versions")
        return {version["LaunchTemplateId"]: version["LaunchTemplateData"] for version in versions}

    def _found(self, template: Json, data: Json | None) -> Found:
        tags, (launched, script) = tags_of(template), version_fields(data or {})
        default, latest = template["DefaultVersionNumber"], template["LatestVersionNumber"]
        fields = launched | {"tags": tags, "defaultVersion": "$Latest" if default == latest else default}
        owned = self.owns(tags) and bool(self.account.teardown or GROUP_TAG in tags)
        outputs = {"id": template["LaunchTemplateId"], "script": script, "latest": latest}
        return Found(template["LaunchTemplateName"], fields, outputs, owned, tags.get(GROUP_TAG))

    def comparable(self, fields: Json) -> Json:
        return {**fields, "data": comparable_data(fields["data"])}

    @staticmethod
    def _data(resource: Resource, script: bytes) -> Json:
        tags = to_list(resource.fields["instanceTags"])
        return {
            **resource.fields["data"],
            "UserData": base64.b64encode(script).decode(),
            "TagSpecifications": [{"ResourceType": tagged, "Tags": tags} for tagged in _TAGGED_TYPES],
        }

    def create(self, resource: Resource) -> Json:
        reply = self.api.optional(
            "create_launch_template",
            ["InvalidLaunchTemplateName.AlreadyExistsException"],
            retry_on=NOT_YET,
            LaunchTemplateName=resource.name,
            LaunchTemplateData=self._data(resource, resource.settings["script"].encode()),
            TagSpecifications=at_creation("launch-template", resource.fields["tags"]),
        )
        if reply:
            return {"id": reply["LaunchTemplate"]["LaunchTemplateId"]}
        found = self._read(wait_until(lambda: self._named(resource.name), f"{resource.key} to show", 60))[0]
        self.catch_up(resource, found)
        return found.outputs

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        template, latest = {"LaunchTemplateId": found.outputs["id"]}, found.outputs["latest"]
        if set(changed).difference(self.in_place):
            script = resource.settings["script"].encode() if "userData" in changed else found.outputs["script"]
            data = self._data(resource, script)
            version = self.api.call("create_launch_template_version", NOT_YET, **template, LaunchTemplateData=data)
            latest = version["LaunchTemplateVersion"]["VersionNumber"]
        if set(changed) != {"tags"}:
            not_yet = NOT_YET | {"InvalidLaunchTemplateId.VersionNotFound"}
            self.api.call("modify_launch_template", not_yet, **template, DefaultVersion=str(latest))

    def delete(self, found: Found) -> None:
        self.api.optional("delete_launch_template", NO_TEMPLATE, LaunchTemplateId=found.outputs["id"])
