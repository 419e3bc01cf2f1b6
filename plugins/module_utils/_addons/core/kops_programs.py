"""What kops-controller and dns-controller, which kOps itself releases, have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..builders.containers import container, resources
from ..builders.objects import NULL, SYSTEM
from ..builders.rbac import user_subject
from ..builders.workloads import NOT_READY, UNINITIALIZED, pod, tolerate


def program_labels(cluster: Cluster, name: str) -> Json:
    return {"k8s-addon": f"{name}.addons.k8s.io", "k8s-app": name, "version": f"v{cluster.kops_version}"}


def program_user(name: str) -> Json:
    return user_subject(f"system:serviceaccount:{SYSTEM}:{name}")


def program_container(cluster: Cluster, name: str, args: list[str], env: Mapping[str, str], **rest: Any) -> Json:
    return container(
        name,
        f"registry.k8s.io/kops/{name}:{cluster.kops_version}",
        command=NULL,
        args=args,
        env={"KUBERNETES_SERVICE_HOST": "127.0.0.1", **env},
        resources=resources("50m", "50Mi"),
        **rest,
    )


def program_pod(cluster: Cluster, program: Json, roles: list[str], **rest: Any) -> Json:
    """Starts before the pod network and the cluster's DNS do."""
    return pod(
        program,
        labels=program_labels(cluster, program["name"]),
        nodeSelector=NULL,
        tolerations=[tolerate(key) for key in (UNINITIALIZED, NOT_READY, *roles)],
        dnsPolicy="Default",
        hostNetwork=True,
        serviceAccount=program["name"],
        **rest,
    )
