"""Which add-ons a cluster gets. Those that not every cluster has are imported only when chosen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._model.context import Context
from .._spec.cluster import Cluster
from .addon import Addon, is_supplied
from .core.basics import kubelet_api_access, limit_range
from .core.dns_controller import dns_controller
from .core.kops_controller import kops_controller
from .optional import selection as optional

_GCE_CONTROLLER = "gcp-cloud-controller.addons.k8s.io"


def selected(context: Context, boot_scripts: Mapping[str, Any]) -> list[Addon]:
    cloud = {"aws": _aws, "gce": _gce, "openstack": _openstack}[context.cluster.cloud]
    return [
        kops_controller(context),
        *_cluster_dns(context.cluster),
        kubelet_api_access(),
        limit_range(),
        dns_controller(context),
        *_networking(context),
        *cloud(context),
        *optional.selected(context, boot_scripts),
        *_supplied(context.cluster),
    ]


def _cluster_dns(cluster: Cluster) -> Iterator[Addon]:
    provider = cluster.get("kubeDNS.provider") or "CoreDNS"
    if provider == "KubeDNS":
        from .core.kube_dns import kube_dns

        yield kube_dns(cluster)
    if provider == "CoreDNS":
        from .core.coredns import coredns

        yield coredns(cluster)
        if cluster.get("kubeDNS.nodeLocalDNS.enabled"):
            from .core.node_local_dns import node_local_dns

            yield node_local_dns(cluster)


def _networking(context: Context) -> Iterator[Addon]:
    cluster = context.cluster
    if cluster.has("networking.cilium") and not is_supplied(cluster, "networking.cilium.io"):
        from .networking.cilium.addon import cilium

        yield cilium(context)
    if cluster.has("networking.kuberouter"):
        from .networking.kube_router import kube_router

        yield kube_router(cluster)


def _aws(context: Context) -> Iterator[Addon]:
    from .aws import cloud_controller, ebs_csi, storage_classes, termination_handler

    cluster = context.cluster
    yield cloud_controller.cloud_controller(cluster)
    if cluster.get("nodeTerminationHandler.enabled"):
        yield termination_handler.termination_handler(context)
    if cluster.get("cloudConfig.manageStorageClasses"):
        yield storage_classes.storage_classes()
    if cluster.get("cloudConfig.awsEBSCSIDriver.managed", True):
        yield ebs_csi.ebs_csi(context)


def _gce(context: Context) -> Iterator[Addon]:
    from .gce import cloud_controller, disks

    cluster = context.cluster
    if not is_supplied(cluster, _GCE_CONTROLLER):
        yield cloud_controller.cloud_controller(cluster)
    if cluster.get("cloudConfig.manageStorageClasses"):
        yield disks.standard_class(cluster)
    if cluster.get("cloudConfig.gcpPDCSIDriver.enabled"):
        yield disks.disk_csi(context)


def _openstack(context: Context) -> Iterator[Addon]:
    from .openstack import cinder, cloud_controller

    yield cloud_controller.cloud_controller(context)
    yield cinder.cinder(context.cluster)


def _supplied(cluster: Cluster) -> Iterator[Addon]:
    """The manifest's own objects. The scheduler's configuration is a file on the nodes instead."""
    objects = [item for item in cluster.objects if item["kind"] != "KubeSchedulerConfiguration"]
    if cluster.cloud == "gce" and is_supplied(cluster, _GCE_CONTROLLER):
        from .gce.cloud_controller import with_our_arguments

        objects = [with_our_arguments(cluster, item) for item in objects]
    if objects:
        yield Addon("cluster-addons.kops.k8s.io", "", objects, file="default", verbatim=True)
