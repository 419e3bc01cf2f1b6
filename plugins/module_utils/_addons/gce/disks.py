"""Google's persistent disks: their storage driver and classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..._model.context import Context
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders import csi
from ..builders.containers import container, empty_volume, from_field, host_volume, http_probe, mount, port
from ..builders.objects import csi_driver, kube_object, storage_class
from ..builders.rbac import (
    READ,
    account_subject,
    cluster_access,
    cluster_role_binding,
    namespace_access,
    rule,
    service_account,
)
from ..builders.workloads import LINUX, daemon_set, deployment, node_affinity, pod, tolerate

_DRIVER = "pd.csi.storage.gke.io"
_CONFIG = "cloudConfig.gcpPDCSIDriver"
_NAMESPACE = "gce-pd-csi-driver"
_PRODUCT = "gcp-compute-persistent-disk-csi-driver"
_CONTROLLER = "csi-gce-pd-controller"
_NODE = "csi-gce-pd-node"
_CLUSTER_SERVICE = {"kubernetes.io/cluster-service": "true"}
_SOCKET = [mount("socket-dir", "/csi")]
_SIDECAR_ARGS = ["--v=5", "--csi-address=/csi/csi.sock"]


def standard_class(cluster: Cluster) -> Addon:
    standard = storage_class(
        "standard",
        "kubernetes.io/gce-pd",
        parameters={"type": "pd-standard"},
        labels={**_CLUSTER_SERVICE, "addonmanager.kubernetes.io/mode": "EnsureExists"},
        annotations=None if cluster.get(f"{_CONFIG}.enabled") else csi.default_class(True),
    )
    return Addon("storage-gce.addons.k8s.io", "v1.7.0", [standard])


def disk_csi(context: Context) -> Addon:
    cluster, app = context.cluster, {"app": _PRODUCT}
    selinux = context.flags.enabled("SELinuxMount")
    objects = [
        *(_classes(cluster) if cluster.get("cloudConfig.manageStorageClasses", True) else ()),
        kube_object("v1", "Namespace", _NAMESPACE),
        *(service_account(f"{name}-sa", namespace=_NAMESPACE) for name in (_CONTROLLER, _NODE)),
        *_access(),
        _priority("controller", 900_000_000),
        _priority("node", 900_001_000),
        deployment(_CONTROLLER, app, _controller_pod(cluster), namespace=_NAMESPACE, replicas=1),
        daemon_set(_NODE, app, _node_pod(cluster, selinux), namespace=_NAMESPACE),
        csi_driver(_DRIVER, attachRequired=True, podInfoOnMount=False, seLinuxMount=selinux or None),
    ]
    return Addon("gcp-pd-csi-driver.addons.k8s.io", "k8s-1.23", objects)


def _classes(cluster: Cluster) -> Iterator[Json]:
    def disk_class(name: str, parameters: Json, **rest: Any) -> Json:
        return storage_class(name, _DRIVER, parameters=parameters, labels=_CLUSTER_SERVICE, **csi.ON_DEMAND, **rest)

    yield disk_class("standard-csi", {"type": "pd-standard"}, annotations=csi.default_class(False))
    hyperdisk = {
        "type": "hyperdisk-balanced",
        "provisioned-throughput-on-create": "250Mi",
        "provisioned-iops-on-create": "5000",
    }
    for name, parameters in (("balanced-csi", {"type": "pd-balanced"}), ("balanced-storage", hyperdisk)):
        chosen = cluster.get(f"{_CONFIG}.defaultStorageClassName") == name
        yield disk_class(
            name, parameters, reclaimPolicy="Delete", annotations=csi.default_class(True) if chosen else None
        )
    yield disk_class("ssd-csi", {"type": "pd-ssd"}, reclaimPolicy="Delete")


def _priority(part: str, value: int) -> Json:
    purpose = f"This priority class should be used for the GCE PD CSI driver {part} deployment only."
    body: Json = {"value": value, "globalDefault": False, "description": purpose}
    return kube_object("scheduling.k8s.io/v1", "PriorityClass", f"csi-gce-pd-{part}", **body)


def _access() -> Iterator[Json]:
    controller = account_subject(f"{_CONTROLLER}-sa", _NAMESPACE)
    edit = f"{READ} update patch"
    jobs = {
        "attacher": [
            rule("persistentvolumes", edit),
            csi.READ_NODES,
            csi.READ_CSI_NODES,
            rule("volumeattachments", edit, csi.STORAGE),
            rule("volumeattachments/status", "patch", csi.STORAGE),
        ],
        "provisioner": [
            rule("persistentvolumes", f"{READ} create delete"),
            *csi.PROVISIONING,
            csi.EVENTS,
            csi.READ_CSI_NODES,
            csi.READ_NODES,
            *csi.FIND_SNAPSHOTS,
            csi.READ_ATTACHMENTS,
        ],
        "resizer": [
            rule("persistentvolumes", edit),
            csi.READ_CLAIMS,
            rule("persistentvolumeclaims/status", "update patch"),
            csi.EVENTS,
            csi.READ_PODS,
        ],
        "snapshotter": [csi.EVENTS, *csi.snapshotting()],
    }
    for job, rules in jobs.items():
        binding = "csi-gce-pd-resizer-binding" if job == "resizer" else f"{_CONTROLLER}-{job}-binding"
        yield from cluster_access(f"csi-gce-pd-{job}-role", controller, rules, binding)
    yield from namespace_access(
        "csi-gce-pd-leaderelection-role",
        controller,
        [csi.LEASES],
        f"{_CONTROLLER}-leaderelection-binding",
        namespace=_NAMESPACE,
        labels={"k8s-app": _PRODUCT},
    )
    yield cluster_role_binding(_CONTROLLER, f"{_NODE}-deploy", controller)
    yield cluster_role_binding(f"{_CONTROLLER}-deploy", f"{_CONTROLLER}-deploy", controller)
    yield cluster_role_binding(_NODE, f"{_NODE}-deploy", account_subject(f"{_NODE}-sa", _NAMESPACE))


def _driver(cluster: Cluster, *args: str, **rest: Any) -> Json:
    image = f"registry.k8s.io/cloud-provider-gcp/{_PRODUCT}:{cluster.get(f'{_CONFIG}.version')}"
    return container("gce-pd-driver", image, args=["--v=5", "--endpoint=unix:/csi/csi.sock", *args], **rest)


def _pod(name: str, *containers: Json, **rest: Any) -> Json:
    return pod(
        *containers,
        hostNetwork=True,
        nodeSelector=LINUX,
        priorityClassName=name,
        serviceAccountName=f"{name}-sa",
        **rest,
    )


def _sidecar(cluster: Cluster, job: str, args: str, health_port: int | None = None) -> Json:
    probe = http_probe("/healthz/leader-election", "http-endpoint", delay=10, period=20, timeout=10, failures=1)
    return container(
        f"csi-{job}",
        cluster.release.images[f"pd-{job}"],
        args=[*_SIDECAR_ARGS, *(f"--{arg}" for arg in args.split())],
        env={"PDCSI_NAMESPACE": from_field("metadata.namespace")},
        ports=[port("http-endpoint", health_port)] if health_port else None,
        livenessProbe=probe if health_port else None,
        volumeMounts=_SOCKET,
    )


def _controller_pod(cluster: Cluster) -> Json:
    namespace = "leader-election-namespace=$(PDCSI_NAMESPACE)"
    elect = f"leader-election {namespace}"
    provisioning = (
        f"feature-gates=Topology=true http-endpoint=:22011 {namespace} timeout=250s extra-create-metadata"
        " leader-election default-fstype=ext4 controller-publish-readonly=true"
    )
    driver = _driver(
        cluster,
        f"--extra-labels=k8s-io-cluster-name={cluster.name.replace('.', '-')}",
        "--supports-dynamic-iops-provisioning=hyperdisk-balanced,hyperdisk-extreme",
        "--supports-dynamic-throughput-provisioning=hyperdisk-balanced,hyperdisk-throughput,hyperdisk-ml",
        "--enable-data-cache",
        "--run-node-service=false",
        env={},
        volumeMounts=_SOCKET,
    )
    return _pod(
        _CONTROLLER,
        _sidecar(cluster, "provisioner", provisioning, 22011),
        _sidecar(cluster, "attacher", f"http-endpoint=:22012 {elect} timeout=250s", 22012),
        _sidecar(cluster, "resizer", f"http-endpoint=:22013 {elect} handle-volume-inuse-error=false", 22013),
        _sidecar(cluster, "snapshotter", f"metrics-address=:22014 {elect} timeout=300s retry-interval-max=60s"),
        driver,
        affinity=csi.ON_CONTROL_PLANE,
        tolerations=[tolerate(effect="NoSchedule"), tolerate("CriticalAddonsOnly")],
        volumes=[empty_volume("socket-dir")],
    )


def _node_pod(cluster: Cluster, selinux: bool) -> Json:
    folder, socket = csi.plugin_folder(_DRIVER), mount("plugin-dir", "/csi")
    devices = {
        "device-dir": "/dev",
        "udev-rules-etc": "/etc/udev",
        "udev-rules-lib": "/lib/udev",
        "udev-socket": "/run/udev",
        "sys": "/sys",
    }
    registrar = container(
        "csi-driver-registrar",
        cluster.release.images["pd-registrar"],
        args=[*_SIDECAR_ARGS, f"--kubelet-registration-path={folder}/csi.sock"],
        env={"KUBE_NODE_NAME": from_field("spec.nodeName")},
        volumeMounts=[socket, csi.REGISTRATION_MOUNT],
    )
    driver = _driver(
        cluster,
        "--run-controller-service=false",
        "--enable-data-cache",
        securityContext={"privileged": True},
        volumeMounts=[
            csi.KUBELET_MOUNT,
            socket,
            *(mount(name, path) for name, path in devices.items()),
            csi.SELINUX_MOUNT if selinux else None,
        ],
    )
    volumes = [
        csi.REGISTRATION_VOLUME,
        csi.KUBELET_VOLUME,
        host_volume("plugin-dir", f"{folder}/", "DirectoryOrCreate"),
        *(host_volume(name, path, "Directory") for name, path in devices.items()),
        csi.SELINUX_VOLUME if selinux else None,
    ]
    return _pod(
        _NODE, registrar, driver, affinity=node_affinity([csi.IS_LINUX]), tolerations=[tolerate()], volumes=volumes
    )
