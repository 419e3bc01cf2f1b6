"""When the cluster is deleted: its instances, also those that were detached from a group or that Karpenter started."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..._common.concurrency import wait_until
from ..._common.data import Json
from ..._plan.resource import Found, Resource, Scope
from ..tags import GROUP_TAG, filter_by, tags_of
from .claimed import ClaimedKind
from .tagged import batches

# Also what a running control plane would create again, or needs in order to leave cleanly.
USED_BY_INSTANCES = (
    "classic-load-balancer",
    "dns-record",
    "instance-profile",
    "internet-gateway",
    "launch-template",
    "load-balancer",
    "nat-gateway",
    "network-interface",
    "route",
    "security-group",
    "security-group-rule",
    "subnet",
    "target-group",
    "volume",
)

_LIVE = filter_by("instance-state-name", "pending", "running", "shutting-down", "stopping", "stopped")
_PAGE = 1000
_ENDING_TIMEOUT = 1200


class Instances(ClaimedKind):
    name = "instance"
    transient = True
    uses = USED_BY_INSTANCES

    def observe(self, scope: Scope) -> Iterable[Found]:
        for instance_id, instance in self._live().items():
            in_group = any(tag["Key"] == "aws:autoscaling:groupName" for tag in instance["Tags"])
            disks = [device["Ebs"] for device in instance.get("BlockDeviceMappings", ()) if "Ebs" in device]
            own_disks = [disk["VolumeId"] for disk in disks if disk.get("DeleteOnTermination")]
            outputs = {"id": instance_id, "in_group": in_group, "own_disks": own_disks}
            yield Found(instance_id, outputs=outputs, group=tags_of(instance).get(GROUP_TAG))

    def _live(self) -> dict[str, Json]:
        reservations = self.tagged_either_way("describe_instances", "Reservations", _LIVE, MaxResults=_PAGE)
        instances = (instance for reservation in reservations for instance in reservation["Instances"])
        return {instance["InstanceId"]: instance for instance in instances if self.owns(tags_of(instance))}

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("auto scaling groups and Karpenter start the instances")

    def delete(self, found: Found) -> None:
        if not found.outputs["in_group"]:  # or it has ended with its group
            self._terminate([found.name])

    def _terminate(self, ids: Sequence[str]) -> None:
        self.api.optional("terminate_instances", ["InvalidInstanceID.NotFound"], InstanceIds=ids)

    def await_deleted(self, gone: Sequence[Found]) -> None:
        """Also ends what Karpenter started after the plan was made."""

        def all_ended() -> bool:
            live = self._live()
            running = [name for name, instance in live.items() if instance["State"]["Name"] != "shutting-down"]
            for batch in batches(running, _PAGE):
                self._terminate(batch)
            return not live

        wait_until(all_ended, "instances to end", _ENDING_TIMEOUT)
