"""Cilium's agent, which runs on every node."""

from __future__ import annotations

from collections.abc import Iterator

from ...._common.data import Json
from ...._spec.cluster import Cluster
from ...builders.containers import (
    capabilities,
    empty_volume,
    exec_probe,
    from_config_map,
    from_resource,
    host_volume,
    mount,
    port,
    resources,
    scrape,
    secret_volume,
)
from ...builders.objects import NULL, fields
from ...builders.workloads import NODE_CRITICAL, daemon_set, tolerate
from .common import (
    AGENTS,
    CONFIG_FOLDER,
    CONFIG_MAP,
    NODE_VARIABLES,
    api_variables,
    cilium_container,
    cilium_pod,
    etcd_mounts,
    etcd_volumes,
    health_probe,
    option,
    part,
    projected_secrets,
    requests,
    same_node_as,
    tls_files,
)

IPSEC_SECRET = "cilium-ipsec-keys"

_BPF = "/sys/fs/bpf"
_CGROUPS = "/run/cilium/cgroupv2"
_RUN = "/var/run/cilium"
_CNI_BIN = "/opt/cni/bin"
_RUN_MOUNT = mount("cilium-run", _RUN)
_TMP_MOUNT = mount("tmp", "/tmp")
_FROM_HOST: Json = {"mountPropagation": "HostToContainer"}
_BASH = ["/bin/bash", "-c", "--"]
_UNCONFINED = ("cilium-agent", "clean-cilium-state", "mount-cgroup", "apply-sysctl-overwrites")
# Rules left by Amazon's VPC plugin would rewrite the addresses of Cilium's pods.
_DROP_AMAZON_RULES = """set -euo pipefail
chains='AWS-(SNAT|CONNMARK)-CHAIN'
rules=$(iptables-save) || exit 0
if [[ $rules =~ $chains ]]; then
  grep -Ev "$chains" <<<"$rules" | iptables-restore
fi
"""


def agent(cluster: Cluster, has_ipsec_keys: bool) -> Json:
    annotations = {
        **(scrape(option(cluster, "agentPrometheusPort")) if option(cluster, "enablePrometheusMetrics") else {}),
        **{f"container.apparmor.security.beta.kubernetes.io/{name}": "unconfined" for name in _UNCONFINED},
        "kubectl.kubernetes.io/default-container": "cilium-agent",
        **option(cluster, "agentPodAnnotations", {}),
    }
    template = cilium_pod(
        "cilium",
        _agent_container(cluster, has_ipsec_keys),
        _monitor(cluster) if option(cluster, "debug") else None,
        initContainers=list(_preparations(cluster)),
        labels=part("cilium-agent"),
        annotations=annotations,
        securityContext={"seccompProfile": {"type": "Unconfined"}},
        priorityClassName=NODE_CRITICAL,
        terminationGracePeriodSeconds=1,
        hostNetwork=True,
        affinity={"podAntiAffinity": same_node_as(AGENTS)},
        tolerations=[tolerate()],
        volumes=_volumes(cluster, has_ipsec_keys),
    )
    selector = {**AGENTS, "kubernetes.io/cluster-service": "true"}
    labels = {**selector, **part("cilium-agent")}
    return daemon_set("cilium", selector, template, labels=labels, updateStrategy={"type": "OnDelete"})


def _may_only(granted: str) -> Json:
    return {"seLinuxOptions": {"level": "s0", "type": "spc_t"}, "capabilities": capabilities(granted, "ALL")}


def _agent_container(cluster: Cluster, has_ipsec_keys: bool) -> Json:
    def probe(*switches: str, **times: int) -> Json:
        headers = [{"name": name, "value": "true"} for name in ("brief", *switches)]
        return health_probe(cluster, 9879, headers=headers, successes=1, **times)

    hubble = option(cluster, "hubble.enabled")
    ports = [
        hubble and port("peer-service", 4244, hostPort=4244),
        hubble and option(cluster, "hubble.metrics") and port("hubble-metrics", 9965, hostPort=9965),
        option(cluster, "enablePrometheusMetrics") and port("prometheus", option(cluster, "agentPrometheusPort")),
    ]
    return cilium_container(
        cluster,
        "cilium-agent",
        command=["cilium-agent"],
        args=[f"--config-dir={CONFIG_FOLDER}"],
        startupProbe=probe(delay=5, period=2, failures=300),
        livenessProbe=probe("require-k8s-connectivity", period=30, timeout=5, failures=10),
        readinessProbe=probe(period=30, timeout=5, failures=3),
        resources=requests(cluster),
        env={
            **NODE_VARIABLES,
            "CILIUM_CLUSTERMESH_CONFIG": "/var/lib/cilium/clustermesh/",
            "GOMEMLIMIT": from_resource("limits.memory", divisor="1"),
            "KUBE_CLIENT_BACKOFF_BASE": 1,
            "KUBE_CLIENT_BACKOFF_DURATION": 120,
            **api_variables(cluster),
        },
        lifecycle=fields(
            postStart=exec_probe("bash", "-c", _DROP_AMAZON_RULES) if option(cluster, "ipam") == "eni" else None,
            preStop=exec_probe("/cni-uninstall.sh"),
        ),
        ports=list(filter(None, ports)) or NULL,
        securityContext=_may_only(
            "CHOWN KILL NET_ADMIN NET_RAW IPC_LOCK SYS_MODULE SYS_ADMIN SYS_RESOURCE DAC_OVERRIDE FOWNER SETGID SETUID"
        ),
        volumeMounts=[
            *(mount(f"host-proc-sys-{area}", f"/host/proc/sys/{area}") for area in ("net", "kernel")),
            mount("bpf-maps", _BPF, **_FROM_HOST),
            mount("cilium-cgroup", _CGROUPS),
            _RUN_MOUNT,
            mount("cilium-netns", f"{_RUN}/netns", **_FROM_HOST),
            mount("etc-cni-netd", "/host/etc/cni/net.d"),
            *etcd_mounts(cluster),
            mount("clustermesh-secrets", "/var/lib/cilium/clustermesh", True),
            mount("lib-modules", "/lib/modules", True),
            mount("xtables-lock", "/run/xtables.lock"),
            mount("cilium-ipsec-secrets", "/etc/ipsec") if has_ipsec_keys else None,
            mount("hubble-tls", "/var/lib/cilium/tls/hubble", True) if hubble else None,
            _TMP_MOUNT,
        ],
    )


def _monitor(cluster: Cluster) -> Json:
    wait = f"for i in {{1..5}}; do \\\n[ -S {_RUN}/monitor1_2.sock ] && break || sleep 10;\\\ndone; \\\n"
    script = f"{wait}cilium-dbg monitor"
    return cilium_container(cluster, "cilium-monitor", command=_BASH, args=[script], volumeMounts=[_RUN_MOUNT])


def _run_on_host(cluster: Cluster, name: str, tool: str, namespaces: str, arguments: Json) -> Json:
    """The host lacks the tool, so it is lent for one run. `arguments` reach it as variables."""
    words = "".join(f' "${variable}"' for variable in arguments)
    script = f"""trap 'rm -f /hostbin/{tool}' EXIT
cp /usr/bin/{tool} /hostbin/
nsenter {namespaces} "$BIN_PATH/{tool}"{words}
"""
    return cilium_container(
        cluster,
        name,
        command=["sh", "-ec", script],
        env={**arguments, "BIN_PATH": _CNI_BIN},
        volumeMounts=[mount("hostproc", "/hostproc"), mount("cni-path", "/hostbin")],
        securityContext=_may_only("SYS_ADMIN SYS_CHROOT SYS_PTRACE"),
    )


def _preparations(cluster: Cluster) -> Iterator[Json]:
    env = {**NODE_VARIABLES, **api_variables(cluster)}
    yield cilium_container(
        cluster, "config", command=["cilium-dbg", "build-config"], env=env, volumeMounts=[_TMP_MOUNT]
    )
    mounts, cgroups = "--mount=/hostproc/1/ns/mnt", "--cgroup=/hostproc/1/ns/cgroup"
    yield _run_on_host(cluster, "mount-cgroup", "cilium-mount", f"{cgroups} {mounts}", {"CGROUP_ROOT": _CGROUPS})
    yield _run_on_host(cluster, "apply-sysctl-overwrites", "cilium-sysctlfix", mounts, {})
    yield cilium_container(
        cluster,
        "mount-bpf-fs",
        command=_BASH,
        args=[f'mount | grep "{_BPF} type bpf" || mount -t bpf bpf {_BPF}'],
        securityContext={"privileged": True},
        volumeMounts=[mount("bpf-maps", _BPF, mountPropagation="Bidirectional")],
    )
    keys = {
        "CILIUM_ALL_STATE": "clean-cilium-state",
        "CILIUM_BPF_STATE": "clean-cilium-bpf-state",
        "WRITE_CNI_CONF_WHEN_READY": "write-cni-conf-when-ready",
    }
    yield cilium_container(
        cluster,
        "clean-cilium-state",
        command=["/init-container.sh"],
        env={**{name: from_config_map(CONFIG_MAP, key, True) for name, key in keys.items()}, **api_variables(cluster)},
        securityContext=_may_only("NET_ADMIN SYS_MODULE SYS_ADMIN SYS_RESOURCE"),
        volumeMounts=[mount("bpf-maps", _BPF), mount("cilium-cgroup", _CGROUPS, **_FROM_HOST), _RUN_MOUNT],
    )
    yield cilium_container(
        cluster,
        "install-cni-binaries",
        command=["/install-plugin.sh"],
        resources=resources("100m", "10Mi"),
        securityContext=_may_only(""),
        volumeMounts=[mount("cni-path", f"/host{_CNI_BIN}")],
    )


def _volumes(cluster: Cluster, has_ipsec_keys: bool) -> list[Json | None]:
    def folder(name: str, path: str) -> Json:
        return host_volume(name, path, "DirectoryOrCreate")

    def mesh_client(side: str, prefix: str) -> Json:
        stem = f"{prefix}-etcd-client"
        paths = {"tls.key": f"{stem}.key", "tls.crt": f"{stem}.crt", "ca.crt": f"{stem}-ca.crt"}
        return tls_files(f"clustermesh-apiserver-{side}-cert", paths)

    mesh = [
        {"name": "cilium-clustermesh", "optional": True},
        mesh_client("remote", "common"),
        mesh_client("local", "local"),
    ]
    hubble = tls_files(
        "hubble-server-certs", {"tls.crt": "server.crt", "tls.key": "server.key", "ca.crt": "client-ca.crt"}
    )
    return [
        empty_volume("tmp"),
        folder("cilium-run", _RUN),
        folder("cilium-netns", "/var/run/netns"),
        folder("bpf-maps", _BPF),
        host_volume("hostproc", "/proc", "Directory"),
        folder("cilium-cgroup", _CGROUPS),
        folder("cni-path", _CNI_BIN),
        folder("etc-cni-netd", "/etc/cni/net.d"),
        host_volume("lib-modules", "/lib/modules"),
        host_volume("xtables-lock", "/run/xtables.lock", "FileOrCreate"),
        *etcd_volumes(cluster),
        projected_secrets("clustermesh-secrets", *mesh),
        secret_volume("cilium-ipsec-secrets", IPSEC_SECRET) if has_ipsec_keys else None,
        *(host_volume(f"host-proc-sys-{area}", f"/proc/sys/{area}", "Directory") for area in ("net", "kernel")),
        projected_secrets("hubble-tls", hubble) if option(cluster, "hubble.enabled") else None,
    ]
