"""A cluster's instances on AWS: those of auto scaling groups and their warm pools, detached ones, and Karpenter's."""

from __future__ import annotations

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

from .._common.concurrency import background, parallel
from .._common.data import Json
from .._common.retries import persevere
from .._model.blueprint import Comparison, Settings
from .._model.fleet import CloudGroup, Fleet, Instance, LaunchFailure
from .._plan.resource import Resource
from .._spec.labels import scaling_group_name
from .account import Account
from .amendments import amend_machine
from .blueprints import IN_PLACE_PATHS, compared
from .lag import SHOWS_WITHIN
from .launch_failures import last_launch_failure, launch_ban
from .membership import deregister, register
from .model.balancer_layout import has_classic_balancer
from .outdated import Templates
from .resources.classic_load_balancers import ClassicLoadBalancers
from .resources.load_balancers import LoadBalancers
from .resources.tagged import NOT_YET, batches
from .tags import GROUP_TAG, filter_by, owned_filter, tags_of, to_list

# kOps finds detached instances by the same tag, so either tool can finish the other's roll.
_DETACHED_TAG = "kops.k8s.io/detached-from-asg"
_DETACHED_PER_CALL = 20
_BUSY = ("ScalingActivityInProgress", "ResourceContention")
_ENDING = ("shutting-down", "terminated")
_UNKNOWN_INSTANCE = ("InvalidInstanceID.NotFound",)


class AwsFleet(Fleet):
    surges = True
    in_place_paths = IN_PLACE_PATHS

    def __init__(self, account: Account) -> None:
        self._account, self._cluster = account, account.cluster
        self._templates = Templates(account)
        # By instance group, as last seen.
        self._scaling_groups: dict[str, Json] = {}
        # By instance ID, what Auto Scaling and EC2 last said of it.
        self._members: dict[str, Json] = {}
        self._listed_machines: dict[str, Json] = {}
        self._is_any_ending = False
        self._shrinking = threading.Lock()

    def groups(self) -> dict[str, CloudGroup]:
        reading_machines, reading_templates = background(self._machines), background(self._templates.listed)
        scaling_groups = self._read_scaling_groups()
        pooled = [name for name, group in scaling_groups.items() if group.get("WarmPoolConfiguration")]
        warm = dict(zip(pooled, parallel(lambda name: self._warm_pool(scaling_groups[name]), pooled), strict=True))
        machines, templates = reading_machines.result(), reading_templates.result()
        by_group: defaultdict[str, list[Json]] = defaultdict(list)
        for machine in machines.values():
            by_group[machine["Tags"].get(GROUP_TAG, "")].append(machine)

        def described(name: str) -> CloudGroup:
            group = scaling_groups[name]
            members = {member["InstanceId"]: member for member in [*warm.get(name, ()), *group.get("Instances", ())]}
            self._members.update(members)
            instances = [
                self._templates.judged(
                    _instance(name, machines.get(instance_id), member), group, member, templates, self.judge
                )
                for instance_id, member in members.items()
            ]
            outside = (machine for machine in by_group[name] if machine["InstanceId"] not in members)
            instances += [_instance(name, machine, None) for machine in outside if _DETACHED_TAG in machine["Tags"]]
            existing = _existing(instances, machines)
            sizes = group["MinSize"], group["MaxSize"], group["DesiredCapacity"]
            return CloudGroup(name, *sizes, existing, launch_ban(group))

        found = {group.name: group for group in parallel(described, sorted(scaling_groups))}
        for name in (group.name for group in self._cluster.groups if group.is_karpenter):
            instances = [_instance(name, machine, None) for machine in by_group[name]]
            found[name] = CloudGroup(name, 0, 0, 0, _existing(instances, machines))
        self._scaling_groups, self._listed_machines = scaling_groups, machines
        self._is_any_ending = any(machine["State"]["Name"] == "shutting-down" for machine in machines.values())
        return found

    def compare(self, instance: Instance, wanted: Sequence[Resource]) -> Comparison | None:
        booted = self._templates.booted(self._scaling_groups[instance.group], self._members.get(instance.id, {}))
        return compared(booted, wanted[0].fields) if booted else None

    def amend(self, instances: Sequence[Instance], changes: Settings, wanted: Sequence[Resource]) -> None:
        devices = {device["DeviceName"] for device in wanted[0].fields["data"]["BlockDeviceMappings"]}
        ec2 = self._account.api("ec2")
        parallel(lambda each: amend_machine(ec2, self._listed_machines[each.id], devices, changes), instances)

    def launch_failures(self, group: CloudGroup) -> list[LaunchFailure]:
        if group.size >= group.target_size:
            return []
        if group.launch_ban:
            return [LaunchFailure(group.launch_ban, "final")]
        name = self._scaling_groups[group.name]["AutoScalingGroupName"]
        failure = last_launch_failure(self._account, name, frees_quota=self._is_any_ending)
        return [failure] if failure else []

    @cached_property
    def _group_names(self) -> dict[str, str]:
        return {scaling_group_name(self._cluster, group): group.name for group in self._cluster.groups}

    def _read_scaling_groups(self) -> dict[str, Json]:
        listed = self._account.api("autoscaling").items(
            "describe_auto_scaling_groups",
            "AutoScalingGroups",
            Filters=[owned_filter(self._cluster.name)],
            MaxRecords=100,
        )
        # One that has left the spec is known by its tag.
        others = {tags_of(group).get(GROUP_TAG): group for group in listed}
        expected = {self._group_names.get(group["AutoScalingGroupName"]): group for group in listed}
        return {name: group for name, group in (others | expected).items() if name}

    def _warm_pool(self, group: Json) -> list[Json]:
        name = group["AutoScalingGroupName"]
        return self._account.api("autoscaling").items("describe_warm_pool", "Instances", AutoScalingGroupName=name)

    def _machines(self) -> dict[str, Json]:
        """Also terminated ones, which their group goes on listing for a while."""
        reservations = self._account.api("ec2").items(
            "describe_instances", "Reservations", Filters=[owned_filter(self._cluster.name)], MaxResults=1000
        )
        machines = (machine for reservation in reservations for machine in reservation["Instances"])
        return {machine["InstanceId"]: machine | {"Tags": tags_of(machine)} for machine in machines}

    def api_host(self) -> str | None:
        if self._cluster.has("api.loadBalancer"):
            kind = ClassicLoadBalancers if has_classic_balancer(self._cluster) else LoadBalancers
            return self._balancer_host(kind, "api")
        names = {group.name for group in self._cluster.groups if group.is_control_plane}
        servers = [
            machine
            for machine in self._machines().values()
            if machine["Tags"].get(GROUP_TAG) in names and machine["State"]["Name"] == "running"
        ]
        oldest = min(servers, key=lambda machine: machine["LaunchTime"], default={})  # the newest may be booting
        return oldest.get("PublicIpAddress") or oldest.get("PrivateIpAddress")

    def bastion_host(self) -> str | None:
        return self._balancer_host(LoadBalancers, "bastion") if self._cluster.groups_in_role("Bastion") else None

    def _balancer_host(self, kind: type[LoadBalancers | ClassicLoadBalancers], purpose: str) -> str | None:
        return dict(kind(self._account).owned_items()).get(f"{purpose}.{self._cluster.name}", {}).get("DNSName")

    def detach(self, instances: Sequence[Instance]) -> None:
        name = self._scaling_groups[instances[0].group]["AutoScalingGroupName"]
        for batch in batches([instance.id for instance in instances], _DETACHED_PER_CALL):
            # The tag comes first, or a kill could leave an instance that nothing leads to.
            self._account.api("ec2").call("create_tags", NOT_YET, Resources=batch, Tags=to_list({_DETACHED_TAG: name}))
            self._detach(name, batch)

    def _detach(self, name: str, ids: Sequence[str]) -> None:
        attempts = itertools.count()

        def attempt() -> None:
            # A lost reply, or the autoscaler, may have taken some of them out already.
            staying = [each for each in _staying(self._scaling_group(name)) if each in ids] if next(attempts) else ids
            if staying:
                self._account.api("autoscaling").call(
                    "detach_instances",
                    _BUSY,
                    AutoScalingGroupName=name,
                    InstanceIds=staying,
                    ShouldDecrementDesiredCapacity=False,
                )

        _despite_stale_view(attempt)

    def _scaling_group(self, name: str) -> Json:
        api = self._account.api("autoscaling")
        listed = api.items("describe_auto_scaling_groups", "AutoScalingGroups", AutoScalingGroupNames=[name])
        return next(iter(listed), {})

    def leave_load_balancers(self, instance: Instance) -> None:
        deregister(self._account, self._scaling_groups.get(instance.group, {}), instance.id)

    def join_load_balancers(self, instance: Instance) -> None:
        register(self._account, self._scaling_groups.get(instance.group, {}), instance.id)

    def terminate(self, instance: Instance, replace: bool = True) -> None:
        # Auto Scaling takes no orders about a warm instance.
        group = None if instance.detached or instance.state == "warm" else self._scaling_groups.get(instance.group)
        if group and replace:
            # Told, the group starts the replacement at once. If it will not listen now, its health check finds out.
            self._account.api("autoscaling").optional(
                "terminate_instance_in_auto_scaling_group",
                ("ValidationError", *_BUSY),
                InstanceId=instance.id,
                ShouldDecrementDesiredCapacity=False,
            )
        elif group:
            with self._shrinking:
                _despite_stale_view(lambda: self._shrink(group["AutoScalingGroupName"], instance.id))
        # The group would wait for its termination hook, while a control-plane instance still holds its etcd volumes.
        if not (group and self._is_ending(instance.id)):
            self._account.api("ec2").optional("terminate_instances", _UNKNOWN_INSTANCE, InstanceIds=[instance.id])

    def _is_ending(self, instance_id: str) -> bool:
        query = [filter_by("instance-id", instance_id), filter_by("instance-state-name", *_ENDING)]
        return bool(self._account.api("ec2").items("describe_instances", "Reservations", Filters=query))

    def _shrink(self, name: str, instance_id: str) -> None:
        api, group = self._account.api("autoscaling"), self._scaling_group(name)
        if instance_id not in _staying(group):
            return
        size = group["DesiredCapacity"]
        if 0 < size <= group["MinSize"]:
            api.call("update_auto_scaling_group", _BUSY, AutoScalingGroupName=name, MinSize=size - 1)
        api.call(
            "terminate_instance_in_auto_scaling_group",
            _BUSY,
            InstanceId=instance_id,
            ShouldDecrementDesiredCapacity=size > 0,
        )


def _despite_stale_view(attempt: Callable[[], None]) -> None:
    """Auto Scaling refuses a request that goes by an outdated read of the group."""
    persevere(attempt, lambda error: error.code == "ValidationError", SHOWS_WITHIN)


def _staying(group: Json) -> list[str]:
    members = group.get("Instances", ())
    return [each["InstanceId"] for each in members if not each["LifecycleState"].startswith(("Terminat", "Detach"))]


def _state(machine_state: str, lifecycle: str) -> Literal["pending", "running", "warm", "terminating"]:
    if machine_state in _ENDING or "Terminat" in lifecycle:
        return "terminating"
    if lifecycle.startswith("Warmed"):
        return "warm"
    return "pending" if machine_state == "pending" or lifecycle.startswith("Pending") else "running"


def _instance(group: str, machine: Json | None, member: Json | None) -> Instance:
    """From what EC2 and Auto Scaling say of it. EC2 may not show a new one yet."""
    machine, member = machine or {}, member or {}
    instance_id = machine.get("InstanceId") or member["InstanceId"]
    zone = machine.get("Placement", {}).get("AvailabilityZone") or member.get("AvailabilityZone", "")
    lifecycle = member.get("LifecycleState", "")
    return Instance(
        id=instance_id,
        group=group,
        provider_id=f"aws:///{zone}/{instance_id}",
        state=_state(machine.get("State", {}).get("Name", "pending"), lifecycle),
        detached=lifecycle.startswith("Detach") if member else _DETACHED_TAG in machine["Tags"],
        zone=zone,
        machine_type=machine.get("InstanceType", ""),
        private_ip=machine.get("PrivateIpAddress"),
        public_ip=machine.get("PublicIpAddress"),
    )


def _existing(instances: Sequence[Instance], machines: dict[str, Json]) -> tuple[Instance, ...]:
    return tuple(each for each in instances if machines.get(each.id, {}).get("State", {}).get("Name") != "terminated")
