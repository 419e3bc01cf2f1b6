"""etcd's volumes and, when the cluster is deleted, those of its workloads."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.concurrency import TimedOut, wait_until
from ..._common.data import Json, without_none
from ..._common.errors import Problem, Refused
from ..._model.etcd_members import MEMBER_TAG, members_of, tagged_volume_name
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..._plan.settling import only_once
from ..lag import write_once
from ..tags import LEGACY_KEY, at_creation, filter_by, owned_filter, tags_of
from .claimed import ClaimedKind
from .tagged import GONE

# AWS's names for the fields that can change.
_ADJUSTABLE = {"size": "Size", "type": "VolumeType", "iops": "Iops", "throughput": "Throughput"}
_PARAMETERS = {**_ADJUSTABLE, "zone": "AvailabilityZone", "encrypted": "Encrypted", "kmsKey": "KmsKeyId"}
_USABLE = ("available", "in-use")
_READY_WITHIN = 120
# Every release of kOps puts this tag on etcd's volumes, and no workload's volume has it.
_OF_CONTROL_PLANE = filter_by("tag-key", "k8s.io/role/master")


def _cluster_tag(volume: Json) -> list[str]:
    return [tags_of(volume).get(LEGACY_KEY, "")]


class Volumes(ClaimedKind):
    name = "volume"
    kops_names = ("EBSVolume",)
    immutable = ("zone", "encrypted", "kmsKey")

    def observe(self, scope: Scope) -> Iterable[Found]:
        if self.account.teardown:
            tagged = self.tagged_either_way("describe_volumes", "Volumes")
            own_disks = {disk for instance in scope.found("instance") for disk in instance.outputs["own_disks"]}
            volumes = [volume for volume in tagged if volume["VolumeId"] not in own_disks]
        else:
            volumes = self.own_part(self._of_etcd, _cluster_tag, [self.cluster.name])
            members = set(filter(None, (tagged_volume_name(self.cluster, tags_of(volume)) for volume in volumes)))
            # One may have lost a tag that etcd-manager does without. This list also brings all workloads' volumes.
            if len(members) < len(members_of(self.cluster)) and (members or scope.found("autoscaling-group")):
                owned = [owned_filter(self.cluster.name)]
                volumes = [*volumes, *self.api.items("describe_volumes", "Volumes", Filters=owned)]
        for volume in {volume["VolumeId"]: volume for volume in volumes}.values():
            ends_with_instance = any(item.get("DeleteOnTermination") for item in volume.get("Attachments", ()))
            if not ends_with_instance and volume["State"] not in ("deleting", "deleted"):
                yield self._found(volume)

    def _of_etcd(self, cluster: str) -> list[Json]:
        ours = [filter_by(f"tag:{LEGACY_KEY}", cluster), _OF_CONTROL_PLANE]
        return self.api.items("describe_volumes", "Volumes", Filters=ours)

    def _found(self, volume: Json) -> Found:
        tags, teardown = tags_of(volume), self.account.teardown
        of_etcd = any(key.startswith(MEMBER_TAG) for key in tags)
        keep = None
        if not teardown:
            keep = "it holds etcd's data; delete it yourself once its member has left"
        elif not of_etcd and not teardown.purge_data:
            keep = f"it holds a workload's data ({tags.get('Name', 'unnamed')}); purge_data would delete it"
        fields = {field: volume.get(parameter) for field, parameter in _PARAMETERS.items()}
        identity: str = volume["VolumeId"]
        called = tags.get("Name", identity) if of_etcd or not teardown else identity
        name = tagged_volume_name(self.cluster, tags) or called
        owned = self.owns(tags) and bool(of_etcd or teardown)
        return Found(name, {**fields, "tags": tags}, {"id": identity}, owned, keep=keep)

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        wanted, actual = dict(resource.fields), found.fields
        if wanted["size"] < actual["size"]:
            message = f"a volume cannot shrink from {actual['size']} to {wanted['size']} GB; restore its volumeSize"
            raise Refused([Problem(str(resource.key), message)])
        # An account can encrypt every volume by default.
        wanted["encrypted"] = wanted["encrypted"] or actual["encrypted"]
        # AWS reports the key's ARN, however the spec names it. An alias may have moved on to a newer key since.
        key = wanted.get("kmsKey")
        if key and actual["kmsKey"] and ("alias/" in key or actual["kmsKey"].endswith(f"/{key}")):
            del wanted["kmsKey"]
        return super().compare(replace(resource, fields=wanted), found)

    def create(self, resource: Resource) -> Json:
        parameters: Json = {parameter: resource.fields.get(field) for field, parameter in _PARAMETERS.items()}
        tags = at_creation("volume", resource.fields["tags"])
        made = only_once("create_volume", lambda: self.api.call("create_volume", **parameters, TagSpecifications=tags))
        identity = made["VolumeId"]
        # With a key that it may not use, EC2 accepts the request and then drops the volume.
        hint = ", which needs a usable KMS key" if resource.fields["encrypted"] else ""
        wait_until(lambda: self._read(identity).get("State") in _USABLE, f"{resource.key}{hint}", _READY_WITHIN)
        return {"id": identity}

    def _read(self, identity: str) -> Json:
        """Empty until it shows."""
        return next(iter(self.api.items("describe_volumes", "Volumes", Filters=[filter_by("volume-id", identity)])), {})

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        if not _ADJUSTABLE.keys() & changed:
            return
        identity = found.outputs["id"]
        wanted = without_none({parameter: resource.fields.get(field) for field, parameter in _ADJUSTABLE.items()})

        def is_modified() -> bool:
            return wanted.items() <= self._read(identity).items()

        # A volume takes one change at a time, and shows it late. Until then, the next run would ask for it again.
        write_once(
            lambda: self.api.call("modify_volume", VolumeId=identity, **wanted),
            is_modified,
            ["IncorrectModificationState"],
        )
        with contextlib.suppress(TimedOut):
            wait_until(is_modified, f"{resource.key} to show its change", _READY_WITHIN)

    def delete(self, found: Found) -> None:
        # A volume is released only some time after its instance has ended. A repeated call finds it "deleting".
        busy = ["VolumeInUse", "IncorrectState"]
        self.api.optional("delete_volume", GONE, retry_on=busy, VolumeId=found.outputs["id"])
