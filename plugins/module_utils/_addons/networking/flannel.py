"""flannel."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import NETWORKING, Addon
from ..builders.containers import (
    capabilities,
    config_volume,
    container,
    from_field,
    host_volume,
    mount,
    resources,
    selinux_options,
)
from ..builders.objects import config_map, fields, kube_object, labelled
from ..builders.rbac import READ, account_subject, cluster_access, rule, service_account
from ..builders.workloads import NODE_CRITICAL, daemon_set, node_affinity, pod, requirement, tolerate

_NAME = "flannel"
_NAMESPACE = "kube-flannel"
_CONFIG = "kube-flannel-cfg"
_APP = {"tier": "node", "app": _NAME}


def addon(cluster: Cluster) -> Addon:
    objects = labelled({"k8s-app": _NAME}, _objects(cluster))
    return Addon("networking.flannel", "k8s-1.25", objects, NETWORKING, prune=True)


def _objects(cluster: Cluster) -> Iterator[Json]:
    rules = [rule("pods", "get"), rule("nodes", READ), rule("nodes/status", "patch")]
    plugins = [
        {"type": _NAME, "delegate": {"hairpinMode": True, "isDefaultGateway": True}},
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ]
    network = {
        "Network": cluster.get("nonMasqueradeCIDR", ""),
        "EnableNFTables": False,
        "Backend": {"Type": cluster.get("networking.flannel.backend") or "udp"},
    }
    files = {"cni-conf.json": {"name": "cbr0", "cniVersion": "0.3.1", "plugins": plugins}, "net-conf.json": network}
    texts = {name: json.dumps(content, indent=2) + "\n" for name, content in files.items()}
    yield kube_object("v1", "Namespace", _NAMESPACE, labels={"pod-security.kubernetes.io/enforce": "privileged"})
    yield service_account(_NAME, namespace=_NAMESPACE)
    yield from cluster_access(_NAME, account_subject(_NAME, _NAMESPACE), rules)
    yield config_map(_CONFIG, texts, namespace=_NAMESPACE, labels=_APP)
    yield daemon_set("kube-flannel-ds", _APP, _pod(cluster), namespace=_NAMESPACE, labels=_APP)


def _pod(cluster: Cluster) -> Json:
    config = mount("flannel-cfg", "/etc/kube-flannel/")
    resync = cluster.get("networking.flannel.iptablesResyncSeconds", 5)
    return pod(
        container(
            "kube-flannel",
            cluster.release.images["flannel"],
            command=["/opt/bin/flanneld"],
            args=["--ip-masq", "--kube-subnet-mgr", f"--iptables-resync={resync}"],
            resources=resources("100m", "50Mi"),
            securityContext=fields(
                privileged=False,
                capabilities=capabilities("NET_ADMIN NET_RAW"),
                seLinuxOptions=selinux_options(cluster),
            ),
            env={
                "POD_NAME": from_field("metadata.name"),
                "POD_NAMESPACE": from_field("metadata.namespace"),
                "EVENT_QUEUE_DEPTH": 5000,
                "CONT_WHEN_CACHE_NOT_READY": False,
            },
            volumeMounts=[mount("run", "/run/flannel"), config, mount("xtables-lock", "/run/xtables.lock")],
        ),
        initContainers=[
            container(
                "install-cni-plugin",
                cluster.release.images["flannel-plugin"],
                command=["cp"],
                args=["-f", "/flannel", "/opt/cni/bin/flannel"],
                volumeMounts=[mount("cni-plugin", "/opt/cni/bin")],
            ),
            container(
                "install-cni",
                cluster.release.images["flannel"],
                command=["cp"],
                args=["-f", "/etc/kube-flannel/cni-conf.json", "/etc/cni/net.d/10-flannel.conflist"],
                volumeMounts=[mount("cni", "/etc/cni/net.d"), config],
            ),
        ],
        affinity=node_affinity([requirement("kubernetes.io/os", "In", "linux")]),
        hostNetwork=True,
        priorityClassName=NODE_CRITICAL,
        tolerations=[tolerate(effect="NoSchedule")],
        serviceAccountName=_NAME,
        volumes=[
            host_volume("run", "/run/flannel"),
            host_volume("cni-plugin", "/opt/cni/bin"),
            host_volume("cni", "/etc/cni/net.d"),
            config_volume("flannel-cfg", _CONFIG),
            host_volume("xtables-lock", "/run/xtables.lock", "FileOrCreate"),
        ],
    )
