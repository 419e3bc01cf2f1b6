"""Managed instance groups."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ..._common.data import Json
from ..._common.retries import persevere
from ..._model.gce_names import suffixed
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from ..compute import is_in_use
from ..members import group_of, retire_template
from ..place import last
from ..project import cluster_of
from .base import ComputeKind


def _size(resource: Resource, found: Found) -> int:
    """Within its limits, the size belongs to whoever scales the group."""
    return int(min(max(found.fields.get("targetSize", 0), resource.fields["targetSize"]), resource.settings["most"]))


class Managers(ComputeKind):
    name, collection, scope = "group-manager", "instanceGroupManagers", "aggregated"
    kops_names = ("InstanceGroupManager",)
    sizes = ("targetSize",)
    # Its instances hold the disks, and their controllers would make again what is deleted while they run.
    uses = (
        "instance-template",
        "target-pool",
        "instance",
        "disk",
        "route",
        "router",
        "firewall",
        "dns-record",
        "project-binding",
        "bucket-binding",
    )
    setters = (("instanceTemplate", "setInstanceTemplate"), ("targetPools", "setTargetPools"))

    def owns(self, item: Json) -> bool:
        return cluster_of(self.project.template_of(item)) == self.cluster.name

    def is_rivals(self, item: Json) -> bool:
        return cluster_of(self.project.template_of(item)) not in (None, self.cluster.name)

    def found(self, item: Json) -> Found:
        found = super().found({"targetSize": 0, **item})
        return replace(found, group=group_of(self.project.template_of(item))) if found.owned else found

    def instance_count(self, found: Found) -> int:
        return int(found.fields.get("targetSize", 0))

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        wanted = resource.fields | {"targetSize": _size(resource, found), "targetPools": self._pools(resource, found)}
        return super().compare(replace(resource, fields=wanted), found)

    def _pools(self, resource: Resource, found: Found) -> list[str]:
        """kOps sets the pools only of a group that it puts in one."""
        others = [pool for pool in found.fields.get("targetPools", ()) if last(pool) != suffixed(self.cluster, "api")]
        return resource.fields.get("targetPools") or others

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        link = found.outputs["link"]
        resource = replace(resource, fields=resource.fields | {"targetPools": self._pools(resource, found)})
        # The size comes last, so that new instances have the new template.
        super().update(resource, found, [name for name in changed if name != "targetSize"])
        if "targetSize" in changed:
            self.compute.write("POST", f"{link}/resize", size=_size(resource, found))
        if "instanceTemplate" in changed and found.owned:
            siblings = [each for each in self.project.managers if self.found(each).group == found.group]
            retire_template(self.compute, self.project.template_of(found.fields)["selfLink"], siblings)

    def delete(self, found: Found) -> None:
        # A backend service lets go of it late. terraform-provider-google repeats this delete for 40 seconds too.
        persevere(lambda: self.compute.delete(found.outputs["link"]), is_in_use, 40)
