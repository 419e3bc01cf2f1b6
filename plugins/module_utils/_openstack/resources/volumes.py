"""etcd's volumes, and at teardown those that Cinder's driver made for workloads."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._common.errors import CloudError, KopsError
from ..._model.etcd_members import MEMBER_TAG, tagged_volume_name
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from .. import api, names
from .base import is_broken
from .slow import FAILED, LEAVING, MAKING, SlowKind, broke_when_new

_DRIVER_KEY = "cinder.csi.openstack.org/cluster"
_SET_BY_CINDER = ("readonly", "attached_mode")
_BUSY = ("creating", "reserved", "attaching", "in-use", "detaching")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Volumes(SlowKind):
    name = "volume"
    collection = api.VOLUMES
    immutable = ("size", "volume_type")

    def items(self) -> Iterable[Json]:
        """One that is being deleted counts as lost, so that making another needs approval. A teardown waits for it."""
        volumes = filter(self._is_clusters, super().items())
        return [volume for volume in volumes if self.project.teardown or self.state(volume) != LEAVING]

    def _is_clusters(self, volume: Json) -> bool:
        metadata = volume.get("metadata") or {}
        if names.OWNER_KEY in metadata or not (self.project.teardown and _DRIVER_KEY in metadata):
            return metadata.get(names.OWNER_KEY) == self.cluster.name
        # The driver's default name does not tell clusters apart.
        users = {attachment["server_id"] for attachment in volume.get("attachments", ())}
        is_attached = any(server["id"] in users for server in self.project.servers())
        own_name = names.setting(self.cluster, "blockStorage.clusterName") or "kubernetes"
        return bool(metadata[_DRIVER_KEY] == own_name and (is_attached or own_name == self.cluster.name))

    def name_of(self, item: Json) -> str:
        return tagged_volume_name(self.cluster, item["metadata"]) or str(item["name"] or item["id"])

    def fields_of(self, item: Json) -> Json:
        return item | {"metadata": {key: item["metadata"][key] for key in item["metadata"].keys() - _SET_BY_CINDER}}

    def found(self, item: Json) -> Found:
        found, teardown = super().found(item), self.project.teardown
        of_etcd = any(key.startswith(MEMBER_TAG) for key in item["metadata"])
        if not teardown:
            return replace(found, owned=of_etcd, keep="it holds etcd's data; delete it once its member has left")
        return found if of_etcd or teardown.purge_data else replace(found, keep="it holds data; purge_data deletes it")

    def state(self, item: Json) -> str | None:
        return FAILED if broke_when_new(item) else {"creating": MAKING, "deleting": LEAVING}.get(item["status"])

    def drift(self, resource: Resource, found: Found) -> list[Difference]:
        """Cinder takes a type's ID too, and shows its name."""
        by_id = _ID.fullmatch(resource.fields.get("volume_type", ""))
        return [each for each in super().drift(resource, found) if not (by_id and each.path[0] == "volume_type")]

    def create(self, resource: Resource) -> Json:
        outputs = super().create(resource)
        volume = self.settled(outputs)
        if volume is None or is_broken(volume):
            self.api.delete(self.collection, outputs["id"])
            raise KopsError("Cinder could not make it. Check its volumeType and zone, and the cloud's free space.")
        return outputs

    def delete(self, found: Found) -> None:
        """It is detached a little after its server has ended."""
        identity = found.outputs["id"]

        def status() -> str:
            return str(dig(self.api.get(self.collection, identity), "status", "deleting"))

        wait_until(lambda: status() not in _BUSY, f"volume {identity} to be detached", 300)
        try:
            self.api.delete(self.collection, identity)
        except CloudError:
            if status() != "deleting":  # else only the first reply was lost
                raise
