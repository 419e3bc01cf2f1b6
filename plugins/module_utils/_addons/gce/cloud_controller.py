"""Google Cloud's controller manager."""

from __future__ import annotations

from ..._common.data import Json, dig, merged
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.cloud_controller import (
    MANAGER_ROLE,
    WRITE_EVENTS,
    authentication_reader,
    manager_arguments,
    manager_pod,
)
from ..builders.containers import http_probe
from ..builders.objects import SYSTEM, labelled
from ..builders.rbac import READ, cluster_access, cluster_role, namespace_access, role, rule, service_account
from ..builders.workloads import CONTROL_PLANE, MASTER, daemon_set, on_nodes_labelled, rolling_update

_NAME = "cloud-controller-manager"
_LEASES = "coordination.k8s.io"
_SERVICE_STATUS = rule("services/status", "patch update")


def cloud_controller(cluster: Cluster) -> Addon:
    app = {"component": _NAME}
    template = manager_pod(
        cluster,
        _NAME,
        [MASTER, CONTROL_PLANE],
        http_probe(
            "/healthz",
            10258,
            host="127.0.0.1",
            scheme="HTTPS",
            delay=15,
            period=10,
            timeout=15,
            failures=3,
            successes=1,
        ),
        labels={"tier": "control-plane"},
        affinity=on_nodes_labelled(CONTROL_PLANE, MASTER),
    )
    objects = [
        daemon_set(_NAME, app, template, labels=app, updateStrategy=rolling_update()),
        service_account(_NAME),
        authentication_reader(_NAME),
        *labelled({"addonmanager.kubernetes.io/mode": "Reconcile"}, [*_manager_access(), *_controller_access()]),
    ]
    return Addon("gcp-cloud-controller.addons.k8s.io", "k8s-1.23", objects, prune=True)


def with_our_arguments(cluster: Cluster, item: Json) -> Json:
    """A controller manager that the manifest supplies still takes its arguments from the spec."""
    if (item["kind"], dig(item, "metadata.namespace"), dig(item, "metadata.name")) != ("DaemonSet", SYSTEM, _NAME):
        return item
    programs = dig(item, "spec.template.spec.containers", ())
    containers = [{**program, "args": manager_arguments(cluster)} for program in programs]
    return merged(item, {"spec": {"template": {"spec": {"containers": containers}}}})


def _manager_access() -> list[Json]:
    rules = [
        rule("events", "create patch update", "core events.k8s.io"),
        _SERVICE_STATUS,
        rule("leases", f"create {READ} update", _LEASES),
        rule("leases", "get update", _LEASES, _NAME),
        rule("endpoints serviceaccounts", "create get update"),
        rule("nodes", "get update patch"),
        rule("namespaces", "get"),
        rule("nodes/status", "patch update"),
        rule("secrets", "create delete get update"),
        rule("tokenreviews", "create", "authentication.k8s.io"),
        rule("*", "list watch", "*"),
        rule("serviceaccounts/token", "create"),
    ]
    locking = [rule("configmaps", "watch"), rule("configmaps", "create patch get update", names=_NAME)]
    return [
        *cluster_access(MANAGER_ROLE, _NAME, rules),
        *namespace_access(f"system::leader-locking-{_NAME}", _NAME, locking),
    ]


def _controller_access() -> list[Json]:
    """The controllers within it have accounts of their own."""

    def deprecated(kind: str) -> Json:
        reason = "in the concern of potential collisions and will be removed in 1.16. Do not use this role."
        return {"kubernetes.io/deprecation": f"cloud-provider {kind} is DEPRECATED {reason}"}

    nodes = [
        WRITE_EVENTS,
        *(rule(kind, "get list update delete patch") for kind in ("nodes", "nodes/status")),
        *(rule(kind, "list delete") for kind in ("pods", "pods/status")),
    ]
    volumes = [WRITE_EVENTS, rule("persistentvolumeclaims persistentvolumes", "list watch")]
    config_maps = [rule("configmaps", "create get patch update list watch")]
    return [
        *cluster_access("system:controller:cloud-node-controller", "cloud-node-controller", nodes),
        cluster_role("system:controller:pvl-controller", volumes),
        *namespace_access("gce:cloud-provider", "cloud-provider", config_maps),
        *cluster_access("gce:cloud-provider", "cloud-provider", [WRITE_EVENTS, _SERVICE_STATUS]),
        role("cloud-provider", config_maps, annotations=deprecated("role")),
        cluster_role("cloud-provider", [WRITE_EVENTS], annotations=deprecated("clusterrole")),
    ]
