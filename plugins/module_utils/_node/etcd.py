"""etcd-manager's pod for each member, and the file that tells it what cluster to form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .._common.data import Json, dig, without_empty, without_none
from .._model.context import Context
from .._pki.layout import location
from .._plan.resource import Resource
from .._spec.cluster import Cluster, version_tuple
from .._store.files import stored_file
from .._store.formats import JSON
from .environment import container_env, system_variables
from .static_pods import host_volume, kops_image, mount, pod_file, system_pod

_LOG = "/var/log/etcd.log"


class _Ports(NamedTuple):
    client: int
    peer: int
    manager: int
    quarantine: int


_PORTS = {
    "main": _Ports(4001, 2380, 3996, 3994),
    "events": _Ports(4002, 2381, 3997, 3995),
    "cilium": _Ports(4003, 2382, 3991, 3992),
    "leases": _Ports(4004, 2383, 4006, 4005),
}


def manifest_paths(cluster: Cluster, group_name: str) -> list[str]:
    return [
        manifest_path(etcd["name"], group_name)
        for etcd in cluster.etcd_clusters
        for member in etcd["etcdMembers"]
        if member["instanceGroup"] == group_name
    ]


def manifest_path(etcd_name: str, group_name: str) -> str:
    return f"manifests/etcd/{etcd_name}-{group_name}.yaml"


def etcd_files(context: Context) -> Iterator[Resource]:
    for etcd in context.cluster.etcd_clusters:
        pod = _pod(context, etcd)
        for member in etcd["etcdMembers"]:
            yield pod_file(manifest_path(etcd["name"], member["instanceGroup"]), pod)
        control = f"{etcd['backups']['backupStore'].rstrip('/')}/control/etcd-cluster-spec"
        wanted = {"memberCount": len(etcd["etcdMembers"]), "etcdVersion": etcd["version"]}
        yield stored_file(location(context.cluster, control), wanted, JSON)


def _pod(context: Context, etcd: Json) -> Json:
    cluster, name = context.cluster, etcd["name"]
    pod_name, member_name = f"etcd-manager-{name}", "etcd" if name == "main" else f"etcd-{name}"
    # Each volume, with where the container sees it.
    storage: list[tuple[Json, list[Json]]] = [
        _from_host("rootfs", "/", "Directory", "/rootfs"),
        _from_host("run", "/run", "DirectoryOrCreate", "/run"),
        _from_host("pki", f"/etc/kubernetes/pki/{pod_name}", "DirectoryOrCreate", "/etc/kubernetes/pki/etcd-manager"),
        ({"name": "opt", "emptyDir": {}}, [mount("opt", "/opt")]),
    ]
    if mounts_images := _can_mount_images(cluster):
        storage += [_image_volume(context, version) for version in cluster.release.etcd_versions]
    storage.append(_from_host("varlogetcd", f"/var/log/{member_name}.log", "FileOrCreate", _LOG))
    if cluster.get("useHostCertificates"):
        storage.append(_from_host("etc-ssl-certs", "/etc/ssl/certs", "DirectoryOrCreate", "/etc/ssl/certs", True))
    # API servers on machines of their own find etcd by this name.
    dns_name = f"{name}.etcd.internal.{cluster.name}" if context.flags.enabled("APIServerNodes") else None
    flags = _flags(context, etcd, member_name, dns_name)
    container = {
        "name": "etcd-manager",
        "image": context.assets.image(dig(etcd, "manager.image") or cluster.release.images["etcd-manager"]),
        "command": ["/go-runner"],
        "args": [f"--log-file={_LOG}", "--also-stdout", "/ko-app/etcd-manager", *flags],
        "env": _environment(context, etcd.get("manager", {})),
        "resources": {
            "requests": {"cpu": etcd.get("cpuRequest", "200m"), "memory": etcd.get("memoryRequest", "100Mi")}
        },
        "securityContext": {"privileged": True},
        "volumeMounts": [each for _volume, mounts in storage for each in mounts],
    }
    spec = {
        "containers": [without_empty(container)],
        "initContainers": None if mounts_images else _copying_containers(context),
        "hostPID": True,
        "volumes": [volume for volume, _mounts in storage],
    }
    annotations = {"dns.alpha.kubernetes.io/internal": dns_name} if dns_name else None
    return system_pod(pod_name, "system-cluster-critical", without_none(spec), annotations)


def _from_host(name: str, path: str, kind: str, target: str, read_only: bool = False) -> tuple[Json, list[Json]]:
    return host_volume(name, path, kind), [mount(name, target, read_only)]


def _can_mount_images(cluster: Cluster) -> bool:
    containerd = version_tuple(cluster.get("containerd.version") or "0.0")
    return cluster.kubernetes_at_least("1.33") and containerd >= (2, 1, 0)


def _folders(version: str) -> list[str]:
    """Where etcd-manager looks for each version up to this one."""
    series, _dot, newest = version.rpartition(".")
    return [f"/opt/etcd-v{series}.{patch}" for patch in range(int(newest) + 1)]


def _etcd_image(context: Context, version: str) -> str:
    return context.assets.image(f"registry.k8s.io/etcd:v{version}")


def _image_volume(context: Context, version: str) -> tuple[Json, list[Json]]:
    name = f"etcd-v{version.replace('.', '-')}"
    volume = {"name": name, "image": {"reference": _etcd_image(context, version), "pullPolicy": "IfNotPresent"}}
    return volume, [mount(name, folder) for folder in _folders(version)]


def _copying_containers(context: Context) -> list[Json]:
    """etcd's images have no shell, so a copying tool is put in place first."""
    tool_image, built_in = kops_image(context, "kops-utils-cp"), "/ko-app/kops-utils-cp"

    def step(name: str, image: str, args: list[str], tool: str = "/opt/kops-utils/kops-utils-cp") -> Json:
        rest = {"resources": {}, "volumeMounts": [mount("opt", "/opt")]}
        return {"name": name.replace(".", "-"), "image": image, "command": [tool], "args": args} | rest

    def copy(source: str, targets: list[str]) -> list[str]:
        return [*(f"--target-dir={target}" for target in targets), f"--src={source}/etcd", f"--src={source}/etcdctl"]

    copies, links = [], []
    for version in context.cluster.release.etcd_versions:
        *earlier, own = _folders(version)
        copies.append(step(f"init-etcd-{version}", _etcd_image(context, version), copy("/usr/local/bin", [own])))
        links.append(step(f"init-etcd-symlinks-{version}", tool_image, ["--symlink", *copy(own, sorted(earlier))]))
    install = step("kops-utils-cp", tool_image, ["--target-dir=/opt/kops-utils/", f"--src={built_in}"], built_in)
    return [install, *copies, *links]


def _flags(context: Context, etcd: Json, member_name: str, dns_name: str | None) -> list[str]:
    cluster, name = context.cluster, etcd["name"]
    ports = _PORTS[name]
    insecure = name == "events" and context.flags.enabled("EtcdEventsHTTP")
    scheme = "http" if insecure else "https"
    client_host = dns_name or (cluster.api_internal_name if name == "cilium" else "__name__")
    name_tag, *other_tags = _volume_tags(cluster, name)
    values = {
        "backup-interval": dig(etcd, "manager.backupInterval"),
        "backup-store": etcd["backups"]["backupStore"],
        "client-urls": f"{scheme}://{client_host}:{ports.client}",
        "cluster-name": member_name,
        "containerized": "true",
        "discovery-poll-interval": dig(etcd, "manager.discoveryPollInterval"),
        "dns-suffix": f".internal.{cluster.name}",
        "etcd-insecure": insecure and "true",
        "grpc-port": ports.manager,
        "network-cidr": cluster.cloud == "openstack" and cluster.get("networkCIDR"),
        "peer-urls": f"{scheme}://__name__:{ports.peer}",
        "quarantine-client-urls": f"{scheme}://__name__:{ports.quarantine}",
        "v": str(dig(etcd, "manager.logLevel", 6)),
        "volume-name-tag": name_tag,
        "volume-provider": cluster.cloud,
    }
    pairs = [*without_empty(values).items(), *(("volume-tag", tag) for tag in (name_tag, *other_tags))]
    return sorted(f"--{flag}={value}" for flag, value in pairs)


def _volume_tags(cluster: Cluster, name: str) -> tuple[str, str, str]:
    """What marks a volume as this etcd cluster's, as the control plane's, and as this cluster's."""
    if cluster.cloud == "gce":
        return (
            f"k8s-io-etcd-{name}",
            "k8s-io-role-master=master",
            f"k8s-io-cluster-name={cluster.name.replace('.', '-')}",
        )
    on_aws = cluster.cloud == "aws"
    owner = f"kubernetes.io/cluster/{cluster.name}=owned" if on_aws else f"KubernetesCluster={cluster.name}"
    return f"k8s.io/etcd/{name}", "k8s.io/role/control-plane=1", owner


def _environment(context: Context, manager: Json) -> list[Json]:
    days = manager.get("backupRetentionDays")
    settings = {
        "ETCD_MANAGER_DAILY_BACKUPS_RETENTION": days is not None and f"{days}d",
        "ETCD_LISTEN_METRICS_URLS": ",".join(manager.get("listenMetricsURLs", ())),
        "ETCD_LISTEN_CLIENT_HTTP_URLS": ",".join(manager.get("listenClientHTTPURLs", ())),
    }
    own = [without_empty(variable) for variable in manager.get("env", ())]
    return container_env(system_variables(context) | without_empty(settings)) + own
