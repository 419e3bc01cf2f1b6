"""The Cinder storage driver."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders import csi
from ..builders.containers import (
    capabilities,
    container,
    empty_volume,
    from_field,
    host_volume,
    http_probe,
    mount,
    port,
)
from ..builders.objects import csi_driver, fields, flags, service, service_port, storage_class
from ..builders.rbac import READ, cluster_access, rule, service_account
from ..builders.workloads import CLUSTER_CRITICAL, NODE_CRITICAL, daemon_set, deployment, pod, rolling_update, tolerate
from .cloud_controller import CONFIG_MOUNT, CONFIG_VOLUME, provider_image

_NAME = "storage-openstack.addons.k8s.io"
_DRIVER = "cinder.csi.openstack.org"
_CONTROLLER = "csi-cinder-controllerplugin"
_CONTROLLER_ACCOUNT = "csi-cinder-controller-sa"
_NODE = "csi-cinder-nodeplugin"
_NODE_ACCOUNT = "csi-cinder-node-sa"
_PLUGIN = "cinder-csi-plugin"
_SOCKET = mount("socket-dir", "/csi")


def cinder(cluster: Cluster) -> Addon:
    config = cluster.get("cloudConfig.openstack.blockStorage", {})
    controllers = {"app": _CONTROLLER}
    has_class = cluster.get("cloudConfig.manageStorageClasses", True) and config.get("createStorageClass", True)
    objects = [
        *map(service_account, (_CONTROLLER_ACCOUNT, _NODE_ACCOUNT)),
        *_access(),
        service("csi-cinder-controller-service", controllers, [service_port("placeholder", 12345)], labels=controllers),
        deployment(
            _CONTROLLER, controllers, _controller_pod(cluster, config), replicas=1, strategy=rolling_update(0, 1)
        ),
        daemon_set(_NODE, {"app": _NODE}, _node_pod(cluster, config)),
        csi_driver(_DRIVER, attachRequired=True, podInfoOnMount=True, volumeLifecycleModes=["Persistent", "Ephemeral"]),
        storage_class("default", _DRIVER, annotations=csi.default_class(True), **csi.ON_DEMAND) if has_class else None,
    ]
    return Addon(_NAME, "k8s-1.16", objects, prune=True)


def _access() -> Iterator[Json]:
    jobs = {
        "attacher": csi.ATTACHING,
        "provisioner": [
            rule("persistentvolumes", f"{READ} create delete patch"),
            *csi.PROVISIONING,
            csi.READ_NODES,
            csi.READ_CSI_NODES,
            csi.EVENTS,
            *csi.FIND_SNAPSHOTS,
            csi.READ_ATTACHMENTS,
        ],
        "snapshotter": [csi.EVENTS, *csi.snapshotting()],
        "resizer": csi.RESIZING,
    }
    for job, rules in jobs.items():
        yield from cluster_access(f"csi-{job}-role", _CONTROLLER_ACCOUNT, [*rules, csi.LEASES], f"csi-{job}-binding")
    events = [rule("events", f"{READ} create update patch")]
    yield from cluster_access("csi-nodeplugin-role", _NODE_ACCOUNT, events, "csi-nodeplugin-binding")


def _plugin(cluster: Cluster, config: Json, cluster_name: str | None, timeout: int, period: int, **rest: Any) -> Json:
    metrics = config.get("metricsEnabled")
    options = {
        "endpoint": "$(CSI_ENDPOINT)",
        "cloud-config": "$(CLOUD_CONFIG)",
        "cluster": cluster_name and "$(CLUSTER_NAME)",
        "http-endpoint": ":9809" if metrics else None,
    }
    return container(
        _PLUGIN,
        config.get("csiPluginImage") or provider_image(cluster, _PLUGIN),
        imagePullPolicy="IfNotPresent",
        args=[f"/bin/{_PLUGIN}", *flags(options)],
        env={
            "CSI_ENDPOINT": "unix://csi/csi.sock",
            "CLOUD_CONFIG": "/etc/kubernetes/cloud.config",
            "CLUSTER_NAME": cluster_name,
        },
        ports=[port("healthz", 9808), port("metrics", 9809) if metrics else None],
        livenessProbe=http_probe("/healthz", "healthz", delay=10, timeout=timeout, period=period, failures=5),
        **rest,
    )


def _controller_pod(cluster: Cluster, config: Json) -> Json:
    def beside(name: str, *args: str, pull: str | None = None) -> Json:
        return container(
            name,
            cluster.release.images[f"cinder-{name.removeprefix('csi-')}"],
            args=["--csi-address=$(ADDRESS)", *args],
            env={"ADDRESS": f"{csi.SOCKETS}csi.sock"},
            imagePullPolicy=pull,
            volumeMounts=[mount("socket-dir", csi.SOCKETS)],
        )

    def sidecar(job: str, *args: str, pull: str = "IfNotPresent") -> Json:
        return beside(f"csi-{job}", "--timeout=3m", *args, "--leader-election=true", pull=pull)

    topology = ["--feature-gates=Topology=true"] if config.get("csiTopologySupport") else []
    snapshotter = sidecar("snapshotter", "--extra-create-metadata", pull="Always")
    return pod(
        sidecar("attacher"),
        sidecar("provisioner", "--default-fstype=ext4", *topology, "--extra-create-metadata"),
        snapshotter if cluster.get("snapshotController.enabled") else None,
        sidecar("resizer", "--handle-volume-inuse-error=false"),
        beside("liveness-probe"),
        _plugin(
            cluster,
            config,
            config.get("clusterName") or "kubernetes",
            timeout=10,
            period=60,
            volumeMounts=[_SOCKET, CONFIG_MOUNT],
        ),
        labels={"k8s-addon": _NAME},
        priorityClassName=CLUSTER_CRITICAL,
        serviceAccount=_CONTROLLER_ACCOUNT,
        volumes=[empty_volume("socket-dir"), CONFIG_VOLUME],
    )


def _node_pod(cluster: Cluster, config: Json) -> Json:
    registrar = container(
        "node-driver-registrar",
        cluster.release.images["cinder-registrar"],
        imagePullPolicy="IfNotPresent",
        args=csi.REGISTRAR_ARGS,
        env={**csi.registrar_variables(_DRIVER), "KUBE_NODE_NAME": from_field("spec.nodeName")},
        volumeMounts=[_SOCKET, csi.REGISTRATION_MOUNT],
    )
    probe_args = ["--csi-address=/csi/csi.sock"]
    devices = mount("pods-probe-dir", "/dev", mountPropagation="HostToContainer")
    plugin = _plugin(
        cluster,
        config,
        config.get("clusterName") or None,
        timeout=3,
        period=10,
        securityContext=fields(
            privileged=True,
            runAsNonRoot=False,
            runAsUser=0,
            capabilities=capabilities("SYS_ADMIN"),
            allowPrivilegeEscalation=True,
        ),
        volumeMounts=[_SOCKET, csi.KUBELET_MOUNT, devices, CONFIG_MOUNT],
    )
    return pod(
        registrar,
        container(
            "liveness-probe", cluster.release.images["cinder-liveness-probe"], args=probe_args, volumeMounts=[_SOCKET]
        ),
        plugin,
        labels={"k8s-addon": _NAME},
        serviceAccount=_NODE_ACCOUNT,
        priorityClassName=NODE_CRITICAL,
        tolerations=[tolerate()],
        hostNetwork=True,
        volumes=[
            host_volume("socket-dir", csi.plugin_folder(_DRIVER), "DirectoryOrCreate"),
            csi.REGISTRATION_VOLUME,
            csi.KUBELET_VOLUME,
            host_volume("pods-probe-dir", "/dev", "Directory"),
            CONFIG_VOLUME,
        ],
    )
