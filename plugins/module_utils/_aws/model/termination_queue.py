"""The queue through which the node termination handler learns that an instance is about to end."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.aws_names import event_rule_prefix, queue_name
from ..._model.context import Context
from ..._plan.resource import Resource
from ..tags import cluster_tags
from .controller_permissions import drains_from_queue
from .policy import allow, document

# How long a notice waits in the queue, and an instance for its drain.
NOTICE_SECONDS = 300


def _pattern(source: str, detail_type: str) -> Json:
    return {"source": [f"aws.{source}"], "detail-type": [detail_type]}


EVENTS = {
    "ASGLifecycle": _pattern("autoscaling", "EC2 Instance-terminate Lifecycle Action"),
    "InstanceScheduledChange": {
        **_pattern("health", "AWS Health Event"),
        "detail": {"service": ["EC2"], "eventTypeCategory": ["scheduledChange"]},
    },
    "InstanceStateChange": _pattern("ec2", "EC2 Instance State-change Notification"),
    "RebalanceRecommendation": _pattern("ec2", "EC2 Instance Rebalance Recommendation"),
    "SpotInterruption": _pattern("ec2", "EC2 Spot Instance Interruption Warning"),
}


def termination_queue(context: Context) -> Iterator[Resource]:
    cluster = context.cluster
    if not drains_from_queue(cluster):
        return
    name = queue_name(cluster)
    arn = f"arn:{context.partition}:sqs:{context.region}:{context.account}:{name}"
    senders = {"Principal": {"Service": ["events.amazonaws.com", "sqs.amazonaws.com"]}}
    policy = document([allow(["sqs:SendMessage"], [arn]) | senders])
    queue = Resource(
        "queue", name, {"policy": policy, "retention": NOTICE_SECONDS, "tags": cluster_tags(cluster, name)}
    )
    yield queue
    for event, pattern in EVENTS.items():
        if event != "RebalanceRecommendation" or cluster.get("nodeTerminationHandler.enableRebalanceDraining"):
            rule = event_rule_prefix(cluster) + event
            fields = {"pattern": pattern, "state": "ENABLED", "targets": [arn], "tags": cluster_tags(cluster, rule)}
            yield Resource("event-rule", rule, fields, after=(queue.key,))
