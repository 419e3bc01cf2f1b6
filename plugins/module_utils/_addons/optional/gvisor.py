"""The runtime class that sends pods to the nodes that have gVisor."""

from __future__ import annotations

from ..addon import Addon
from .extensions import runtime_class


def addon() -> Addon:
    sandboxed = runtime_class("gvisor", "runsc", nodeSelector={"kops.k8s.io/gvisor": "1"})
    return Addon("gvisor.addons.k8s.io", "k8s-1.20", [sandboxed])
