"""The part of a group's nodeup configuration that follows from the spec alone."""

from __future__ import annotations

from collections.abc import Iterator

from .._assets.catalog import Assets
from .._common.data import Json, merged, without_empty, without_none
from .._model.warm_pools import mentions_warm_pool, warm_pool
from .._spec.cluster import Cluster, Group
from .._spec.completion.nodes import GVISOR_DEFAULTS
from . import components
from .downloads import installs_cni_plugins
from .etcd import manifest_paths
from .scheduler import scheduler_file
from .static_pods import CHANNELS, HEALTH_CHECK, HEALTH_CHECK_PATH

_AWS_SETTINGS = ("disableSecurityGroupIngress", "elbSecurityGroup", "nlbSecurityGroupMode", "nodeIPFamilies")
_GCE_SETTINGS = ("multizone", "nodeTags", "nodeInstancePrefix")
_KUBE_PROXY = "registry.k8s.io/kube-proxy:"
# A warm instance pulls these in advance, as they run on every node.
_WARM_IMAGES = (
    "quay.io/calico/",
    "quay.io/cilium/",
    "quay.io/coreos/flannel:",
    "quay.io/weaveworks/",
    _KUBE_PROXY,
    "registry.k8s.io/provider-aws/",
    "registry.k8s.io/sig-storage/csi-node-driver-registrar:",
    "registry.k8s.io/sig-storage/livenessprobe:",
)


def role_config(cluster: Cluster, role: str) -> Json:
    """What all groups of a role share."""
    gossip, control_plane = cluster.dns == "Gossip", role == "ControlPlane"
    api_server = role in ("ControlPlane", "APIServer")
    networking = components.networking(cluster)
    if (api_server or gossip) and cluster.has("egressProxy"):
        networking["egressProxy"] = {"httpProxy": {}} | cluster.get("egressProxy")
    config = {
        "ClusterName": cluster.name,
        "KubernetesVersion": cluster.get("kubernetesVersion").removeprefix("v"),
        "KubeProxy": components.kube_proxy(cluster, role),
        "Networking": networking,
        "usesLegacyGossip": gossip,
        "usesNoneDNS": cluster.dns == "None",
    }
    config |= without_empty(
        {
            "DNSZone": (control_plane or gossip) and cluster.get("dnsZone"),
            "InstallCNIAssets": installs_cni_plugins(cluster),
            "NTPUnmanaged": cluster.get("ntp.managed") is False,
            "ServiceNodePortRange": cluster.get("kubeAPIServer.serviceNodePortRange"),
            "UseCiliumEtcd": cluster.uses_cilium_etcd,
            "UsesKubenet": any(cluster.has(f"networking.{name}") for name in ("kubenet", "gce", "external", "kopeio")),
        }
    )
    config |= without_none(
        {
            "GossipConfig": cluster.get("gossipConfig") if gossip else None,
            "discoveryServiceWithUniverse": cluster.get("serviceAccountIssuerDiscovery.discoveryService"),
            **_cloud_settings(cluster, api_server),
        }
    )
    if api_server or not cluster.serves_node_config:
        config["configStore"] = {"keypairs": cluster.get("keyStore"), "secrets": cluster.get("secretStore")}
    if api_server:
        config["APIServerConfig"] = components.api_server(cluster)
        config["FileAssets"] = [scheduler_file(cluster)]
        config["staticManifests"] = [{"key": HEALTH_CHECK, "path": HEALTH_CHECK_PATH}]
    if control_plane:
        config["ControlPlaneConfig"] = components.control_plane(cluster)
        config["EtcdClusterNames"] = [etcd["name"] for etcd in cluster.etcd_clusters]
        config["channelsManifest"] = f"{cluster.config_base}/{CHANNELS}"
    return config


def _cloud_settings(cluster: Cluster, api_server: bool) -> Json:
    if cluster.cloud == "openstack":
        return {"Openstack": cluster.get("cloudConfig.openstack", {})}
    names = _GCE_SETTINGS if cluster.cloud == "gce" else _AWS_SETTINGS if api_server else ()
    return {name: cluster.get(f"cloudConfig.{name}") for name in names}


def group_config(cluster: Cluster, group: Group, shared: Json) -> Json:
    """`shared` is the `role_config` of the group's role."""
    role = group.role
    files = [*components.file_assets(group, role), *components.file_assets(cluster, role)]
    limits_pods = cluster.has("networking.amazonvpc") or cluster.get("networking.cilium.ipam") == "eni"
    etcd_manifests = manifest_paths(cluster, group.name) if group.is_control_plane else []
    config = shared | {
        "Hooks": [components.hooks(group, role), components.hooks(cluster, role)],
        "KubeletConfig": components.kubelet(group),
        "UpdatePolicy": group.get("updatePolicy", cluster.get("updatePolicy", "automatic")),
    }
    if limits_pods:
        config["DefaultMachineType"] = group.get("machineType", "").split(",")[0]
    optional = {
        "EnableLifecycleHook": _has_warm_pool_hook(cluster, group),
        "FileAssets": files + shared.get("FileAssets", []),
        "SysctlParameters": list(_sysctl_lines(cluster, group)),
        "VolumeMounts": group.get("volumeMounts"),
        "etcdManifests": [f"{cluster.config_base}/{path}" for path in etcd_manifests],
        "packages": [*cluster.get("packages", ()), *group.get("packages", ())],
    }
    return config | without_empty(optional) | _runtime(cluster, group)


def _sysctl_lines(cluster: Cluster, group: Group) -> Iterator[str]:
    for owner, title in ((group, "instance group"), (cluster, "cluster")):
        if lines := owner.get("sysctlParameters"):
            # The heading is part of the configuration's digest: another wording would replace every node.
            yield from (f"# Custom sysctl parameters from {title} spec", "", *lines)


def _runtime(cluster: Cluster, group: Group) -> Json:
    containerd = merged(cluster.get("containerd", {}), group.get("containerd", {}))
    config = {"containerdConfig": containerd}
    if (nvidia := containerd.get("nvidiaGPU")) is not None:
        config["NvidiaGPU"] = {"package": cluster.release.versions["nvidia-driver"]} | nvidia
    if group.role == "Node" and group.get("containerd.gvisor.enabled"):
        config["GVisor"] = GVISOR_DEFAULTS | group.get("containerd.gvisor")
    else:
        containerd.pop("gvisor", None)
    return config


def _has_warm_pool_hook(cluster: Cluster, group: Group) -> bool:
    pool = warm_pool(cluster, group)
    return pool is not None and pool.hook_timeout is not None


def warm_pool_images(cluster: Cluster, group: Group, assets: Assets) -> list[str]:
    """Complete only once the add-ons have asked for their images."""
    if group.is_control_plane or not mentions_warm_pool(cluster, group):
        return []
    prefixes = tuple(map(assets.relocated, _WARM_IMAGES))
    images = {image for image in assets.images if image.startswith(prefixes)}
    # kOps lists the standard kube-proxy even if the spec names another, and any other list would replace the nodes.
    further = [f"{_KUBE_PROXY}v{cluster.spec['kubernetesVersion']}", *group.get("warmPool.additionalImages", ())]
    return sorted(images.union(map(assets.relocated, further)))
