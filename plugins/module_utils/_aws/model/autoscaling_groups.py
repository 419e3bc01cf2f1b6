"""The auto scaling group behind each instance group."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from ..._common.data import Json, without_empty, without_none
from ..._model.context import Context
from ..._model.warm_pools import WarmPool, warm_pool
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._spec.cluster import Cluster, Group
from ..._spec.schema.units import amount, seconds
from .controller_permissions import drains_from_queue
from .load_balancers import classic_load_balancers, target_groups
from .network import subnet_id
from .termination_queue import NOTICE_SECONDS

WARM_POOL_HOOK = "kops-warmpool"
DRAIN_HOOK_SUFFIX = "-NTHLifecycleHook"

_METRICS = (
    "GroupDesiredCapacity",
    "GroupInServiceInstances",
    "GroupMaxSize",
    "GroupMinSize",
    "GroupPendingInstances",
    "GroupStandbyInstances",
    "GroupTerminatingInstances",
    "GroupTotalInstances",
)
_WARM_POOL_METRICS = (
    "GroupAndWarmPoolDesiredCapacity",
    "GroupAndWarmPoolTotalCapacity",
    "WarmPoolDesiredCapacity",
    "WarmPoolMinSize",
    "WarmPoolPendingCapacity",
    "WarmPoolTerminatingCapacity",
    "WarmPoolTotalCapacity",
    "WarmPoolWarmedCapacity",
)
MANAGED_METRICS = {*_METRICS, *_WARM_POOL_METRICS}


def autoscaling_group(context: Context, group: Group, template: Resource, after: tuple[Key, ...]) -> Resource:
    """It has no desired capacity, which belongs to whoever scales the group."""
    cluster, pool = context.cluster, warm_pool(context.cluster, group)
    default_size = 2 if group.role == "Node" else 1
    external = group.get("externalLoadBalancers", ())
    fields = {
        "minSize": group.get("minSize", default_size),
        "maxSize": group.get("maxSize", default_size),
        "subnets": {subnet_id(context, name) for name in group.spec["subnets"]},
        "launchTemplate": {"LaunchTemplateId": template.ref(), "Version": "$Latest"},
        "mixedInstances": _mixed_instances(group),
        "instanceProtection": group.get("instanceProtection", False),
        "capacityRebalance": group.get("capacityRebalance", False),
        "maxInstanceLifetime": int(seconds(group.get("maxInstanceLifetime", "0s"))),
        "targetGroups": {*target_groups(context, group), *_named(external, "targetGroupArn")},
        "loadBalancers": {*classic_load_balancers(context, group), *_named(external, "loadBalancerName")},
        "suspendedProcesses": set(group.get("suspendProcesses", ())),
        "metrics": {*_METRICS, *(_WARM_POOL_METRICS if pool else ())},
        "hooks": _hooks(cluster, group, pool),
        "warmPool": pool and without_none({"MinSize": pool.min_size, "MaxGroupPreparedCapacity": pool.max_size}),
        "tags": template.fields["tags"],
    }
    return Resource("autoscaling-group", template.name, fields, after=after, group=group.name)


def _named(balancers: Iterable[Json], key: str) -> list[str]:
    return [balancer[key] for balancer in balancers if balancer.get(key)]


def _hooks(cluster: Cluster, group: Group, pool: WarmPool | None) -> Json:
    def hook(transition: str, timeout: int, result: str) -> Json:
        return {
            "LifecycleTransition": f"autoscaling:EC2_INSTANCE_{transition}",
            "HeartbeatTimeout": timeout,
            "DefaultResult": result,
        }

    hooks = {}
    if drains_from_queue(cluster):
        hooks[group.name + DRAIN_HOOK_SUFFIX] = hook("TERMINATING", NOTICE_SECONDS, "CONTINUE")
    if pool and pool.hook_timeout:
        hooks[WARM_POOL_HOOK] = hook("LAUNCHING", pool.hook_timeout, "ABANDON")
    return hooks


def _mixed_instances(group: Group) -> Json | None:
    policy = group.get("mixedInstancesPolicy")
    if policy is None:
        return None
    overrides: list[Json] = [{"InstanceType": name} for name in policy.get("instances", ())]
    if "instanceRequirements" in policy:
        overrides.append({"InstanceRequirements": _requirements(policy["instanceRequirements"])})
    distribution = {
        "OnDemandAllocationStrategy": policy.get("onDemandAllocationStrategy"),
        "OnDemandBaseCapacity": policy.get("onDemandBase"),
        "OnDemandPercentageAboveBaseCapacity": policy.get("onDemandAboveBase"),
        "SpotAllocationStrategy": policy.get("spotAllocationStrategy"),
        "SpotInstancePools": policy.get("spotInstancePools"),
        "SpotMaxPrice": group.get("maxPrice") or None,
    }
    return {"overrides": overrides, "distribution": without_none(distribution)}


def _requirements(spec: Json) -> Json:
    def bounds(name: str, count: Callable[[float], int]) -> Json:
        # AWS insists on a minimum.
        return {"Min": 0} | {end.title(): count(amount(str(value))) for end, value in spec.get(name, {}).items()}

    return without_empty(
        {
            "VCpuCount": bounds("cpu", math.ceil),
            # kOps passes megabytes where AWS reads mebibytes.
            "MemoryMiB": bounds("memory", lambda size: math.ceil(size / 10**6)),
            "BurstablePerformance": "included",
            "ExcludedInstanceTypes": spec.get("excludedInstanceTypes"),
        }
    )
