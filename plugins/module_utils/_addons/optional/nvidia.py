"""NVIDIA's device plugin, which offers GPUs to pods, and its exporter of GPU metrics."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.containers import capabilities, container, host_volume, http_probe, mount, port, selinux_options
from ..builders.objects import config_map, fields, labelled, service, service_port
from ..builders.rbac import namespace_access, rule, service_account
from ..builders.workloads import NODE_CRITICAL, daemon_set, pod, rolling_update, tolerate
from .extensions import runtime_class

_ON_GPU_NODES: Json = {
    "nodeSelector": {"kops.k8s.io/gpu": "1"},
    "tolerations": [tolerate("nvidia.com/gpu", "NoSchedule")],
}
_EXPORTER = "dcgm-exporter"
_PORT = 9400
# DCGM's fields with their Prometheus types and help texts, all of which end up in the exporter's configuration.
_METRICS = (
    ("DEV_SM_CLOCK", "gauge", "SM clock frequency (in MHz)."),
    ("DEV_MEM_CLOCK", "gauge", "Memory clock frequency (in MHz)."),
    ("DEV_MEMORY_TEMP", "gauge", "Memory temperature (in C)."),
    ("DEV_GPU_TEMP", "gauge", "GPU temperature (in C)."),
    ("DEV_POWER_USAGE", "gauge", "Power draw (in W)."),
    ("DEV_TOTAL_ENERGY_CONSUMPTION", "counter", "Total energy consumption since boot (in mJ)."),
    ("DEV_PCIE_REPLAY_COUNTER", "counter", "Total number of PCIe retries."),
    ("DEV_GPU_UTIL", "gauge", "GPU utilization (in %)."),
    ("DEV_MEM_COPY_UTIL", "gauge", "Memory utilization (in %)."),
    ("DEV_ENC_UTIL", "gauge", "Encoder utilization (in %)."),
    ("DEV_DEC_UTIL ", "gauge", "Decoder utilization (in %)."),
    ("DEV_XID_ERRORS", "gauge", "Value of the last XID error encountered."),
    ("DEV_FB_FREE", "gauge", "Framebuffer memory free (in MiB)."),
    ("DEV_FB_USED", "gauge", "Framebuffer memory used (in MiB)."),
    ("DEV_NVLINK_BANDWIDTH_TOTAL", "counter", "Total number of NVLink bandwidth counters for all lanes."),
    ("DEV_VGPU_LICENSE_STATUS", "gauge", "vGPU License status"),
    ("DEV_UNCORRECTABLE_REMAPPED_ROWS", "counter", "Number of remapped rows for uncorrectable errors"),
    ("DEV_CORRECTABLE_REMAPPED_ROWS", "counter", "Number of remapped rows for correctable errors"),
    ("DEV_ROW_REMAP_FAILURE", "gauge", "Whether remapping of rows has failed"),
    ("PROF_GR_ENGINE_ACTIVE", "gauge", "Ratio of time the graphics engine is active (in %)."),
    ("PROF_PIPE_TENSOR_ACTIVE", "gauge", "Ratio of cycles the tensor (HMMA) pipe is active (in %)."),
    (
        "PROF_DRAM_ACTIVE",
        "gauge",
        "Ratio of cycles the device memory interface is active sending or receiving data (in %).",
    ),
    ("PROF_PCIE_TX_BYTES", "counter", "The number of bytes of active pcie tx data including both header and payload."),
    ("PROF_PCIE_RX_BYTES", "counter", "The number of bytes of active pcie rx data including both header and payload."),
)


def addon(cluster: Cluster) -> Addon:
    return Addon("nvidia.addons.k8s.io", "k8s-1.16", _objects(cluster))


def _objects(cluster: Cluster) -> Iterator[Json]:
    yield runtime_class("nvidia", "nvidia", **_ON_GPU_NODES)
    yield _device_plugin(cluster)
    if cluster.get("containerd.nvidiaGPU.dcgmExporter.enabled"):
        yield from _exporter(cluster)


def _device_plugin(cluster: Cluster) -> Json:
    sockets = "/var/lib/kubelet/device-plugins"
    # The cluster names no image if only groups turn GPUs on.
    images = (owner.get("containerd.nvidiaGPU.image") for owner in (cluster, *cluster.groups))
    template = pod(
        container(
            "nvidia-device-plugin-ctr",
            next(filter(None, images), cluster.release.images["nvidia-device-plugin"]),
            args=["--fail-on-init-error=false"],
            securityContext=fields(
                allowPrivilegeEscalation=False,
                capabilities=capabilities(drop="ALL"),
                seLinuxOptions=selinux_options(cluster),
            ),
            volumeMounts=[mount("device-plugin", sockets)],
        ),
        priorityClassName=NODE_CRITICAL,
        runtimeClassName="nvidia",
        volumes=[host_volume("device-plugin", sockets)],
        **_ON_GPU_NODES,
    )
    app = {"name": "nvidia-device-plugin-ds"}
    return daemon_set("nvidia-device-plugin-daemonset", app, template, updateStrategy=rolling_update())


def _exporter(cluster: Cluster) -> Iterator[Json]:
    config, pod_resources = "exporter-metrics-config-map", "/var/lib/kubelet/pod-resources"
    named = {"app.kubernetes.io/name": _EXPORTER}
    app = {**named, "app.kubernetes.io/component": _EXPORTER}
    template = pod(
        container(
            "exporter",
            cluster.release.images["dcgm-exporter"],
            imagePullPolicy="IfNotPresent",
            args=["-f", "/etc/dcgm-exporter/dcp-metrics-included.csv"],
            env={"DCGM_EXPORTER_KUBERNETES": True, "DCGM_EXPORTER_LISTEN": f":{_PORT}"},
            ports=[port("metrics", _PORT, None)],
            securityContext=fields(
                capabilities=capabilities("SYS_ADMIN"),
                runAsNonRoot=False,
                runAsUser=0,
                seLinuxOptions=selinux_options(cluster),
            ),
            volumeMounts=[mount("pod-gpu-resources", pod_resources, True)],
            livenessProbe=http_probe("/health", _PORT, delay=45, period=5),
            readinessProbe=http_probe("/health", _PORT, delay=45),
        ),
        serviceAccountName=_EXPORTER,
        runtimeClassName="nvidia",
        volumes=[host_volume("pod-gpu-resources", pod_resources)],
        **_ON_GPU_NODES,
    )
    yield config_map(config, {"metrics": "".join(f"DCGM_FI_{', '.join(metric)}\n" for metric in _METRICS)})
    yield from labelled(
        {**app, "app.kubernetes.io/version": cluster.release.versions["dcgm-exporter-label"]},
        [
            service_account(_EXPORTER),
            *namespace_access(f"{_EXPORTER}-read-cm", _EXPORTER, [rule("configmaps", "get", names=config)], _EXPORTER),
            service(_EXPORTER, named, [service_port("metrics", _PORT, _PORT, "TCP")], {"type": "ClusterIP"}),
            daemon_set(_EXPORTER, app, template, updateStrategy=rolling_update()),
        ],
    )
