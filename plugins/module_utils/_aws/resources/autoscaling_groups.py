"""Auto scaling groups, with their hooks, warm pools, metrics and load balancers."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ..._common.concurrency import TimedOut, parallel, wait_until
from ..._common.data import Json, dig, without_none
from ..._common.errors import CloudError
from ..._common.retries import persevere
from ..._plan.resource import Found, Resource, Scope
from ..._spec.labels import scaling_group_name
from ..model.autoscaling_groups import DRAIN_HOOK_SUFFIX, MANAGED_METRICS, WARM_POOL_HOOK
from ..tags import GROUP_TAG, owned_filter, tags_of
from . import mixed_instances
from .claimed import ClaimedKind
from .instances import USED_BY_INSTANCES
from .tagged import batches

# Auto Scaling has one code for most errors. These words in a message mean that something new is not visible yet.
_NOT_YET = (
    "invalid iam instance profile",
    "has no associated iam roles",
    "does not exist",
    "not found",
    "service linked role",
    "service-linked role",
    "target groups may not be valid",
    "load balancers may not be valid",
    "pending delet",
)
# And these, that what was to be removed is gone.
_GONE = ("not found", "no lifecycle hook found", "no warm pool found", "not part of the group", "pending delet")
_BUSY = ("ScalingActivityInProgress", "ResourceInUse", "ResourceContention", "ServiceLinkedRoleFailure")
_DELETION_TIMEOUT = 1800
# A scaling activity or a draining balancer holds a removal up (terraform-provider-aws, autoscaling/group.go).
_REMOVES_WITHIN = 600
_PAGE, _NAMES_PER_CALL, _BALANCERS_PER_CALL, _TAGS_PER_CALL = 100, 50, 10, 25
_SETTINGS = {
    "minSize": "MinSize",
    "maxSize": "MaxSize",
    "instanceProtection": "NewInstancesProtectedFromScaleIn",
    "capacityRebalance": "CapacityRebalance",
    "maxInstanceLifetime": "MaxInstanceLifetime",
}
# For each field: the calls' common ending, and their parameter.
_BALANCERS = {
    "targetGroups": ("load_balancer_target_groups", "TargetGroupARNs"),
    "loadBalancers": ("load_balancers", "LoadBalancerNames"),
}
_HOOK_SETTINGS = ("LifecycleTransition", "HeartbeatTimeout", "DefaultResult")
_NOT_PROPAGATED = " (not passed on to instances)"


class AutoScalingGroups(ClaimedKind):
    name = "autoscaling-group"
    kops_names = ("AutoscalingGroup", "AutoscalingLifecycleHook", "WarmPool")
    service = "autoscaling"
    uses = ("instance", *USED_BY_INSTANCES)
    sizes = ("minSize", "maxSize")

    def observe(self, scope: Scope) -> Iterable[Found]:
        cluster = self.cluster
        groups = self._describe(Filters=[owned_filter(cluster.name)])
        # One that the tag does not lead to is too new for that, has lost it, or is another cluster's.
        expected = {scaling_group_name(cluster, group) for group in cluster.groups if not group.is_karpenter}
        groups += self._named(expected - {group["AutoScalingGroupName"] for group in groups})
        if self.account.teardown:
            return [self._found(group, {}) for group in groups]
        # Only a group that is being deleted has a status.
        return parallel(self._with_hooks, [group for group in groups if not group.get("Status")])

    def _describe(self, **query: Any) -> list[Json]:
        return self.api.items("describe_auto_scaling_groups", "AutoScalingGroups", MaxRecords=_PAGE, **query)

    def _named(self, names: Iterable[str]) -> list[Json]:
        lists = parallel(
            lambda some: self._describe(AutoScalingGroupNames=some), batches(sorted(names), _NAMES_PER_CALL)
        )
        return [group for groups in lists for group in groups]

    def _with_hooks(self, group: Json) -> Found:
        """Hooks that others have added are theirs."""
        listed = self.api.items(
            "describe_lifecycle_hooks", "LifecycleHooks", AutoScalingGroupName=group["AutoScalingGroupName"]
        )
        hooks = {
            name: {setting: hook.get(setting) for setting in _HOOK_SETTINGS}
            for hook in listed
            if (name := hook["LifecycleHookName"]) == WARM_POOL_HOOK or name.endswith(DRAIN_HOOK_SUFFIX)
        }
        return self._found(group, hooks)

    def _found(self, group: Json, hooks: Json) -> Found:
        tags, mixed = tags_of(group), group.get("MixedInstancesPolicy")
        template = dig(mixed, "LaunchTemplate.LaunchTemplateSpecification") or group.get("LaunchTemplate", {})
        held_back = {tag["Key"] for tag in group.get("Tags", ()) if not tag.get("PropagateAtLaunch")}
        fields = {
            **{field: group.get(setting) or 0 for field, setting in _SETTINGS.items()},
            **{field: bool(group.get(_SETTINGS[field])) for field in ("instanceProtection", "capacityRebalance")},
            **{field: set(group.get(listing, ())) for field, (_calls, listing) in _BALANCERS.items()},
            "subnets": set(group.get("VPCZoneIdentifier", "").replace(",", " ").split()),
            "launchTemplate": {key: template.get(key) for key in ("LaunchTemplateId", "Version")},
            "mixedInstances": mixed_instances.from_policy(mixed),
            "suspendedProcesses": {process["ProcessName"] for process in group.get("SuspendedProcesses", ())},
            "metrics": _metrics(group),
            "hooks": hooks,
            "warmPool": _warm_pool(group.get("WarmPoolConfiguration")),
            "tags": {key: value + _NOT_PROPAGATED * (key in held_back) for key, value in tags.items()},
        }
        serving = [item["InstanceId"] for item in group.get("Instances", ()) if item["LifecycleState"] == "InService"]
        name = group["AutoScalingGroupName"]
        owned = self.owns(tags) and bool(self.account.teardown or GROUP_TAG in tags)
        return Found(name, fields, {"id": name, "instances": serving}, owned, tags.get(GROUP_TAG))

    def instance_count(self, found: Found) -> int:
        return len(found.outputs["instances"])

    def rival(self, tags: Mapping[str, str]) -> str | None:
        return super().rival({key: value.removesuffix(_NOT_PROPAGATED) for key, value in tags.items()})

    def comparable(self, fields: Json) -> Json:
        return {**fields, "mixedInstances": mixed_instances.comparable(fields["mixedInstances"])}

    def _write(self, operation: str, group: str, **params: Any) -> None:
        """Waits out the errors that mean "not yet"."""
        persevere(
            lambda: self.api.call(operation, _BUSY, AutoScalingGroupName=group, **params),
            lambda error: _says(error, _NOT_YET),
        )

    def create(self, resource: Resource) -> Json:
        wait_until(lambda: self._created(resource), f"the earlier {resource.key} to be gone", _DELETION_TIMEOUT)
        return {"id": resource.name, "instances": []}

    def _created(self, resource: Resource) -> bool:
        name, fields = resource.name, resource.fields
        hooks = [{"LifecycleHookName": hook, **settings} for hook, settings in fields["hooks"].items()]
        settings = {setting: fields[field] for field, setting in _SETTINGS.items()}
        try:
            self._write(
                "create_auto_scaling_group",
                name,
                **settings | {"MaxInstanceLifetime": fields["maxInstanceLifetime"] or None},
                **{listing: sorted(fields[field]) or None for field, (_calls, listing) in _BALANCERS.items()},
                **mixed_instances.launch_parameters(fields["launchTemplate"], fields["mixedInstances"]),
                VPCZoneIdentifier=",".join(sorted(fields["subnets"])),
                LifecycleHookSpecificationList=hooks or None,
                Tags=_tag_list(name, fields["tags"]),
            )
        except CloudError as error:
            if error.code != "AlreadyExists":
                raise
            existing = [group for group in self._named([name]) if not group.get("Status")]
            for group in existing:
                self.catch_up(resource, self._with_hooks(group))
            return bool(existing)
        self._set_processes(name, set(), fields["suspendedProcesses"])
        self._set_metrics(name, set(), fields["metrics"])
        if fields["warmPool"]:
            self._set_warm_pool(name, fields["warmPool"])
        return True

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        name, before, after = resource.name, found.fields, resource.fields
        # Hooks come first, for the instances that the other changes may start or end.
        self._set_hooks(name, before["hooks"], after["hooks"])
        # A warm pool rules out some launch settings, so it goes before them and comes after them.
        if "warmPool" in changed and not after["warmPool"]:
            self._remove("delete_warm_pool", name, ForceDelete=True)
            if after["mixedInstances"]:
                self._await_no_warm_pool(name)
        settings = {setting: after[field] for field, setting in _SETTINGS.items() if field in changed}
        if "subnets" in changed:
            settings["VPCZoneIdentifier"] = ",".join(sorted(after["subnets"]))
        # A mixed policy goes along with every update, as moto cannot keep one that an update leaves out.
        if (settings and after["mixedInstances"]) or "launchTemplate" in changed or "mixedInstances" in changed:
            template, mixed = after["launchTemplate"], after["mixedInstances"]
            settings |= mixed_instances.launch_parameters(template, mixed, before["mixedInstances"])
        if settings:
            self._write("update_auto_scaling_group", name, **settings)
        if "warmPool" in changed and after["warmPool"]:
            self._set_warm_pool(name, after["warmPool"])
        for field, (calls, listing) in _BALANCERS.items():
            for batch in batches(sorted(after[field] - before[field]), _BALANCERS_PER_CALL):
                self._write(f"attach_{calls}", name, **{listing: batch})
            for balancer in sorted(before[field] - after[field]):  # singly, as one that is gone fails its whole call
                self._remove(f"detach_{calls}", name, **{listing: [balancer]})
        self._set_processes(name, before["suspendedProcesses"], after["suspendedProcesses"])
        if "metrics" in changed:
            self._set_metrics(name, before["metrics"], after["metrics"])
        for field, (_calls, listing) in _BALANCERS.items():
            if detached := before[field] - after[field]:
                self._await_detached(name, listing, detached)

    def _await_detached(self, name: str, listing: str, detached: set[str]) -> None:
        """While they drain, the next run would detach them again."""

        def are_gone() -> bool:
            return all(detached.isdisjoint(group.get(listing, ())) for group in self._named([name]))

        with contextlib.suppress(TimedOut):
            wait_until(are_gone, f"{name} to leave its load balancers", _REMOVES_WITHIN)

    def _set_hooks(self, group: str, before: Json, after: Json) -> None:
        for hook, settings in after.items():
            if before.get(hook) != settings:
                self._write("put_lifecycle_hook", group, LifecycleHookName=hook, **settings)
        for hook in before.keys() - after.keys():
            self._remove("delete_lifecycle_hook", group, LifecycleHookName=hook)

    def _set_processes(self, group: str, before: set[str], after: set[str]) -> None:
        for operation, processes in (("suspend_processes", after - before), ("resume_processes", before - after)):
            if processes:  # none would mean all
                self._write(operation, group, ScalingProcesses=sorted(processes))

    def _set_metrics(self, group: str, before: set[str], after: set[str]) -> None:
        self._write("enable_metrics_collection", group, Metrics=sorted(after), Granularity="1Minute")
        if before - after and (surplus := _metrics(self._named([group])[0]) - after):
            self._write("disable_metrics_collection", group, Metrics=sorted(surplus))

    def _set_warm_pool(self, group: str, pool: Json) -> None:
        self._write("put_warm_pool", group, **{"MaxGroupPreparedCapacity": -1} | pool)

    def _await_no_warm_pool(self, name: str) -> None:
        def gone() -> bool:
            return not any(group.get("WarmPoolConfiguration") for group in self._named([name]))

        wait_until(gone, f"the warm pool of {name} to end its instances", _DELETION_TIMEOUT)

    def add_tags(self, holder: str, tags: Mapping[str, str]) -> None:
        for batch in batches(_tag_list(holder, tags), _TAGS_PER_CALL):
            self.api.call("create_or_update_tags", _BUSY, Tags=batch)

    def remove_tags(self, holder: str, keys: Iterable[str]) -> None:
        for batch in batches([_tag(holder, key) for key in keys], _TAGS_PER_CALL):
            self.api.call("delete_tags", _BUSY, Tags=batch)

    def _remove(self, operation: str, group: str, **params: Any) -> None:
        try:
            self.api.call(operation, _BUSY, _REMOVES_WITHIN, AutoScalingGroupName=group, **params)
        except CloudError as error:
            if not _says(error, _GONE):
                raise

    def delete(self, found: Found) -> None:
        self._remove("delete_auto_scaling_group", found.name, ForceDelete=True)

    def await_deleted(self, gone: Sequence[Found]) -> None:
        names = [found.name for found in gone]
        wait_until(lambda: not self._named(names), "auto scaling groups to end their instances", _DELETION_TIMEOUT)


def _says(error: CloudError, phrases: Iterable[str]) -> bool:
    return error.code == "ValidationError" and any(words in str(error).lower() for words in phrases)


def _metrics(group: Json) -> set[str]:
    """Those that others have enabled stay, as under kOps."""
    return {metric["Metric"] for metric in group.get("EnabledMetrics", ())} & MANAGED_METRICS


def _warm_pool(pool: Json | None) -> Json | None:
    if not pool or pool.get("Status") == "PendingDelete":
        return None
    most = pool.get("MaxGroupPreparedCapacity")
    return without_none({"MinSize": pool.get("MinSize", 0), "MaxGroupPreparedCapacity": None if most == -1 else most})


def _tag(group: str, key: str) -> Json:
    return {"ResourceType": "auto-scaling-group", "ResourceId": group, "Key": key}


def _tag_list(group: str, tags: Mapping[str, str]) -> list[Json]:
    return [{**_tag(group, key), "Value": value, "PropagateAtLaunch": True} for key, value in tags.items()]
