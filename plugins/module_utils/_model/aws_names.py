"""What kOps calls a cluster's things on AWS. Add-ons and nodes refer to them too."""

from __future__ import annotations

from .._common.names import truncated, with_hash
from .._spec.cluster import Cluster, Group
from .context import Context

IAM_NAME_LIMIT = 64
IAM_PREFIXES = {"ControlPlane": "masters", "APIServer": "apiservers", "Node": "nodes", "Bastion": "bastions"}


def instance_role_name(cluster: Cluster, role: str) -> str:
    """Of the IAM role and the instance profile that the groups of one role share."""
    return truncated(f"{IAM_PREFIXES[role]}.{cluster.name}", IAM_NAME_LIMIT)


def instance_profile_name(cluster: Cluster, group: Group) -> str:
    """The group's own profile if it names one."""
    arn: str | None = group.get("iam.profile")
    return arn.rsplit("/", 1)[-1] if arn else instance_role_name(cluster, group.role)


def shared_profile_names(cluster: Cluster) -> list[str]:
    return sorted({instance_profile_name(cluster, group) for group in cluster.groups if group.get("iam.profile")})


def service_account_role_name(cluster: Cluster, name: str, namespace: str = "kube-system") -> str:
    return truncated(f"{name}.{namespace.replace('*', 'wildcard')}.sa.{cluster.name}", IAM_NAME_LIMIT)


def service_account_role_arn(context: Context, name: str, namespace: str = "kube-system") -> str:
    return iam_arn(context, f"role/{service_account_role_name(context.cluster, name, namespace)}")


def iam_arn(context: Context, resource: str) -> str:
    return f"arn:{context.partition}:iam::{context.account}:{resource}"


def queue_name(cluster: Cluster) -> str:
    """Of the node termination handler's queue."""
    return truncated(cluster.name.replace(".", "-"), 75) + "-nth"


def event_rule_prefix(cluster: Cluster) -> str:
    return truncated(cluster.name, 40) + "-"


def load_balancer_name(cluster: Cluster, prefix: str) -> str:
    """Of a load balancer or target group, which may have 32 characters."""
    return with_hash(f"{prefix}-{cluster.name.replace('.', '-')}", 32)
