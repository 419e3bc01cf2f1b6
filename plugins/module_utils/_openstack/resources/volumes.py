"""etcd's volumes, and at teardown those that Cinder's driver made for workloads."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._common.errors import CloudError, KopsError
from ..._plan.resource import Found, Resource
from .. import api, names
from ..model.volumes import ETCD_KEY
from .base import RestKind

_DRIVER_KEY = "cinder.csi.openstack.org/cluster"
_SET_BY_CINDER = ("readonly", "attached_mode")
_BUSY = ("creating", "reserved", "attaching", "in-use", "detaching")


class Volumes(RestKind):
    name = "volume"
    collection = api.VOLUMES
    immutable = ("size", "volume_type")
    lingers = True

    def items(self) -> Iterable[Json]:
        return [volume for volume in super().items() if self._is_clusters(volume)]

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
        return str(item["name"] or item["id"])

    def fields_of(self, item: Json) -> Json:
        return item | {"metadata": {key: item["metadata"][key] for key in item["metadata"].keys() - _SET_BY_CINDER}}

    def found(self, item: Json) -> Found:
        found, teardown = super().found(item), self.project.teardown
        of_etcd = any(key.startswith(ETCD_KEY) for key in item["metadata"])
        if not teardown:
            return replace(found, owned=of_etcd, keep="it holds etcd's data; delete it once its member has left")
        return found if of_etcd or teardown.purge_data else replace(found, keep="it holds data; purge_data deletes it")

    def _settled_status(self, identity: str, passing: Collection[str]) -> str:
        def status() -> str | None:
            current: str = dig(self.api.get(self.collection, identity), "status", "gone")
            return None if current in passing else current

        return wait_until(status, f"volume {identity} to settle", 300)

    def create(self, resource: Resource) -> Json:
        outputs = super().create(resource)
        if self._settled_status(outputs["id"], ("creating", "gone")) == "error":
            self.api.delete(self.collection, outputs["id"])
            raise KopsError("Cinder could not make it. Check its volumeType and zone, and the cloud's free space.")
        return outputs

    def delete(self, found: Found) -> None:
        """It is detached a little after its server has ended."""
        identity = found.outputs["id"]
        self._settled_status(identity, _BUSY)
        try:
            self.api.delete(self.collection, identity)
        except CloudError:
            if self._settled_status(identity, ("deleting",)) != "gone":  # else only the first reply was lost
                raise
