"""Rules for Kubernetes's own programs, etcd and the add-ons."""

from __future__ import annotations

import posixpath

from ..cluster import Cluster
from ..flags import FeatureFlags
from ..normalise import uses_oidc
from ..schema.units import seconds
from .formats import address, network, one_of
from .section import Section, rule

KUBELETS = ("kubelet", "masterKubelet")

_KUBELET_CHOICES = {
    "logFormat": one_of("text json"),
    "memorySwapBehavior": one_of("LimitedSwap UnlimitedSwap"),
    "topologyManagerPolicy": one_of("none best-effort restricted single-numa-node"),
}
_AUTHORIZER = one_of("Node RBAC ABAC Webhook AlwaysAllow AlwaysDeny")
_NEED_CERT_MANAGER = (
    "awsLoadBalancerController.enabled",
    "networking.cilium.hubble.enabled",
    "podIdentityWebhook.enabled",
    "snapshotController.enabled",
)


@rule
def check_components(spec: Section, cluster: Cluster, flags: FeatureFlags) -> None:
    _etcd(spec)
    _api_server(spec.at("kubeAPIServer"), cluster)
    for name in KUBELETS:
        _kubelet(spec.at(name))
    _cloud_providers(spec, cluster)
    _cluster_dns(spec, flags)
    _addons(spec, cluster)


@rule
def _cloud_providers(spec: Section, cluster: Cluster) -> None:
    if cluster.cloud in ("aws", "gce", "openstack"):
        for name in (*KUBELETS, "kubeAPIServer", "kubeControllerManager"):
            path = f"{name}.cloudProvider"
            spec.needs(path, spec.get(path) in ("external", cluster.cloud), f"to be external or {cluster.cloud}")


@rule
def _etcd(spec: Section) -> None:
    spec.unique("etcdClusters", "name")
    clusters = list(spec.each("etcdClusters"))
    if clusters and not any(etcd.get("name") == "main" for etcd in clusters):
        spec.report("etcdClusters", "has no cluster named main, where Kubernetes keeps its data; add it")
    for etcd in clusters:
        count = len(etcd.get("etcdMembers", ()))
        etcd.needs("etcdMembers", count % 2, f"an odd number of members for a quorum, such as 1 or 3, not {count}")
        etcd.unique("etcdMembers", "name")
        etcd.needs("version", etcd.get("version") == clusters[0].get("version"), "to match the first etcd cluster's")


@rule
def _api_server(server: Section, cluster: Cluster) -> None:
    server.needs("authenticationConfigFile", not uses_oidc(server.data), "the oidc options to be moved into that file")
    if "PodSecurityPolicy" in server.get("enableAdmissionPlugins", ()):
        server.report("enableAdmissionPlugins", "Kubernetes no longer has PodSecurityPolicy; remove it")
    server.needs("proxyClientCertFile", server.has("proxyClientKeyFile"), "proxyClientKeyFile beside it")
    server.needs("proxyClientKeyFile", server.has("proxyClientCertFile"), "proxyClientCertFile beside it")
    policy, webhook = server.get("auditPolicyFile", ""), server.get("auditWebhookConfigFile", "")
    together = policy and posixpath.dirname(policy) == posixpath.dirname(webhook)
    server.needs("auditWebhookConfigFile", together, "an auditPolicyFile in the same folder")
    same_range = server.get("serviceClusterIPRange") == cluster.get("serviceClusterIPRange")
    server.needs("serviceClusterIPRange", same_range, "to equal spec.serviceClusterIPRange")
    if not server.has("authorizationMode"):
        return
    modes = server.get("authorizationMode").split(",")
    if "Webhook" in modes:
        server.require("authorizationWebhookConfigFile")
    if cluster.has("authorization.rbac"):
        for fault in filter(None, map(_AUTHORIZER, modes)):
            server.report("authorizationMode", fault)
        server.needs("authorizationMode", cluster.cloud != "aws" or {"Node", "RBAC"} <= set(modes), "Node and RBAC")


@rule
def _kubelet(kubelet: Section) -> None:
    """kOps checks these for the cluster only, and groups make use of that."""
    for name, check in _KUBELET_CHOICES.items():
        if kubelet.has(name) and (fault := check(kubelet.get(name))):
            kubelet.report(name, fault)
    critical = seconds(kubelet.get("shutdownGracePeriodCriticalPods", "0"))
    fits = critical <= seconds(kubelet.get("shutdownGracePeriod", "0"))
    kubelet.needs("shutdownGracePeriodCriticalPods", fits, "a shutdownGracePeriod that is at least as long")
    back_off = "crashLoopBackOffMaxContainerRestartPeriod"
    kubelet.needs(back_off, 1 <= seconds(kubelet.get(back_off, "1s")) <= 300, "to be from 1s to 5m")


@rule
def _cluster_dns(spec: Section, flags: FeatureFlags) -> None:
    dns = spec.at("kubeDNS")
    server, services = address(dns.get("serverIP")), network(spec.get("serviceClusterIPRange"))
    if server and services:
        dns.needs("serverIP", server in services, f"to lie within serviceClusterIPRange {services}")
    for domain, servers in dns.get("stubDomains", {}).items():
        dns.fault(not servers, f"stubDomains[{domain}]", "is empty; list the domain's name servers")
    dns.needs("nodeLocalDNS.enabled", dns.get("provider", "CoreDNS") == "CoreDNS", "provider: CoreDNS")
    local = dns.get("nodeLocalDNS.localIP")
    bypasses_iptables = spec.get("kubeProxy.proxyMode") == "ipvs" or spec.has("networking.cilium")
    for path in (f"{name}.clusterDNS" for name in KUBELETS):
        if server and dns.has("nodeLocalDNS") and not flags.enabled("ExperimentalClusterDNS"):
            known = spec.get(path) in (dns.get("serverIP"), local)
            spec.needs(path, known, "to be kubeDNS's serverIP or localIP, or the feature flag ExperimentalClusterDNS")
        if local and dns.get("nodeLocalDNS.enabled") and bypasses_iptables:
            spec.needs(path, spec.get(path) == local, f"to be the node-local address {local} with IPVS or Cilium")


@rule
def _addons(spec: Section, cluster: Cluster) -> None:
    certificates = spec.get("certManager.enabled")
    for path in _NEED_CERT_MANAGER:
        spec.needs(path, certificates, "spec.certManager.enabled: true")
    secured = certificates or spec.get("metricsServer.insecure")
    spec.needs("metricsServer.enabled", secured, "spec.certManager.enabled: true, or insecure: true")
    for path in ("karpenter.enabled", *(["certManager.hostedZoneIDs"] if certificates else [])):
        roles = "iam.useServiceAccountExternalPermissions"
        spec.needs(path, spec.get(roles), f"spec.{roles}: true")
    spec.needs("clusterAutoscaler", cluster.cloud != "openstack", "scaling groups, which OpenStack lacks; remove it")
    if spec.get("clusterAutoscaler.expander") == "price":
        spec.needs("clusterAutoscaler.expander", cluster.cloud == "gce", "GCE for price")
    if spec.get("externalDns.provider") == "external-dns":
        spec.needs("externalDns.provider", cluster.publishes_dns_records, "public or private DNS for external-dns")
    if spec.get("authentication.aws.identityMappings"):
        crd = "CRD" in spec.get("authentication.aws.backendMode", "")
        spec.needs("authentication.aws.identityMappings", crd, "a backendMode that includes CRD")
    if spec.has("nodeTerminationHandler"):
        _termination_handler(spec.at("nodeTerminationHandler"), cluster)


@rule
def _termination_handler(handler: Section, cluster: Cluster) -> None:
    if handler.get("enabled", True) and cluster.get("karpenter.enabled"):
        handler.report("", "cannot run beside Karpenter; set enabled: false")
    if handler.get("enabled") and handler.get("enableSQSTerminationDraining", True):
        drains = "enableSpotInterruptionDraining"
        handler.fault(handler.get(drains) is False, drains, "cannot be off while the handler reads a queue; remove it")
        rebalances = handler.get("enableRebalanceDraining")
        handler.needs(
            "enableRebalanceMonitoring", rebalances, "enableRebalanceDraining while the handler reads a queue"
        )
