"""What several add-ons derive from the spec."""

from __future__ import annotations

from ..._common.data import Json
from ..._spec.cluster import Cluster
from .containers import host_volume, mount, selinux_options
from .objects import fields
from .workloads import CONTROL_PLANE, MASTER, tolerate


def cloud_labels(cluster: Cluster) -> str:
    """The tags for what a controller creates, as `key=value,...`."""
    pairs = [("KubernetesCluster", cluster.name), *cluster.get("cloudLabels", {}).items()]
    return ",".join(sorted(f"{key}={value}" for key, value in pairs))


def karpenter_tolerations(cluster: Cluster) -> list[Json]:
    """Until Karpenter runs there may be no workers, so what it needs may run on the control plane."""
    return [tolerate(MASTER), tolerate(CONTROL_PLANE)] if cluster.get("karpenter.enabled") else []


def host_certificates(cluster: Cluster) -> tuple[Json | None, Json | None]:
    """The mount and the volume for the host's CA certificates. kOps's templates take even false for yes."""
    if not cluster.has("useHostCertificates"):
        return None, None
    name, path = "etc-ssl-certs", "/etc/ssl/certs"
    return mount(name, path, True), host_volume(name, path, "DirectoryOrCreate")


def selinux_context(cluster: Cluster) -> Json | None:
    return fields(seLinuxOptions=selinux_options(cluster)) or None
