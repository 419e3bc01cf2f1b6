"""The add-ons' service accounts that get an IAM role of their own."""

from __future__ import annotations

from .._model.context import Context
from .._spec.cluster import Cluster


def dns_provider(cluster: Cluster) -> str:
    """dns-controller, external-dns or none."""
    if cluster.dns == "None" or cluster.get("externalDns.disable"):
        return "none"
    return str(cluster.get("externalDns.provider", "")) if cluster.has("externalDns") else "dns-controller"


def service_accounts_with_roles(context: Context) -> list[tuple[str, str]]:
    """As (namespace, name)."""
    cluster = context.cluster
    if cluster.cloud != "aws" or not cluster.has("kubeAPIServer.serviceAccountIssuer"):
        return []
    in_use = {
        "dns-controller": dns_provider(cluster) == "dns-controller" and cluster.publishes_dns_records,
        "external-dns": dns_provider(cluster) == "external-dns",
        "cluster-autoscaler": cluster.get("clusterAutoscaler.enabled"),
        "aws-node-termination-handler": cluster.get("nodeTerminationHandler.enabled"),
        "aws-load-balancer-controller": cluster.get("awsLoadBalancerController.enabled"),
        "kube-router": cluster.has("networking.kuberouter"),
        "aws-cloud-controller-manager": True,
        "ebs-csi-controller-sa": cluster.get("cloudConfig.awsEBSCSIDriver.managed", True),
        "karpenter": cluster.get("karpenter.enabled"),
    }
    names = [name for name, used in in_use.items() if used and cluster.uses_service_account_roles]
    # The only one that does not wait for useServiceAccountExternalPermissions.
    if all(cluster.get(f"certManager.{key}", key == "managed") for key in ("enabled", "managed", "hostedZoneIDs")):
        names.append("cert-manager")
    return [("kube-system", name) for name in names]
