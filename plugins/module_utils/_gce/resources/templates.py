"""Instance templates. One never changes: a successor is made, and it goes once no instance runs from it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import CloudError, Problem, Refused
from ..._model.gce_names import dashed, template_prefix
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..blueprints import significant, template_fields, without_taints
from ..members import group_of, templates_in_use
from ..project import cluster_of
from .base import ComputeKind, kept_if_used
from .shape import sent


def used_by_instances(scope: Scope) -> set[str]:
    """The subnetworks and service accounts that running instances have, although their groups may want others now."""
    return {reference for found in scope.found(Templates.name) for reference in found.outputs["holds"]}


def _references(properties: Json) -> set[str]:
    subnetworks = {interface.get("subnetwork", "") for interface in properties.get("networkInterfaces", ())}
    return subnetworks | {account["email"] for account in properties.get("serviceAccounts", ())}


def _serial(name: str) -> int:
    """A name ends in the Unix time at which the template was made."""
    suffix = name.rpartition("-")[2]
    return int(suffix) if suffix.isdigit() else 0


class Templates(ComputeKind):
    name, collection = "instance-template", "instanceTemplates"
    kops_names = ("InstanceTemplate",)
    uses = ("subnetwork", "alias-range", "service-account")
    exact = ("labels", "metadata", "bootData")

    def owns(self, item: Json) -> bool:
        return True

    def observe(self, scope: Scope) -> Iterator[Found]:
        by_group: dict[str, list[Json]] = defaultdict(list)
        for template in self.project.templates.values():
            if self._is_ours(template):
                by_group[group_of(template)].append(template)
        managers: dict[str, list[Json]] = defaultdict(list)
        for manager in self.project.managers:
            managers[group_of(self.project.template_of(manager))].append(manager)
        wanted = {resource.group: resource for resource in scope.wanted(self.name)}
        for found in parallel(lambda name: self._of_group(by_group[name], managers[name], wanted.get(name)), by_group):
            yield from found

    def _is_ours(self, template: Json) -> bool:
        owner = cluster_of(template) or ""
        if owner != self.cluster.name and dashed(owner) == dashed(self.cluster.name):
            cause = f"the project holds the cluster {owner}, and Google's names and labels cannot tell the two apart"
            raise Refused([Problem("metadata.name", f"{cause}; choose another name, or use apply: false")])
        return owner == self.cluster.name

    def _of_group(self, templates: list[Json], managers: list[Json], wanted: Resource | None) -> list[Found]:
        """The one that the managers have stands for the group. The others go by their own names."""
        assigned = {manager.get("instanceTemplate") for manager in managers}
        templates.sort(key=lambda template: (template["selfLink"] in assigned, _serial(template["name"])))
        running: set[str] = set()
        if wanted and (len(templates) > 1 or _references(templates[0]["properties"]) != _references(wanted.fields)):
            running = templates_in_use(self.compute, managers)
        found = []
        for template in templates:
            (fields, scripts), link = template_fields(template), template["selfLink"]
            outputs = {"link": link, "scripts": scripts, "holds": _references(fields) if link in running else ()}
            found.append(kept_if_used(Found(template["name"], fields, outputs), link, running))
        newest = {"serial": max(_serial(template["name"]) for template in templates)}
        group = group_of(templates[-1])
        found[-1] = replace(
            found[-1], name=template_prefix(self.cluster, group), outputs=found[-1].outputs | newest, group=group
        )
        return found

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        wanted = replace(resource, fields=significant(resource.fields))
        return super().compare(wanted, replace(found, fields=significant(found.fields)))

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        return ("link",)

    def create(self, resource: Resource) -> Json:
        return self._insert(resource, resource.settings["scripts"], 0)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        scripts = resource.settings["scripts"] if "bootData" in changed else found.outputs["scripts"]
        return self._insert(resource, scripts, found.outputs["serial"])

    def _insert(self, resource: Resource, scripts: dict[str, str], last_serial: int) -> Json:
        items = [{"key": key, "value": text} for key, text in (resource.fields["metadata"] | scripts).items() if text]
        properties = sent(resource.fields | {"metadata": {"items": items}, "bootData": None})
        name = f"{resource.name}-{max(int(time.time()), last_serial + 1)}"

        def insert(labels: dict[str, str]) -> None:
            body = {"name": name, "properties": properties | {"labels": labels}}
            self.compute.write("POST", self.place.collection(self.collection), body)

        try:
            insert(properties["labels"])
        except CloudError as error:
            # kOps also spells taints as labels, against Google's rules for those. The metadata has them too.
            if error.status != 400 or without_taints(properties) == properties["labels"]:
                raise
            insert(without_taints(properties))
        return {"link": self.place.link(self.collection, name)}
