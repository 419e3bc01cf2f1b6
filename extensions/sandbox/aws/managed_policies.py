"""AWS's own managed policies. Loading them all would slow each reset, so each comes when it is first named."""

from __future__ import annotations

import functools
import json
from typing import Any

from moto.iam.aws_managed_policies import aws_managed_policies_data
from moto.iam.models import AWSManagedPolicy, IAMBackend

from .patching import around


@functools.cache
def _published() -> dict[str, Any]:
    return dict(json.loads(aws_managed_policies_data))


def _with_named_policy(self: Any, original: Any, policy_arn: str, *args: Any, **kwargs: Any) -> Any:
    name = policy_arn.rpartition("/")[2]
    if ":iam::aws:policy/" in policy_arn and policy_arn not in self.managed_policies and name in _published():
        policy = AWSManagedPolicy.from_data(name, self.account_id, self.region_name, _published()[name])
        if policy.arn == policy_arn:
            self.managed_policies[policy_arn] = policy
            self.aws_managed_policies.append(policy)
    return original(policy_arn, *args, **kwargs)


for _method in ("get_policy", "attach_role_policy", "attach_user_policy", "attach_group_policy"):
    around(IAMBackend, _method)(_with_named_policy)
