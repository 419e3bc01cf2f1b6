"""The two small add-ons that every cluster has."""

from __future__ import annotations

from ..addon import Addon
from ..builders.objects import namespaced
from ..builders.rbac import cluster_role_binding, user_subject


def kubelet_api_access() -> Addon:
    """Lets the API server call kubelets that authorise by webhook."""
    binding = cluster_role_binding(
        "kops:system:kubelet-api-admin", "system:kubelet-api-admin", user_subject("kubelet-api")
    )
    return Addon("kubelet-api.rbac.addons.k8s.io", "k8s-1.9", [binding])


def limit_range() -> Addon:
    spec = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]}
    limits = namespaced("v1", "LimitRange", "limits", "default", spec=spec)
    return Addon("limit-range.addons.k8s.io", "", [limits], file="v1.5.0")
