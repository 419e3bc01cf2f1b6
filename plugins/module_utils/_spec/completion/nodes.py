"""What runs on every node: containerd, the kubelet and kube-proxy."""

from __future__ import annotations

from ..._common.data import Json, merged
from ..cluster import Cluster, version_tuple
from .networking import dns_service_address
from .rules import Facts, when

GVISOR_DEFAULTS = {"platform": "systrap"}

_COMPONENTS = {
    "kubeAPIServer": "kube-apiserver",
    "kubeControllerManager": "kube-controller-manager",
    "kubeScheduler": "kube-scheduler",
    "kubeProxy": "kube-proxy",
}
_EVICTION_THRESHOLDS = (
    "memory.available<100Mi",
    "nodefs.available<10%",
    "nodefs.inodesFree<5%",
    "imagefs.available<10%",
    "imagefs.inodesFree<5%",
)


def images(cluster: Cluster, facts: Facts) -> Json:
    version = cluster.spec["kubernetesVersion"]
    names = {(section, "image"): f"registry.k8s.io/{name}:v{version}" for section, name in _COMPONENTS.items()}
    names["containerd", "sandboxImage"] = cluster.release.images["pause"]
    unset = [place for place in names if not cluster.has(".".join(place))]
    return {section: {key: facts.assets.image(names[section, key])} for section, key in unset}


def containerd(cluster: Cluster, facts: Facts) -> Json:
    nvidia = {
        "package": cluster.release.versions["nvidia-driver"],
        "image": cluster.release.images["nvidia-device-plugin"],
    }
    return {
        "containerd": {
            "version": cluster.for_kubernetes("containerd"),
            # A containerd of the user's choice brings its own runc.
            "runc": when(not cluster.has("containerd.version"), {"version": cluster.release.versions["runc"]}),
            "logLevel": "info",
            "nvidiaGPU": when(cluster.get("containerd.nvidiaGPU.enabled"), nvidia),
            "gvisor": when(cluster.get("containerd.gvisor.enabled"), GVISOR_DEFAULTS),
        }
    }


def kubelets(cluster: Cluster, facts: Facts) -> Json:
    """The control plane's kubelet inherits what the user set for all nodes."""
    for_control_plane = merged(
        _kubelet(cluster, "masterKubelet"),
        {
            **({"enableDebuggingHandlers": False, "hairpinMode": "none"} if cluster.get("isolateMasters") else {}),
            "featureGates": when(_gates_image_volumes(cluster), {"ImageVolume": "true"}),
        },
    )
    return {
        "kubelet": _kubelet(cluster, "kubelet"),
        "masterKubelet": merged(for_control_plane, cluster.get("kubelet", {})),
    }


def _gates_image_volumes(cluster: Cluster) -> bool:
    """etcd-manager mounts etcd from images where it can, which takes a feature gate before 1.36."""
    in_beta = cluster.kubernetes_at_least("1.33") and not cluster.kubernetes_at_least("1.36")
    return in_beta and version_tuple(cluster.get("containerd.version")) >= (2, 1, 0)


def _kubelet(cluster: Cluster, section: str) -> Json:
    dns_cache = cluster.get("kubeDNS.nodeLocalDNS")
    # Flatcar's /usr is read-only.
    on_flatcar = any("flatcar" in group.get("image", "").lower() for group in cluster.groups)
    return {
        "cgroupDriver": "systemd",
        "cgroupRoot": "/",
        "cloudProvider": "external",
        "clusterDNS": dns_cache["localIP"] if dns_cache["enabled"] else dns_service_address(cluster),
        "clusterDomain": cluster.spec["clusterDNSDomain"],
        "enableDebuggingHandlers": True,
        "evictionHard": ",".join(_EVICTION_THRESHOLDS),
        "hairpinMode": when(cluster.cloud == "gce", "promiscuous-bridge"),
        "kubeconfigPath": "/var/lib/kubelet/kubeconfig",
        "logLevel": 2,
        "podManifestPath": "/etc/kubernetes/manifests",
        "protectKernelDefaults": True,
        "registerSchedulable": when(not cluster.kubernetes_at_least("1.34"), True),
        "volumePluginDirectory": when(on_flatcar, "/var/lib/kubelet/volumeplugins/"),
        **_graceful_shutdown(cluster, section),
    }


def _graceful_shutdown(cluster: Cluster, section: str) -> Json:
    if cluster.has("networking.amazonvpc"):
        return {"shutdownGracePeriod": "0s", "shutdownGracePeriodCriticalPods": "0s"}
    if cluster.has("kubelet.shutdownGracePeriod") or cluster.has(f"{section}.shutdownGracePeriod"):
        return {}
    return {"shutdownGracePeriod": "30s", "shutdownGracePeriodCriticalPods": "10s"}


def kube_proxy(cluster: Cluster, facts: Facts) -> Json:
    has_pod_range = not cluster.is_ipv6_only and not cluster.has("networking.amazonvpc")
    return {
        "kubeProxy": {
            "clusterCIDR": when(has_pod_range, cluster.get("kubeControllerManager.clusterCIDR")),
            "cpuRequest": "100m",
            "logLevel": 2,
        }
    }
