"""Taking one instance out of its auto scaling group's load balancers, and putting it back."""

from __future__ import annotations

from functools import partial

from .._common.concurrency import wait_until
from .._common.data import Json, dig
from .account import Account
from .resources.tagged import side_by_side

# Connections drain for at most an hour.
_DRAINED_WITHIN = 3700
_NOT_A_MEMBER = ("InvalidTarget", "TargetGroupNotFound", "InvalidInstance", "LoadBalancerNotFound")


def deregister(account: Account, group: Json, instance_id: str) -> None:
    """Returns once connections have drained."""
    what = f"connections to {instance_id} to drain"

    def from_target_group(arn: str) -> None:
        api = account.api("elbv2")
        target: Json = {"TargetGroupArn": arn, "Targets": [{"Id": instance_id}]}

        def drained() -> bool:
            reply = api.optional("describe_target_health", _NOT_A_MEMBER, **target)
            return all(
                dig(entry, "TargetHealth.State") == "unused" for entry in dig(reply, "TargetHealthDescriptions", ())
            )

        api.optional("deregister_targets", _NOT_A_MEMBER, **target)
        wait_until(drained, what, _DRAINED_WITHIN)

    def from_classic(name: str) -> None:
        api = account.api("elb")

        def drained() -> bool:
            reply = api.optional("describe_instance_health", _NOT_A_MEMBER, LoadBalancerName=name)
            states = dig(reply, "InstanceStates", ())
            return not any(entry["InstanceId"] == instance_id and entry["State"] == "InService" for entry in states)

        member = [{"InstanceId": instance_id}]
        api.optional("deregister_instances_from_load_balancer", _NOT_A_MEMBER, LoadBalancerName=name, Instances=member)
        wait_until(drained, what, _DRAINED_WITHIN)

    leaving = [partial(from_target_group, arn) for arn in group.get("TargetGroupARNs", ())]
    leaving += [partial(from_classic, name) for name in group.get("LoadBalancerNames", ())]
    side_by_side(*leaving)


def register(account: Account, group: Json, instance_id: str) -> None:
    for arn in group.get("TargetGroupARNs", ()):
        account.api("elbv2").optional(
            "register_targets", _NOT_A_MEMBER, TargetGroupArn=arn, Targets=[{"Id": instance_id}]
        )
    for name in group.get("LoadBalancerNames", ()):
        account.api("elb").optional(
            "register_instances_with_load_balancer",
            _NOT_A_MEMBER,
            LoadBalancerName=name,
            Instances=[{"InstanceId": instance_id}],
        )
