"""The AWS cloud controller manager."""

from __future__ import annotations

from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.cloud_controller import MANAGE_NODES, MANAGER_ROLE, WRITE_EVENTS, authentication_reader, manager_pod
from ..builders.rbac import READ, account_subject, cluster_access, rule, service_account
from ..builders.workloads import CONTROL_PLANE, MASTER, daemon_set, on_nodes_labelled, rolling_update

_NAME = "aws-cloud-controller-manager"


def cloud_controller(cluster: Cluster) -> Addon:
    app = {"k8s-app": _NAME}
    template = manager_pod(cluster, _NAME, [CONTROL_PLANE, MASTER], affinity=on_nodes_labelled(CONTROL_PLANE))
    rules = [
        WRITE_EVENTS,
        *MANAGE_NODES,
        *(rule(kind, "list patch update watch") for kind in ("services", "services/status")),
        rule("serviceaccounts", "create get"),
        rule("persistentvolumes", "get list update watch"),
        rule("endpoints", f"create {READ} update"),
        rule("leases", f"create {READ} update", "coordination.k8s.io"),
        rule("secrets", "list watch"),
        rule("serviceaccounts/token", "create", names="node-controller service-controller route-controller"),
    ]
    objects = [
        daemon_set(_NAME, app, template, labels=app, updateStrategy=rolling_update()),
        service_account(_NAME),
        authentication_reader(_NAME),
        *cluster_access(MANAGER_ROLE, account_subject(_NAME, apiGroup=""), rules),
    ]
    return Addon("aws-cloud-controller.addons.k8s.io", "k8s-1.18", objects)
