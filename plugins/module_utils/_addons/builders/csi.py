"""What the clouds' storage drivers have in common."""

from __future__ import annotations

from ..._common.data import Json
from .containers import host_volume, mount
from .objects import text
from .rbac import READ, rule
from .workloads import CONTROL_PLANE, MASTER, node_affinity, requirement

STORAGE = "storage.k8s.io"
SNAPSHOTS = "snapshot.storage.k8s.io"
SOCKETS = "/var/lib/csi/sockets/pluginproxy/"

EVENTS = rule("events", "list watch create update patch")
LEASES = rule("leases", "get watch list delete update create", "coordination.k8s.io")
READ_NODES = rule("nodes", READ)
READ_PODS = rule("pods", READ)
READ_CLAIMS = rule("persistentvolumeclaims", READ)
READ_CSI_NODES = rule("csinodes", READ, STORAGE)
READ_ATTACHMENTS = rule("volumeattachments", READ, STORAGE)
PROVISIONING = [rule("persistentvolumeclaims", f"{READ} update"), rule("storageclasses", READ, STORAGE)]
FIND_SNAPSHOTS = [rule(kind, "get list", SNAPSHOTS) for kind in ("volumesnapshots", "volumesnapshotcontents")]
ATTACHING = [
    rule("persistentvolumes", f"{READ} patch"),
    READ_CSI_NODES,
    rule("volumeattachments", f"{READ} patch", STORAGE),
    rule("volumeattachments/status", "patch", STORAGE),
]
RESIZING = [
    rule("persistentvolumes", f"{READ} patch"),
    READ_CLAIMS,
    READ_PODS,
    rule("persistentvolumeclaims/status", "patch"),
    EVENTS,
]

KUBELET_MOUNT = mount("kubelet-dir", "/var/lib/kubelet", mountPropagation="Bidirectional")
KUBELET_VOLUME = host_volume("kubelet-dir", "/var/lib/kubelet", "Directory")
REGISTRATION_MOUNT = mount("registration-dir", "/registration")
REGISTRATION_VOLUME = host_volume("registration-dir", "/var/lib/kubelet/plugins_registry/", "Directory")
SELINUX_MOUNT = mount("etc-selinux", "/etc/selinux")
SELINUX_VOLUME = host_volume("etc-selinux", "/etc/selinux", "DirectoryOrCreate")
REGISTRAR_ARGS = ["--csi-address=$(ADDRESS)", "--kubelet-registration-path=$(DRIVER_REG_SOCK_PATH)"]
IS_LINUX = requirement("kubernetes.io/os", "In", "linux")
ON_CONTROL_PLANE = node_affinity(*([requirement(label), IS_LINUX] for label in (CONTROL_PLANE, MASTER)))

# Settings of a storage class: volumes can grow, and are made in the zone of their first pod.
ON_DEMAND: Json = {"allowVolumeExpansion": True, "volumeBindingMode": "WaitForFirstConsumer"}


def snapshotting(
    verbs: str = f"create {READ} update delete patch", kind: str = "volumesnapshot", group: str = SNAPSHOTS
) -> list[Json]:
    return [
        rule(f"{kind}classes", READ, group),
        rule(f"{kind}contents", verbs, group),
        rule(f"{kind}contents/status", "update patch", group),
    ]


def plugin_folder(driver: str) -> str:
    return f"/var/lib/kubelet/plugins/{driver}"


def registrar_variables(driver: str) -> Json:
    return {"ADDRESS": "/csi/csi.sock", "DRIVER_REG_SOCK_PATH": f"{plugin_folder(driver)}/csi.sock"}


def default_class(is_default: bool) -> Json:
    return {"storageclass.kubernetes.io/is-default-class": text(is_default)}
