"""The node problem detector, which reports faults of the kernel and of systemd as node conditions."""

from __future__ import annotations

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.containers import container, from_field, host_volume, mount
from ..builders.objects import labelled
from ..builders.rbac import cluster_role_binding, service_account
from ..builders.workloads import NODE_CRITICAL, daemon_set, node_affinity, pod, requirement, tolerate
from .pods import CRITICAL_ONLY, sized

_NAME = "node-problem-detector"
# Each kind of monitor, and the image's configuration files for it.
_MONITORS = {
    "system-log": ("kernel-monitor", "systemd-monitor"),
    "custom-plugin": ("kernel-monitor-counter", "systemd-monitor-counter"),
    "system-stats": ("system-stats-monitor",),
}


def addon(cluster: Cluster) -> Addon:
    app = {"app": _NAME}
    objects = [
        service_account(_NAME),
        cluster_role_binding(_NAME, f"system:{_NAME}", _NAME),
        daemon_set(_NAME, app, _pod(cluster.get("nodeProblemDetector"))),
    ]
    return Addon(f"{_NAME}.addons.k8s.io", "k8s-1.17", labelled(app, objects), prune=True)


def _pod(options: Json) -> Json:
    monitors = [
        f"--config.{kind}-monitor=" + ",".join(f"/config/{name}.json" for name in files)
        for kind, files in _MONITORS.items()
    ]
    return pod(
        container(
            _NAME,
            options["image"],
            command=[f"/{_NAME}", "--logtostderr", *monitors],
            securityContext={"privileged": True},
            resources=sized(options, cpuRequest=None, memoryRequest=None, cpuLimit=None, memoryLimit=None),
            env={"NODE_NAME": from_field("spec.nodeName")},
            volumeMounts=[
                mount("log", "/var/log", True),
                mount("kmsg", "/dev/kmsg", True),
                mount("localtime", "/etc/localtime", True),
                mount("machine-id", "/etc/machine-id", True),
                mount("systemd", "/run/systemd/system"),
                mount("dbus", "/var/run/dbus/", mountPropagation="Bidirectional"),
            ],
        ),
        affinity=node_affinity([requirement("kubernetes.io/os", "In", "linux")]),
        priorityClassName=NODE_CRITICAL,
        serviceAccountName=_NAME,
        volumes=[
            host_volume("log", "/var/log/"),
            host_volume("kmsg", "/dev/kmsg"),
            host_volume("localtime", "/etc/localtime", "FileOrCreate"),
            host_volume("machine-id", "/etc/machine-id", "File"),
            host_volume("systemd", "/run/systemd/system/", ""),
            host_volume("dbus", "/var/run/dbus/", ""),
        ],
        tolerations=[tolerate(effect="NoExecute"), tolerate(effect="NoSchedule"), tolerate(CRITICAL_ONLY)],
    )
