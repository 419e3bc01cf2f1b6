"""kops-controller, which admits nodes and labels them."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._common.data import Json, without_empty
from ..._model.aws_names import instance_profile_name
from ..._model.context import Context
from ..._node.environment import system_variables
from ..addon import Addon
from ..builders.containers import config_volume, host_volume, mount, selinux_options
from ..builders.objects import config_map, fields, service, service_port
from ..builders.rbac import READ, cluster_access, namespace_access, rule, service_account
from ..builders.spec import host_certificates
from ..builders.workloads import CLUSTER_CRITICAL, CONTROL_PLANE, MASTER, daemon_set, node_affinity, requirement
from .kops_programs import program_container, program_labels, program_pod, program_user

_NAME = "kops-controller"
_HOME = "/etc/kubernetes/kops-controller"
_PORT = 3988
_ETCD_PORTS = {"main": 4001, "events": 4002, "cilium": 4003, "leases": 4004}


def kops_controller(context: Context) -> Addon:
    gossip = context.cluster.dns == "Gossip"
    locks, lock_groups = "configmaps leases", "core coordination.k8s.io"
    everywhere = [rule("nodes", f"{READ} patch"), rule("endpoints", READ) if gossip else None]
    at_home = [
        rule("events", f"{READ} create"),
        rule(locks, f"{READ} patch update delete", lock_groups, "kops-controller-leader"),
        rule(locks, "create", lock_groups),
        rule("configmaps", "get watch patch", names="coredns") if gossip else None,
    ]
    objects = [
        config_map(_NAME, {"config.yaml": json.dumps(_config(context), separators=(",", ":")) + "\n"}),
        _daemon_set(context),
        service_account(_NAME),
        *cluster_access(_NAME, program_user(_NAME), everywhere),
        *namespace_access(_NAME, program_user(_NAME), at_home),
        *(_discovery_services(context) if gossip else ()),
    ]
    return Addon("kops-controller.addons.k8s.io", "k8s-1.16", objects, needs_rolling_update="control-plane")


def _config(context: Context) -> Json:
    cluster = context.cluster
    certificates = {
        "kubelet": True,
        "kubelet-server": True,
        "etcd-client-cilium": cluster.uses_cilium_etcd,
        "kube-proxy": cluster.get("kubeProxy.enabled", True),
        "kube-router": cluster.has("networking.kuberouter"),
    }
    server = fields(
        Listen=f":{_PORT}",
        provider={cluster.cloud: _verifier(context)},
        pki={} if context.flags.enabled("Metal") else None,
        serverKeyPath=f"{_HOME}/pki/{_NAME}.key",
        serverCertificatePath=f"{_HOME}/pki/{_NAME}.crt",
        caBasePath=f"{_HOME}/pki",
        signingCAs=["kubernetes-ca", "etcd-clients-ca-cilium" if cluster.uses_cilium_etcd else None],
        certNames=list(without_empty(certificates)),
    )
    return without_empty(
        {
            "clusterName": cluster.name,
            "cloud": cluster.cloud,
            "configBase": cluster.get("configBase"),
            "secretStore": cluster.get("secretStore"),
            "server": server,
            "cacheNodeidentityInfo": context.flags.enabled("CacheNodeidentityInfo"),
            "enableCloudIPAM": cluster.is_ipv6_only,
            "discovery": cluster.dns == "Gossip" and {"enabled": True},
            "capi": context.flags.enabled("ClusterAPI") and {"enabled": True},
        }
    )


def _verifier(context: Context) -> Json:
    """How it tells that a machine is one of the cluster's."""
    cluster = context.cluster
    if cluster.cloud == "gce":
        return {"projectID": context.account, "region": context.region, "clusterName": cluster.name, "MaxTimeSkew": 300}
    if cluster.cloud != "aws":
        return {}
    roles: set[str] = set()
    for group in cluster.groups:
        if group.role in ("Node", "APIServer"):
            profile = instance_profile_name(cluster, group)
            roles.update(context.facts.profile_roles[profile] if group.has("iam.profile") else [profile])
    return {"nodesRoles": sorted(roles), "Region": context.region}


def _daemon_set(context: Context) -> Json:
    cluster = context.cluster
    certificates_mount, certificates_volume = host_certificates(cluster)
    passed_on = {name: context.environ.get(name) for name in ("KOPS_RUN_TOO_NEW_VERSION", "KOPS_BASE_URL")}
    program = program_container(
        cluster,
        _NAME,
        ["--v=2", f"--conf={_HOME}/config/config.yaml"],
        dict(sorted({**system_variables(context), **without_empty(passed_on)}.items())),
        securityContext=fields(runAsNonRoot=True, runAsUser=10011, seLinuxOptions=selinux_options(cluster)),
        volumeMounts=[
            certificates_mount,
            *(mount(f"{_NAME}-{part}", f"{_HOME}/{part}/") for part in ("config", "pki")),
        ],
    )
    template = program_pod(
        cluster,
        program,
        [MASTER, CONTROL_PLANE],
        annotations={"dns.alpha.kubernetes.io/internal": f"{_NAME}.internal.{cluster.name}"},
        affinity=node_affinity([requirement(CONTROL_PLANE), requirement("kops.k8s.io/kops-controller-pki")]),
        priorityClassName=CLUSTER_CRITICAL,
        volumes=[
            certificates_volume,
            config_volume(f"{_NAME}-config", _NAME),
            host_volume(f"{_NAME}-pki", f"{_HOME}/", "Directory"),
        ],
    )
    return daemon_set(
        _NAME, {"k8s-app": _NAME}, template, labels=program_labels(cluster, _NAME), updateStrategy={"type": "OnDelete"}
    )


def _discovery_services(context: Context) -> Iterator[Json]:
    """Without DNS, the controller publishes the control plane's names from these services' endpoints."""

    def headless(name: str, host: str, app: str, number: int) -> Json:
        return service(
            f"{name}-internal",
            {"k8s-app": app},
            [service_port("https", number, number, "TCP")],
            {"clusterIP": "None", "type": "ClusterIP"},
            labels={"discovery.kops.k8s.io/internal-name": host},
        )

    yield headless("api", "api", _NAME, 443)
    yield headless(_NAME, _NAME, _NAME, _PORT)
    if context.flags.enabled("APIServerNodes"):
        for name in (etcd["name"] for etcd in context.cluster.etcd_clusters):
            yield headless(f"etcd-{name}", f"{name}.etcd", f"etcd-manager-{name}", _ETCD_PORTS[name])
