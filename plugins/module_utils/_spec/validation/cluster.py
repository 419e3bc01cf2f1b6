"""Rules for a cluster's name, its cloud, access to it and its permissions."""

from __future__ import annotations

from ..cluster import Cluster
from .formats import address, network
from .section import Section, rule
from .shared import check_warm_pool

_ONLY_ON = {
    "aws": "awsLoadBalancerController nodeTerminationHandler podIdentityWebhook warmPool cloudConfig.awsEBSCSIDriver "
    "cloudConfig.disableSecurityGroupIngress cloudConfig.elbSecurityGroup cloudConfig.nlbSecurityGroupMode "
    "cloudConfig.nodeIPFamilies cloudConfig.spotinstOrientation cloudConfig.spotinstProduct api.loadBalancer.class "
    "api.loadBalancer.idleTimeoutSeconds api.loadBalancer.securityGroupOverride api.loadBalancer.sslCertificate "
    "api.loadBalancer.additionalSecurityGroups api.loadBalancer.sslPolicy api.loadBalancer.crossZoneLoadBalancing "
    "api.loadBalancer.accessLog",
    "gce": "cloudConfig.gceServiceAccount cloudConfig.gceUseStartupScript cloudConfig.gcpPDCSIDriver "
    "cloudConfig.multizone cloudConfig.nodeInstancePrefix cloudConfig.nodeTags",
}
# The clouds that lack a kind of DNS.
_WITHOUT_DNS = {
    "Gossip": ("linode",),
    "Public": ("azure", "hetzner", "linode"),
    "Private": ("azure", "digitalocean", "hetzner", "linode", "scaleway"),
}
_POLICY_ROLES = ("master", "control-plane", "apiserver", "node", "bastion")


@rule
def check_cluster(spec: Section, cluster: Cluster) -> None:
    _cloud(spec, cluster)
    _storage(spec.at("cloudConfig"))
    _permissions(spec)
    spec.needs("assets.containerProxy", not spec.has("assets.containerRegistry"), "containerRegistry to be unset")
    check_warm_pool(spec.at("warmPool"), spec.at("warmPool"))
    if not spec.has("warmPool.maxSize"):
        spec.forbid("warmPool.additionalImages", "is a setting of instance groups")
    if spec.has("api.loadBalancer"):
        _load_balancer(spec.at("api.loadBalancer"), cluster)


@rule
def _cloud(spec: Section, cluster: Cluster) -> None:
    if cluster.metadata.get("labels", {}).get("alpha.kops.k8s.io/cloud") != "metal":
        spec.require("cloudProvider")
    for cloud, paths in _ONLY_ON.items():
        if cluster.cloud != cloud:
            spec.forbid(paths, f"works only with cloudProvider: {cloud}")
    if cluster.cloud in _WITHOUT_DNS.get(cluster.dns, ()):
        spec.report("topology.dns.type", f"{cluster.dns} DNS does not exist on {cluster.cloud}; use None")
    for name in ("sshAccess", "kubernetesApiAccess", "nodePortAccess"):
        if cluster.cloud != "aws" and any(source.startswith("pl-") for source in spec.get(name, ())):
            spec.report(name, "has a prefix list, which works only on AWS; use CIDRs")


@rule
def _storage(config: Section) -> None:
    driver, other = "awsEBSCSIDriver.enabled", "openstack.blockStorage.createStorageClass"
    config.fault(
        config.get(driver) is False, driver, "cannot be false; to install the driver yourself, set managed: false"
    )
    if {config.get("manageStorageClasses"), config.get(other)} == {True, False}:
        config.report("manageStorageClasses", f"contradicts {other}; keep one")


@rule
def _permissions(spec: Section) -> None:
    for name in ("additionalPolicies", "externalPolicies"):
        for role in spec.get(name, ()):
            spec.fault(role not in _POLICY_ROLES, f"{name}[{role}]", f"is no role; use {', '.join(_POLICY_ROLES)}")
    accounts = set()
    for entry in spec.each("iam.serviceAccountExternalPermissions"):
        account = f"{entry.get('namespace')}/{entry.get('name')}"
        entry.fault(account in accounts, "", f"{account} is listed twice; keep one")
        accounts.add(account)
        one_kind = entry.has("aws.policyARNs") != entry.has("aws.inlinePolicy")
        entry.needs("aws", one_kind, "either policyARNs or inlinePolicy, and not both")
    discovery = spec.at("serviceAccountIssuerDiscovery")
    places = discovery.has("discoveryStore") + discovery.has("discoveryService")
    discovery.fault(places > 1, "discoveryStore", "cannot be combined with discoveryService; keep one")
    discovery.needs("enableAWSOIDCProvider", places, "a discoveryStore")


@rule
def _load_balancer(balancer: Section, cluster: Cluster) -> None:
    internal, layer4 = balancer.get("type") == "Internal", balancer.get("class") == "Network"
    if internal and not any(subnet.get("type") == "Private" for subnet in cluster.subnets):
        balancer.report("type", "Internal needs a subnet of type Private")
    if cluster.cloud != "aws":
        return
    balancer.fault(cluster.dns == "None" and not layer4, "class", "must be Network when topology.dns.type is None")
    balancer.needs("useForInternalApi", not (layer4 and internal), "type: Public, as an internal NLB cannot hairpin")
    balancer.needs("sslCertificate", layer4, "class: Network")
    balancer.needs("sslPolicy", balancer.has("sslCertificate"), "an sslCertificate")
    balancer.unique("additionalSecurityGroups")
    ranges = {subnet.get("name"): network(subnet.get("cidr")) for subnet in cluster.subnets}
    for subnet in balancer.each("subnets"):
        subnet.needs("name", subnet.get("name") in ranges, "to be the name of one of spec.subnets")
        subnet.needs("allocationId", layer4 and not internal, "class: Network and type: Public")
        subnet.needs("privateIPv4Address", layer4 and internal, "class: Network and type: Internal")
        fixed, within = address(subnet.get("privateIPv4Address")), ranges.get(subnet.get("name"))
        if fixed and within:
            subnet.needs("privateIPv4Address", fixed in within, f"to lie within the subnet's {within}")
