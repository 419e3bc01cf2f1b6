"""The ports that Services of the type NodePort get, which every cloud's firewall opens."""

from __future__ import annotations

from .._spec.cluster import Cluster


def node_port_range(cluster: Cluster) -> tuple[int, int]:
    """The API server takes it as `first-last`, `first+count` or one port."""
    text = cluster.get("kubeAPIServer.serviceNodePortRange", "").strip() or "30000-32767"
    numbers = [int(part) for part in text.replace("+", "-").split("-")]
    return numbers[0], sum(numbers) if "+" in text else numbers[-1]
