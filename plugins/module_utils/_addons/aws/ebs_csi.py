"""The EBS storage driver."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json, merged
from ..._model.context import Context
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders import csi
from ..builders.containers import (
    container,
    empty_volume,
    exec_probe,
    from_config_map,
    from_field,
    from_secret,
    host_volume,
    http_probe,
    mount,
    port,
    resources,
    scrape,
)
from ..builders.objects import csi_driver, disruption_budget, flags, labelled, service, service_port
from ..builders.rbac import READ, cluster_access, namespace_access, rule, service_account
from ..builders.spec import cloud_labels, karpenter_tolerations
from ..builders.workloads import (
    CLUSTER_CRITICAL,
    LINUX,
    NODE_CRITICAL,
    ZONE,
    controller_replicas,
    daemon_set,
    deployment,
    node_affinity,
    pod,
    rather_apart,
    requirement,
    rolling_update,
    spread_out,
    tolerate,
)

_DRIVER = "ebs.csi.aws.com"
_CONFIG = "cloudConfig.awsEBSCSIDriver"
_APP = {"app.kubernetes.io/name": "aws-ebs-csi-driver", "app.kubernetes.io/instance": "aws-ebs-csi-driver"}
_CONTROLLER = "ebs-csi-controller"
_NODE = "ebs-csi-node"
_METRICS_PORTS = {
    "": 3301,
    "provisioner": 3302,
    "attacher": 3303,
    "resizer": 3304,
    "liveness-probe": 3305,
    "snapshotter": 3306,
    "volumemodifier": 3307,
}
_LOGGING = ["--logging-format=text", "--v=5"]
_UNPRIVILEGED = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}
_CONFINED = {**_UNPRIVILEGED, "seccompProfile": {"type": "RuntimeDefault"}}
_PLAIN_EC2 = requirement("eks.amazonaws.com/compute-type", "NotIn", "fargate", "auto", "hybrid")


def ebs_csi(context: Context) -> Addon:
    cluster = context.cluster
    version = cluster.get(f"{_CONFIG}.version")
    release = {**_APP, "app.kubernetes.io/version": version, "app.kubernetes.io/component": "csi-driver"}
    pod_meta = {"labels": release, "annotations": cluster.get(f"{_CONFIG}.podAnnotations")}
    controllers = {"app": _CONTROLLER, **_APP}
    objects = [
        disruption_budget(_CONTROLLER, controllers),
        *(service_account(f"{name}-sa", automountServiceAccountToken=True) for name in (_CONTROLLER, _NODE)),
        *_access(),
        daemon_set(
            _NODE,
            {"app": _NODE, **_APP},
            _node_pod(context, pod_meta),
            revisionHistoryLimit=10,
            updateStrategy=rolling_update("10%"),
        ),
        deployment(
            _CONTROLLER,
            controllers,
            _controller_pod(context, {**pod_meta, "topologySpreadConstraints": spread_out(controllers)}),
            replicas=controller_replicas(cluster),
            revisionHistoryLimit=10,
            strategy=rolling_update(1),
        ),
        csi_driver(
            _DRIVER,
            attachRequired=True,
            podInfoOnMount=False,
            nodeAllocatableUpdatePeriodSeconds=10 if cluster.kubernetes_at_least("1.35") else None,
            seLinuxMount=context.flags.enabled("SELinuxMount") or None,
        ),
    ]
    return Addon("aws-ebs-csi-driver.addons.k8s.io", "k8s-1.17", [*labelled(release, objects), *_metrics_services()])


def _access() -> Iterator[Json]:
    account, verbs = f"{_CONTROLLER}-sa", f"{READ} update patch"
    jobs = {
        "attacher": csi.ATTACHING,
        "provisioner": [
            rule("persistentvolumes", f"{READ} create patch delete"),
            *csi.PROVISIONING,
            csi.EVENTS,
            rule("volumesnapshots", f"{READ} update", csi.SNAPSHOTS),
            rule("volumesnapshotcontents", "get list", csi.SNAPSHOTS),
            csi.READ_CSI_NODES,
            csi.READ_NODES,
            csi.READ_ATTACHMENTS,
            rule("volumeattributesclasses", "get", csi.STORAGE),
        ],
        "resizer": [*csi.RESIZING, rule("volumeattributesclasses", READ, csi.STORAGE)],
        "snapshotter": [
            csi.EVENTS,
            *csi.snapshotting(verbs),
            *csi.snapshotting(verbs, "volumegroupsnapshot", "groupsnapshot.storage.k8s.io"),
        ],
    }
    for job, rules in jobs.items():
        yield from cluster_access(f"ebs-external-{job}-role", account, rules, f"ebs-csi-{job}-binding")
    on_nodes = [
        csi.READ_ATTACHMENTS,
        rule("nodes", "get"),
        rule("nodes", "patch list watch"),
        rule("csinodes", "get", csi.STORAGE),
    ]
    yield from cluster_access(f"{_NODE}-role", f"{_NODE}-sa", on_nodes, f"{_NODE}-getter-binding")
    yield from namespace_access("ebs-csi-leases-role", account, [csi.LEASES], "ebs-csi-leases-rolebinding")


def _metrics_services() -> Iterator[Json]:
    for job, number in _METRICS_PORTS.items():
        name, ports = f"{_CONTROLLER}-{job}".rstrip("-"), [service_port("metrics", number, number)]
        yield service(
            name, {"app": _CONTROLLER}, ports, {"type": "ClusterIP"}, labels={"app": name}, annotations=scrape(number)
        )


def _container(name: str, image: str, security: Json, **rest: Any) -> Json:
    return container(
        name,
        image,
        imagePullPolicy="IfNotPresent",
        resources=resources("10m", "40Mi", memory_limit="256Mi"),
        securityContext=security,
        terminationMessagePolicy="FallbackToLogsOnError",
        **rest,
    )


def _plugin(context: Context, mode: str, options: Json, endpoint: str, env: Json, security: Json, **rest: Any) -> Json:
    return _container(
        "ebs-plugin",
        f"registry.k8s.io/provider-aws/aws-ebs-csi-driver:{context.cluster.get(f'{_CONFIG}.version')}",
        security,
        args=[mode, "--endpoint=$(CSI_ENDPOINT)", *flags(options), *_LOGGING],
        env={
            "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE": "IPv6" if context.cluster.is_ipv6_only else None,
            "AWS_REGION": context.region,
            "CSI_ENDPOINT": endpoint,
            "CSI_NODE_NAME": from_field("spec.nodeName"),
            **env,
        },
        **rest,
    )


def _liveness_probe(cluster: Cluster, volume: str, *args: str, **rest: Any) -> Json:
    return _container(
        "liveness-probe",
        cluster.release.images["ebs-liveness-probe"],
        _UNPRIVILEGED,
        args=["--csi-address=/csi/csi.sock", *args],
        volumeMounts=[mount(volume, "/csi")],
        **rest,
    )


def _node_pod(context: Context, meta: Json) -> Json:
    config = context.cluster.get(_CONFIG)
    selinux = context.flags.enabled("SELinuxMount")
    folder, socket = f"{csi.plugin_folder(_DRIVER)}/", mount("plugin-dir", "/csi")
    plugin = _plugin(
        context,
        "node",
        {
            "csi-mount-point-prefix": f"/var/lib/kubelet/plugins/kubernetes.io/csi/{_DRIVER}/",
            "volume-attach-limit": config.get("volumeAttachLimit"),
        },
        "unix:/csi/csi.sock",
        {},
        {"privileged": True, "readOnlyRootFilesystem": True},
        volumeMounts=[
            csi.KUBELET_MOUNT,
            socket,
            mount("device-dir", "/dev"),
            *([csi.SELINUX_MOUNT, mount("sys-fs", "/sys/fs")] if selinux else ()),
        ],
        ports=[port("healthz", 9808)],
        livenessProbe=http_probe("/healthz", "healthz", delay=10, timeout=3, period=10, failures=5),
        readinessProbe=http_probe("/healthz", "healthz", timeout=3, period=5, failures=3),
        lifecycle={"preStop": exec_probe("/bin/aws-ebs-csi-driver", "pre-stop-hook")},
    )
    registrar = _container(
        "node-driver-registrar",
        context.cluster.release.images["ebs-registrar"],
        _UNPRIVILEGED,
        args=[*csi.REGISTRAR_ARGS, "--http-endpoint=0.0.0.0:9809", "--v=5"],
        env=csi.registrar_variables(_DRIVER),
        ports=[port("healthz-ndr", 9809, None)],
        livenessProbe=http_probe("/healthz", "healthz-ndr", delay=30, period=90, timeout=15),
        volumeMounts=[socket, csi.REGISTRATION_MOUNT, mount("probe-dir", folder)],
    )
    host_network = config.get("hostNetwork", False)
    first_gravitons = (f"a1.{size}" for size in ("medium", "large", "xlarge", "2xlarge", "4xlarge"))
    supported = [_PLAIN_EC2, requirement("node.kubernetes.io/instance-type", "NotIn", *first_gravitons)]
    return pod(
        plugin,
        registrar,
        _liveness_probe(context.cluster, "plugin-dir"),
        affinity=node_affinity(supported if host_network else [requirement(ZONE), *supported]),
        nodeSelector=LINUX,
        serviceAccountName=f"{_NODE}-sa",
        terminationGracePeriodSeconds=30,
        priorityClassName=NODE_CRITICAL,
        tolerations=[tolerate()],
        hostNetwork=host_network,
        securityContext={"fsGroup": 0, "runAsGroup": 0, "runAsNonRoot": False, "runAsUser": 0},
        volumes=[
            csi.KUBELET_VOLUME,
            host_volume("plugin-dir", folder, "DirectoryOrCreate"),
            csi.REGISTRATION_VOLUME,
            host_volume("device-dir", "/dev", "Directory"),
            *([csi.SELINUX_VOLUME, host_volume("sys-fs", "/sys/fs", "Directory")] if selinux else ()),
            empty_volume("probe-dir"),
        ],
        **meta,
    )


def _sidecars(cluster: Cluster) -> Iterator[Json]:
    def sidecar(job: str, port_name: str, args: str, vac_fallback: bool | None = None) -> Json:
        return _container(
            f"csi-{job}",
            cluster.release.images[f"ebs-{job}"],
            _CONFINED,
            args=[f"--{arg}" for arg in [*args.split(), f"http-endpoint=0.0.0.0:{_METRICS_PORTS[job]}"]],
            env={"ADDRESS": f"{csi.SOCKETS}csi.sock", "ENABLE_VAC_FALLBACK": vac_fallback},
            volumeMounts=[mount("socket-dir", csi.SOCKETS)],
            ports=[port(f"metrics-{port_name}", _METRICS_PORTS[job])],
        )

    address, elect, rate = "csi-address=$(ADDRESS)", "leader-election=true", "kube-api-qps=20 kube-api-burst=100"
    no_classes = "retry-interval-max=30m feature-gates=VolumeAttributesClass=false"
    qps, burst = cluster.get(f"{_CONFIG}.kubeAPIQPS", 20), cluster.get(f"{_CONFIG}.kubeAPIBurst", 100)
    yield sidecar(
        "provisioner",
        "prov",
        f"timeout=60s {address} v=5 feature-gates=Topology=true extra-create-metadata {elect} default-fstype=ext4"
        f" kube-api-qps={qps} kube-api-burst={burst} worker-threads=100 {no_classes}",
        vac_fallback=True,
    )
    yield sidecar(
        "attacher",
        "attach",
        f"timeout=6m {address} v=5 {elect} {rate} worker-threads=100 retry-interval-max=5m"
        " feature-gates=MutableCSINodeAllocatableCount=true",
    )
    if cluster.get("snapshotController.enabled"):
        args = f"{address} {elect} v=5 extra-create-metadata {rate} worker-threads=100 retry-interval-max=30m"
        yield sidecar("snapshotter", "snap", args)
    yield sidecar(
        "resizer",
        "resizer",
        f"timeout=60s extra-modify-metadata {address} v=5 handle-volume-inuse-error=false {elect} {rate}"
        f" workers=100 {no_classes}",
        vac_fallback=True,
    )


def _controller_placement(cluster: Cluster) -> Json:
    """Without a role of its own, it borrows the control plane's."""
    if cluster.uses_service_account_roles:
        nodes = node_affinity([csi.IS_LINUX], [csi.IS_LINUX])
        brief_outages = tolerate(effect="NoExecute", tolerationSeconds=300)
        placement: Json = {
            "tolerations": [tolerate("CriticalAddonsOnly"), brief_outages, *karpenter_tolerations(cluster)]
        }
    else:
        nodes = csi.ON_CONTROL_PLANE
        placement = {"tolerations": [tolerate()], "hostNetwork": True}
    preference = {"preference": {"matchExpressions": [_PLAIN_EC2]}, "weight": 1}
    nodes = merged(nodes, {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}})
    return {**placement, "nodeSelector": LINUX, "affinity": {**nodes, **rather_apart("app", _CONTROLLER, 100)}}


def _controller_pod(context: Context, meta: Json) -> Json:
    cluster = context.cluster
    plugin = _plugin(
        context,
        "controller",
        {
            "k8s-tag-cluster-id": cluster.name,
            "extra-tags": cloud_labels(cluster),
            "http-endpoint": f"0.0.0.0:{_METRICS_PORTS['']}",
            "batching": True,
        },
        f"unix://{csi.SOCKETS}csi.sock",
        {
            "AWS_ACCESS_KEY_ID": from_secret("aws-secret", "key_id", True),
            "AWS_SECRET_ACCESS_KEY": from_secret("aws-secret", "access_key", True),
            "AWS_EC2_ENDPOINT": from_config_map("aws-meta", "endpoint", True),
            "AWS_SAGEMAKER_ENDPOINT": from_config_map("aws-meta", "sagemaker_endpoint", True),
        },
        _CONFINED,
        volumeMounts=[mount("socket-dir", csi.SOCKETS)],
        ports=[port("healthz", 9808), port("metrics", _METRICS_PORTS[""])],
        livenessProbe=http_probe("/healthz", "healthz", delay=10, timeout=60, period=10, failures=10),
        readinessProbe=http_probe("/healthz", "healthz", delay=10, timeout=60, period=10, failures=5),
    )
    metrics = _METRICS_PORTS["liveness-probe"]
    probe_args = ["--probe-timeout=60s", f"--metrics-address=0.0.0.0:{metrics}"]
    return pod(
        plugin,
        *_sidecars(cluster),
        _liveness_probe(context.cluster, "socket-dir", *probe_args, ports=[port("metrics-lp", metrics)]),
        serviceAccountName=f"{_CONTROLLER}-sa",
        priorityClassName=CLUSTER_CRITICAL,
        securityContext={"fsGroup": 1000, "runAsGroup": 1000, "runAsNonRoot": True, "runAsUser": 1000},
        volumes=[empty_volume("socket-dir")],
        **_controller_placement(cluster),
        **meta,
    )
