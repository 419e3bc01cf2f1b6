"""The launches of auto scaling groups as scaling activities, and the failures that a test has staged for them."""

from __future__ import annotations

import uuid
from datetime import datetime, timezone
from typing import Any

from ..cloud import LaunchFault

_MESSAGES: dict[LaunchFault, str] = {
    "quota": "You have requested more vCPU capacity than your current vCPU limit of 32 allows for the instance bucket "
    "that the specified instance type belongs to. Launching EC2 instance failed.",
    "capacity": "We currently do not have sufficient capacity in the Availability Zone you requested. "
    "Launching EC2 instance failed.",
    "key": "Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: "
    "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state",
}
# By cluster and instance group. It is global, as all of moto's state is.
staged: dict[tuple[str, str], LaunchFault] = {}


def activities_of(group: Any) -> list[dict[str, Any]]:
    """The newest first."""
    activities: list[dict[str, Any]] = vars(group).setdefault("launch_activities", [])
    return activities


def has_failed(group: Any) -> bool:
    return any(activity["StatusCode"] != "Successful" for activity in activities_of(group)[:1])


def attempt_launch(group: Any) -> bool:
    """Records the attempt, and returns whether it succeeds."""
    tags = {tag["Key"]: tag.get("Value", "") for tag in group.tags}
    fault = staged.get((tags.get("KubernetesCluster", ""), tags.get("kops.k8s.io/instancegroup", "")))
    activity = {
        "ActivityId": str(uuid.uuid4()),
        "AutoScalingGroupName": group.name,
        "Description": "Launching a new EC2 instance",
        "Cause": "An instance was started in response to a difference between desired and actual capacity.",
        "StartTime": datetime.now(timezone.utc),
        "StatusCode": "Successful",
    }
    if fault:
        activity |= {"StatusCode": "Cancelled" if fault == "key" else "Failed", "StatusMessage": _MESSAGES[fault]}
    activities_of(group).insert(0, activity)
    return fault is None
