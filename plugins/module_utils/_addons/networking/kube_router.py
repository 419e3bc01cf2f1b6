"""kube-router."""

from __future__ import annotations

import json

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import NETWORKING, Addon
from ..builders.containers import config_volume, container, from_field, host_volume, http_probe, mount, resources
from ..builders.objects import config_map, flags
from ..builders.rbac import READ, cluster_role, cluster_role_binding, rule, service_account
from ..builders.spec import selinux_context
from ..builders.workloads import NODE_CRITICAL, daemon_set, pod, tolerate

_NAME = "kube-router"
_CONFIG = "kube-router-cfg"
_APP = {"k8s-app": _NAME, "tier": "node"}
_CNI_FOLDER = "/etc/cni/net.d"
_CNI_FILE = f"{_CNI_FOLDER}/10-kuberouter.conflist"
_KUBECONFIG = "/var/lib/kube-router/kubeconfig"
_CONTAINERD = "/run/containerd/containerd.sock"
# The router edits the file later, so one that exists stays. The rename keeps readers from seeing half of it.
_INSTALL = f"""set -eu
test -f {_CNI_FILE} && exit 0
cd {_CNI_FOLDER}
rm -f ./*.conf
cp /etc/kube-router/cni-conf.json .kuberouter.new
mv .kuberouter.new {_CNI_FILE}
"""


def kube_router(cluster: Cluster) -> Addon:
    bridge = {
        "name": "kubernetes",
        "type": "bridge",
        "bridge": "kube-bridge",
        "isDefaultGateway": True,
        "hairpinMode": True,
        "ipam": {"type": "host-local"},
    }
    port_map = {"type": "portmap", "capabilities": {"snat": True, "portMappings": True}}
    network = {"cniVersion": "0.3.0", "name": "mynet", "plugins": [bridge, port_map]}
    rules = [
        rule("namespaces pods services nodes endpoints", "list get watch"),
        rule("networkpolicies", "list get watch", "networking.k8s.io"),
        rule("networkpolicies", READ, "extensions"),
        rule("leases", "get create update", "coordination.k8s.io"),
        rule("services/status", "update"),
        rule("endpointslices", READ, "discovery.k8s.io"),
    ]
    objects = [
        config_map(_CONFIG, {"cni-conf.json": json.dumps(network, indent=2) + "\n"}, labels=_APP),
        daemon_set(_NAME, _APP, _pod(cluster), labels=_APP),
        service_account(_NAME),
        cluster_role(_NAME, rules),
        cluster_role_binding(_NAME, _NAME, _NAME, {"kind": "User", "name": "system:kube-router"}),
    ]
    return Addon("networking.kuberouter", "k8s-1.12", objects, NETWORKING)


def _pod(cluster: Cluster) -> Json:
    image = cluster.release.images["kube-router"]
    # Name, path, whether it is read-only, and its type on the host.
    shared = [
        ("lib-modules", "/lib/modules", True, None),
        ("cni-conf-dir", _CNI_FOLDER, None, None),
        ("kubeconfig", _KUBECONFIG, True, None),
        ("xtables-lock", "/run/xtables.lock", False, "FileOrCreate"),
        ("rt-tables", "/usr/share/iproute2/rt_tables", False, "FileOrCreate"),
        ("containerd-sock", _CONTAINERD, True, None),
    ]
    volumes = [host_volume(name, path, kind) for name, path, _read_only, kind in shared]
    volumes.insert(2, config_volume(_CONFIG, _CONFIG))
    options = {
        "strict-external-ip-validation": False,
        **dict.fromkeys(("run-router", "run-firewall", "run-service-proxy", "bgp-graceful-restart"), True),
        "kubeconfig": _KUBECONFIG,
        "metrics-port": 12013,
        "runtime-endpoint": f"unix://{_CONTAINERD}",
        "hairpin-mode": True,
        "service-cluster-ip-range": f'"{cluster.get("serviceClusterIPRange")}"',
    }
    router = container(
        _NAME,
        image,
        args=flags(options),
        env={
            "NODE_NAME": from_field("spec.nodeName"),
            "POD_NAME": from_field("metadata.name"),
            "KUBE_ROUTER_CNI_CONF_FILE": _CNI_FILE,
        },
        livenessProbe=http_probe("/healthz", 20244, delay=10, period=3),
        resources=resources("250m", "250Mi"),
        securityContext={"privileged": True},
        volumeMounts=[mount(name, path, read_only) for name, path, read_only, _kind in shared],
    )
    mounts = [mount("cni-conf-dir", _CNI_FOLDER), mount(_CONFIG, "/etc/kube-router")]
    return pod(
        router,
        initContainers=[container("install-cni", image, command=["/bin/sh", "-c", _INSTALL], volumeMounts=mounts)],
        priorityClassName=NODE_CRITICAL,
        securityContext=selinux_context(cluster),
        serviceAccountName=_NAME,
        serviceAccount=_NAME,
        hostNetwork=True,
        hostPID=True,
        tolerations=[tolerate()],
        volumes=volumes,
    )
