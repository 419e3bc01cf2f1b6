"""How many items AWS takes in one call. moto takes any number."""

from __future__ import annotations

import re

from ..messages import Request
from . import wire

_FILTER_VALUES = 200
_LISTS = {
    "AttachLoadBalancerTargetGroups": {"TargetGroupARNs": 10},
    "AttachLoadBalancers": {"LoadBalancerNames": 10},
    "CreateOrUpdateTags": {"Tags": 25},
    "DescribeAutoScalingGroups": {"AutoScalingGroupNames": 100},
    "DescribeTags": {"LoadBalancerNames": 20, "ResourceArns": 20},
    "DetachInstances": {"InstanceIds": 20},
    "DetachLoadBalancerTargetGroups": {"TargetGroupARNs": 10},
    "DetachLoadBalancers": {"LoadBalancerNames": 10},
}


def excess(request: Request) -> str | None:
    form = wire.form(request)
    for name, most in _LISTS.get(form.get("Action", ""), {}).items():
        if any(key.startswith(f"{name}.member.{most + 1}") for key in form):
            return f"{name} can hold at most {most} members"
    if sum(bool(re.fullmatch(r"Filter\.\d+\.Value\.\d+", key)) for key in form) > _FILTER_VALUES:
        return f"The maximum number of filter values specified on a single call is {_FILTER_VALUES}"
    return None
