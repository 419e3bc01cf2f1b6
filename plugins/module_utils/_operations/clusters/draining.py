"""What both engines need before a group loses nodes."""

from __future__ import annotations

from collections.abc import Iterable

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._kube.client import Client
from ..._kube.errors import KubeError
from ..._kube.objects import NODES
from ..._spec.cluster import Group

_API_PATIENCE = 5


def needs_drain(group: Group) -> bool:
    """Karpenter drains its own nodes, and a bastion is none."""
    return not (group.is_bastion or group.is_karpenter)


def nodes_or_refusal(client: Client, groups: Iterable[str]) -> list[Json]:
    """All the cluster's nodes. `groups` are those that would lose some."""
    try:
        return client.with_patience(_API_PATIENCE).items(NODES)
    except KubeError as error:
        cause = f"its nodes must be drained first, but the Kubernetes API does not answer ({error})"
        remedy = "check api_server, or set cloud_only to end them without a drain"
        raise Refused(Problem(f"InstanceGroup[{name}]", f"{cause}; {remedy}") for name in groups) from None
