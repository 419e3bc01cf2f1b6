"""etcd's disks and, when the cluster is deleted, those of its workloads."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._common.retries import persevere
from ..._model.etcd_members import members_of
from ..._model.gce_names import CLUSTER_LABEL, dashed
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from ..compute import is_in_use
from ..model.disks import is_etcd_disk, labelled_disk_name
from ..project import labelled
from .base import ComputeKind

_PERFORMANCE = ("provisionedIops", "provisionedThroughput")


class Disks(ComputeKind):
    name, collection = "disk", "disks"
    kops_names = ("Disk",)
    immutable = ("type",)
    setters = (("sizeGb", "resize"),)

    def items(self) -> Iterable[Json]:
        if self.project.teardown:
            return self._listed(labelled(self.cluster))
        disks = self._listed('name eq ".*-etcd-.*"')
        members = set(filter(None, map(self._proper_name, disks)))
        # One that was restored from a snapshot may have any name. Listing by label also brings all workloads' disks.
        if len(members) < len(members_of(self.cluster)) and (members or self.project.managers):
            disks = [*disks, *self._listed(labelled(self.cluster))]
        return {disk["selfLink"]: disk for disk in disks}.values()

    def _listed(self, matching: str) -> list[Json]:
        return self.project.listed(self.collection, "aggregated", matching)

    def _proper_name(self, item: Json) -> str | None:
        return labelled_disk_name(self.cluster, item.get("labels", {}))

    def owns(self, item: Json) -> bool:
        labels = item.get("labels", {})
        ends_with_instance = "k8s-io-instance-group" in labels and item.get("users")
        return labels.get(CLUSTER_LABEL) == dashed(self.cluster.name) and not ends_with_instance

    def found(self, item: Json) -> Found:
        found, teardown = super().found(item), self.project.teardown
        found, of_etcd = replace(found, name=self._proper_name(item) or found.name), is_etcd_disk(item)
        if not teardown:
            keep = "it holds etcd's data; delete it yourself once its member has left"
            return replace(found, owned=found.owned and of_etcd, keep=keep)
        if of_etcd or teardown.purge_data:
            return found
        return replace(found, keep="it holds a workload's data; purge_data would delete it")

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        wanted, actual = resource.fields["sizeGb"], found.fields["sizeGb"]
        if int(wanted) < int(actual):
            message = f"a disk cannot shrink from {actual} to {wanted} GB; set its volumeSize to {actual}"
            raise Refused([Problem(str(resource.key), message)])
        return super().compare(resource, found)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        # The size first, as it limits the performance.
        super().update(resource, found, [name for name in changed if name not in _PERFORMANCE])
        if fields := {name: resource.fields[name] for name in _PERFORMANCE if name in changed}:
            body = {"name": found.fields["name"], **fields}
            self.compute.write("PATCH", found.outputs["link"], body, paths=list(fields))

    def delete(self, found: Found) -> None:
        # A disk is released a little after its instance has ended.
        persevere(lambda: self.compute.delete(found.outputs["link"]), is_in_use, 60)
