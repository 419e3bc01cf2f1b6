"""Control-plane instances that boot take their etcd volumes, as etcd-manager does. Those can still be deleted."""

from __future__ import annotations

from typing import Any

from moto.ec2.models.elastic_block_store import EBSBackend, VolumeAttachment

from .patching import around

_MEMBER_TAG, _CLUSTER_TAG, _ROLE_TAG = "k8s.io/etcd/", "KubernetesCluster", "k8s.io/role/master"


class _Held(VolumeAttachment):  # type: ignore[misc]
    """The instance's own list of devices does not show it."""


def _release(volume: Any) -> Any:
    held = volume.attachment if isinstance(volume.attachment, _Held) else None
    if held:
        volume.attachment, held.status = None, "detached"
    return held


def attach_free_volumes(ec2: Any) -> None:
    """An instance takes one volume of each etcd cluster, and only once, so that one which is detached stays so."""
    for volume in ec2.volumes.values():
        if volume.attachment and volume.attachment.instance.state == "terminated":
            _release(volume)
        tags = ec2.tags.get(volume.id, {})
        etcd = next((key for key in tags if key.startswith(_MEMBER_TAG)), None)
        for instance in ec2.all_running_instances() if etcd and not volume.attachment else ():
            own, taken = ec2.tags.get(instance.id, {}), vars(instance).setdefault("etcd_volumes", {})
            is_beside = instance.placement.zone == volume.availability_zone
            is_free = taken.get(etcd) not in ec2.volumes
            if is_beside and is_free and _ROLE_TAG in own and own.get(_CLUSTER_TAG) == tags.get(_CLUSTER_TAG):
                taken[etcd] = volume.id
                volume.attachment = _Held(volume, instance, f"/dev/xvd{chr(ord('t') + len(taken))}", "attached")
                break


@around(EBSBackend)
def detach_volume(self: Any, original: Any, volume_id: str, *args: Any, **kwargs: Any) -> Any:
    return _release(self.get_volume(volume_id)) or original(volume_id, *args, **kwargs)


@around(EBSBackend)
def delete_volume(self: Any, original: Any, volume_id: str) -> Any:
    _release(self.get_volume(volume_id))
    return original(volume_id)
