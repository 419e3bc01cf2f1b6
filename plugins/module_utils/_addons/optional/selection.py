"""Which of the optional add-ons a cluster asks for. Each is imported only then."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._model.context import Context
from ..addon import Addon, is_supplied
from ..service_accounts import dns_provider


def selected(context: Context, boot_scripts: Mapping[str, Any]) -> Iterator[Addon]:
    """`boot_scripts` maps the name of each Karpenter group to its boot script."""
    yield from _networking(context)
    yield from _controllers(context, boot_scripts)
    yield from _node_services(context)
    yield from _identity(context)


def _networking(context: Context) -> Iterator[Addon]:
    cluster = context.cluster
    if cluster.has("networking.calico"):
        from ..networking import calico

        yield calico.addon(context)
    if cluster.has("networking.amazonvpc"):
        from ..networking import amazon_vpc

        yield amazon_vpc.addon(context)
    if cluster.has("networking.kindnet"):
        from ..networking import kindnet

        yield kindnet.addon(context)
    if cluster.has("networking.flannel"):
        from ..networking import flannel

        yield flannel.addon(cluster)
    if cluster.has("networking.kopeio") and not is_supplied(cluster, "networking.kope.io"):
        from . import kopeio

        yield kopeio.networking(cluster)


def _controllers(context: Context, boot_scripts: Mapping[str, Any]) -> Iterator[Addon]:
    cluster = context.cluster
    if cluster.get("certManager.enabled") and cluster.get("certManager.managed", True):
        from . import cert_manager

        yield cert_manager.addon(context)
    if dns_provider(cluster) == "external-dns":
        from . import external_dns

        yield external_dns.addon(context)
    if cluster.get("clusterAutoscaler.enabled"):
        from . import cluster_autoscaler

        yield cluster_autoscaler.addon(context)
    if cluster.get("metricsServer.enabled"):
        from . import metrics_server

        yield metrics_server.addon(cluster)
    if cluster.cloud == "aws" and cluster.get("awsLoadBalancerController.enabled"):
        from . import load_balancer_controller

        yield load_balancer_controller.addon(context)
    if cluster.get("snapshotController.enabled"):
        from . import snapshot_controller

        yield snapshot_controller.addon(context)
    if cluster.get("karpenter.enabled"):
        from . import karpenter

        yield karpenter.addon(context, boot_scripts)


def _node_services(context: Context) -> Iterator[Addon]:
    cluster = context.cluster
    if cluster.get("nodeProblemDetector.enabled"):
        from . import node_problem_detector

        yield node_problem_detector.addon(cluster)
    if any(owner.get("containerd.nvidiaGPU.enabled") for owner in (cluster, *cluster.groups)):
        from . import nvidia

        yield nvidia.addon(cluster)
    if any(group.get("containerd.gvisor.enabled") for group in cluster.groups_in_role("Node")):
        from . import gvisor

        yield gvisor.addon()


def _identity(context: Context) -> Iterator[Addon]:
    cluster = context.cluster
    if cluster.cloud == "aws" and cluster.get("podIdentityWebhook.enabled"):
        from . import pod_identity_webhook

        yield pod_identity_webhook.addon(context)
    if cluster.has("authentication.aws"):
        from . import iam_authenticator

        yield iam_authenticator.addon(context)
    if cluster.has("authentication.kopeio"):
        from . import kopeio

        yield kopeio.authentication(cluster)
