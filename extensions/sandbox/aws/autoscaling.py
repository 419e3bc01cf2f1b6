"""Auto scaling groups that launch, replace, detach and keep warm pools as AWS's do."""

from __future__ import annotations

from collections import Counter
from typing import Any

from moto.autoscaling.exceptions import AutoscalingClientError, ValidationError
from moto.autoscaling.models import ASG_NAME_TAG, AutoScalingBackend, FakeAutoScalingGroup, InstanceState
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.responses import ActionResult, EmptyResult
from moto.ec2.utils import convert_tag_spec

from .activities import activities_of, attempt_launch, has_failed
from .patching import around

_VERSION_TAG = "aws:ec2launchtemplate:version"


def is_warm(instance: Any) -> bool:
    group = getattr(instance, "autoscaling_group", None)
    return group is not None and any(state.instance is instance for state in _warm(group))


def _warm(group: Any) -> list[Any]:
    states: list[Any] = vars(group).setdefault("warm_states", [])
    return states


def _group(backend: Any, name: str) -> Any:
    if name not in backend.autoscaling_groups:
        raise ValidationError(f"AutoScalingGroup name not found - {name}")
    return backend.autoscaling_groups[name]


def _emptiest_subnet(group: Any) -> Any:
    subnets = [group.ec2_backend.get_subnet(name) for name in (group.vpc_zone_identifier or "").split(",") if name]
    members = Counter(state.availability_zone for state in group.instance_states)
    return min(subnets, key=lambda subnet: members[subnet.availability_zone], default=None)


def _launch(group: Any) -> Any:
    template, subnet = group.ec2_launch_template, _emptiest_subnet(group)
    version = template.get_version(group.launch_template_version)
    interface = (version.data.get("NetworkInterfaces") or [{}])[0]
    overrides = (group.mixed_instances_policy or {}).get("LaunchTemplate", {}).get("Overrides") or [{}]
    tags = convert_tag_spec(version.data.get("TagSpecifications", []))
    tags["instance"] = {
        **tags.get("instance", {}),
        **group.get_propagated_tags(),
        ASG_NAME_TAG: group.name,
        "aws:ec2launchtemplate:id": template.id,
        _VERSION_TAG: str(version.number),
    }
    (instance,) = group.ec2_backend.run_instances(
        version.image_id,
        1,
        version.user_data,
        [],
        security_group_ids=interface.get("Groups") or version.data.get("SecurityGroupIds", []),
        instance_type=overrides[0].get("InstanceType") or version.instance_type or "m5.large",
        is_instance_type_default=False,
        tags=tags,
        block_device_mappings=[device for device in version.data.get("BlockDeviceMappings", []) if "Ebs" in device],
        associate_public_ip=interface.get("AssociatePublicIpAddress"),
        placement=subnet.availability_zone if subnet else group.availability_zones[0],
        # moto cannot put an instance into a subnet that has only IPv6.
        subnet_id=subnet.id if subnet and subnet.cidr_block else None,
    ).instances
    for nic in instance.nics.values():
        nic.delete_on_termination = True
    instance.autoscaling_group = group
    instance.launched_from = {
        "LaunchTemplateId": template.id,
        "LaunchTemplateName": template.name,
        "Version": str(version.number),
    }
    return InstanceState(instance, protected_from_scale_in=group.new_instances_protected_from_scale_in)


InstanceState.launch_template = property(lambda self: getattr(self.instance, "launched_from", None))
FakeAutoScalingGroup.warm_pool_configuration = property(lambda self: self.warm_pool)
FakeAutoScalingGroup.warm_pool_size = property(lambda self: len(_warm(self)) if self.warm_pool else None)


def _can_launch(group: Any) -> bool:
    exists = group.ec2_launch_template.id in group.ec2_backend.launch_templates
    return exists and "Launch" not in group._suspended_processes


@around(FakeAutoScalingGroup)
def replace_autoscaling_group_instances(self: Any, original: Any, count: int, tags: dict[str, str]) -> None:
    """Warm instances go first, with the template version that they were made from."""
    if not self.ec2_launch_template:
        original(count, tags)
        return
    for _number in range(count if _can_launch(self) else 0):
        if not attempt_launch(self):
            break
        state = _warm(self).pop(0) if _warm(self) else _launch(self)
        if state.lifecycle_state != "InService":
            state.lifecycle_state = "InService"
            state.instance.start()
        self.instance_states.append(state)


def _fill_warm_pool(group: Any) -> None:
    pool, warm, wanted = getattr(group, "warm_pool", None), _warm(group), 0
    if pool:
        prepared = int(-1 if pool.max_group_prepared_capacity is None else pool.max_group_prepared_capacity)
        wanted = max(int(pool.min_size), (group.max_size if prepared < 0 else prepared) - group.desired_capacity)
    while len(warm) > wanted:
        group.ec2_backend.terminate_instances([warm.pop(0).instance_id])
    while pool and len(warm) < wanted and _can_launch(group):
        warm.append(state := _launch(group))
        state.lifecycle_state = f"Warmed:{pool.pool_state}"
        if pool.pool_state != "Running":
            state.instance.stop()


@around(FakeAutoScalingGroup)
def set_desired_capacity(self: Any, original: Any, capacity: int | None) -> None:
    before = list(self.instance_states)
    original(capacity)
    self.instance_states.sort(key=lambda state: state.instance.launch_time)
    _deregister(self, {state.instance_id for state in before if state not in self.instance_states})
    _fill_warm_pool(self)


@around(AutoScalingBackend)
def resume_processes(self: Any, original: Any, name: str, processes: list[str]) -> None:
    """A group makes up for the instances that it could not launch meanwhile."""
    group = _group(self, name)
    was_suspended = "Launch" in group._suspended_processes
    original(name, processes)
    if was_suspended:
        self.set_desired_capacity(name, group.desired_capacity)
        self.update_attached_target_groups(name)


def retry_launch(group: Any) -> None:
    if has_failed(group):
        group.autoscaling_backend.set_desired_capacity(group.name, group.desired_capacity)
        group.autoscaling_backend.update_attached_target_groups(group.name)


@around(AutoScalingResponse)
def describe_scaling_activities(self: Any, original: Any) -> Any:
    """AWS tries a failed launch again after about a minute. Here it does so whenever somebody asks."""
    if not (name := self._get_param("AutoScalingGroupName")):
        return original()
    group = _group(self.autoscaling_backend, name)
    retry_launch(group)
    return ActionResult({"Activities": activities_of(group)[: self._get_int_param("MaxRecords") or 100]})


def _target_groups(group: Any) -> list[Any]:
    known = group.autoscaling_backend.elbv2_backend.target_groups
    return [known[arn] for arn in group.target_group_arns if arn in known]


def _deregister(group: Any, instance_ids: set[str]) -> None:
    for targets in _target_groups(group):
        targets.deregister([{"Id": instance_id} for instance_id in instance_ids])


@around(AutoScalingBackend)
def update_attached_target_groups(self: Any, _original: Any, name: str) -> None:
    """An instance is registered once. If someone deregisters it, it stays out."""
    group = self.autoscaling_groups[name]
    for targets in _target_groups(group):
        new = [state for state in group.active_instances() if state.instance_id not in targets.deregistered_targets]
        targets.register([{"Id": state.instance_id} for state in new])


@around(AutoScalingBackend)
def notify_terminate_instances(self: Any, _original: Any, instance_ids: list[str]) -> None:
    for group in self.autoscaling_groups.values():
        if any(state.instance_id in instance_ids for state in group.instance_states + _warm(group)):
            for states in (group.instance_states, _warm(group)):
                states[:] = [state for state in states if state.instance_id not in instance_ids]
            group.set_desired_capacity(group.desired_capacity)


@around(AutoScalingBackend)
def detach_instances(self: Any, original: Any, name: str, instance_ids: list[str], decrement: bool) -> Any:
    group = _group(self, name)
    if strangers := set(instance_ids) - {state.instance_id for state in group.instance_states}:
        raise ValidationError(f"The instance {min(strangers)} is not part of Auto Scaling group {name}.")
    if decrement and group.desired_capacity - len(instance_ids) < group.min_size:
        raise ValidationError(f"Without a replacement, this will violate the group's min size of {group.min_size}.")
    _deregister(group, set(instance_ids))
    return original(name, instance_ids, decrement)


@around(AutoScalingResponse)
def terminate_instance_in_auto_scaling_group(self: Any, original: Any) -> Any:
    """Not for those in a warm pool."""
    backend, instance_id = self.autoscaling_backend, self._get_param("InstanceId")
    for group in backend.autoscaling_groups.values():
        if any(state.instance_id == instance_id for state in group.instance_states):
            return original()
    raise ValidationError(f"Instance Id not found - No managed instance found for instance ID: {instance_id}")


@around(AutoScalingResponse, "set_desired_capacity")
def set_capacity_within_bounds(self: Any, original: Any) -> Any:
    group = _group(self.autoscaling_backend, self._get_param("AutoScalingGroupName"))
    if not group.min_size <= self._get_int_param("DesiredCapacity") <= group.max_size:
        raise ValidationError(f"The desired capacity must be between {group.min_size} and {group.max_size}.")
    return original()


@around(FakeAutoScalingGroup)
def update(self: Any, original: Any, **changes: Any) -> None:
    """An update that does not mention the launch template keeps the mixed instances policy."""
    policy = self.mixed_instances_policy
    original(**changes)
    if not changes.get("launch_template") and not changes.get("mixed_instances_policy"):
        self.mixed_instances_policy = policy
    self.set_desired_capacity(max(self.min_size, min(self.max_size, self.desired_capacity)))


@around(AutoScalingBackend)
def put_warm_pool(self: Any, original: Any, group_name: str, **settings: Any) -> None:
    group = _group(self, group_name)
    original(group_name, **settings)
    _fill_warm_pool(group)


@around(AutoScalingBackend)
def delete_warm_pool(self: Any, _original: Any, group_name: str) -> None:
    group = _group(self, group_name)
    if not group.warm_pool:
        raise ValidationError(f"No warm pool found for Auto Scaling group {group_name}")
    group.warm_pool = None
    _fill_warm_pool(group)


@around(AutoScalingResponse)
def describe_warm_pool(self: Any, _original: Any) -> Any:
    group = _group(self.autoscaling_backend, self._get_param("AutoScalingGroupName"))
    return ActionResult({"WarmPoolConfiguration": group.warm_pool, "Instances": _warm(group)})


@around(AutoScalingResponse)
def delete_auto_scaling_group(self: Any, original: Any) -> Any:
    group = _group(self.autoscaling_backend, self._get_param("AutoScalingGroupName"))
    if (group.instance_states or group.warm_pool) and not self._get_bool_param("ForceDelete", False):
        raise AutoscalingClientError("ResourceInUse", "The group still has instances or a warm pool.")
    group.warm_pool = None
    for state in group.instance_states:
        state.protected_from_scale_in = False
    return original()


def _keep_dropped_settings(response: Any) -> None:
    group = _group(response.autoscaling_backend, response._get_param("AutoScalingGroupName"))
    if (lifetime := response._get_param("MaxInstanceLifetime")) is not None:
        group.max_instance_lifetime = int(lifetime) or None
    if (rebalance := response._get_param("CapacityRebalance")) is not None:
        group.capacity_rebalance = rebalance


@around(AutoScalingResponse)
def update_auto_scaling_group(self: Any, original: Any) -> Any:
    _keep_dropped_settings(self)
    return original()


def _disable_metrics(response: Any) -> Any:
    group = _group(response.autoscaling_backend, response._get_param("AutoScalingGroupName"))
    unwanted = response._get_param("Metrics") or group.metrics
    group.metrics = [metric for metric in group.metrics if metric not in unwanted]
    return EmptyResult()


AutoScalingResponse.disable_metrics_collection = _disable_metrics


@around(AutoScalingResponse)
def create_auto_scaling_group(self: Any, original: Any) -> Any:
    """A name is taken only once, and lifecycle hooks can be given at creation."""
    backend, name = self.autoscaling_backend, self._get_param("AutoScalingGroupName")
    if name in backend.autoscaling_groups:
        raise AutoscalingClientError("AlreadyExists", f"AutoScalingGroup by this name already exists - {name}")
    result = original()
    _keep_dropped_settings(self)
    for hook in self._get_param("LifecycleHookSpecificationList") or []:
        settings = (hook.get(key) for key in ("LifecycleTransition", "HeartbeatTimeout", "DefaultResult"))
        backend.create_lifecycle_hook(hook["LifecycleHookName"], name, *settings)
    return result


@around(AutoScalingBackend)
def create_lifecycle_hook(self: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    """A hook has no notification target unless given one."""
    hook = original(*args, **kwargs)
    hook.role_arn = hook.notification_target_arn = None
    return hook
