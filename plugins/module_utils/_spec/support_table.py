"""What the built-in engine does with each field. An entry covers all below it, unless a longer path says otherwise."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Status(Enum):
    HONOURED = "honoured by the controller"
    PASSED_ON = "passed on to the nodes"
    IGNORED = "without effect, as in kOps"
    REFUSED = "refused"


class Support(NamedTuple):
    status: Status
    reason: str = ""


HONOURED = Support(Status.HONOURED)
PASSED_ON = Support(Status.PASSED_ON)
RETIRED = Support(Status.IGNORED, "kOps drops it when it stores the spec")
_UNREAD = Support(Status.IGNORED, "kOps stores it and never reads it")


def _refused(reason: str) -> Support:
    return Support(Status.REFUSED, reason)


def _within(parents: str, names: str) -> str:
    return " ".join(f"{parent}.{name}" for parent in parents.split() for name in names.split())


def _in_kubelets(names: str) -> str:
    return _within("kubelet masterKubelet", names)


_CLUSTER = {
    "DisableSubnetTags additionalNetworkCIDRs additionalPolicies additionalSans addons api assets authentication "
    "authorization awsLoadBalancerController certManager channel cloudConfig cloudControllerManager cloudLabels "
    "cloudProvider clusterAutoscaler clusterDNSDomain configBase containerRuntime dnsControllerGossipConfig dnsZone "
    "egressProxy encryptionConfig etcdClusters externalDns externalPolicies iam isolateMasters karpenter keyStore "
    "kubeDNS kubernetesApiAccess kubernetesVersion masterPublicName metricsServer networkCIDR networkID networking "
    "nodePortAccess nodeProblemDetector nodeTerminationHandler nonMasqueradeCIDR podCIDR podIdentityWebhook project "
    "rollingUpdate secretStore serviceAccountIssuerDiscovery serviceClusterIPRange snapshotController sshAccess target "
    "sshKeyName subnets topology warmPool": HONOURED,
    "containerd fileAssets gossipConfig hooks kubeAPIServer kubeControllerManager kubeProxy kubeScheduler kubelet "
    "masterKubelet ntp packages sysctlParameters updatePolicy useHostCertificates": PASSED_ON,
    "certManager.image etcdClusters.backups.image etcdClusters.image karpenter.logEncoding "
    "networking.calico.crossSubnet": _UNREAD,
    "warmPool.additionalImages": Support(Status.IGNORED, "kOps reads it only in an instance group"),
    _within(
        "networking.cilium",
        "IPTablesRulesNoinstall bpfCTGlobalAnyMax bpfCTGlobalTCPMax bpfLBAlgorithm bpfLBMaglevTableSize bpfLBMapMax "
        "bpfNATGlobalMax bpfNeighGlobalMax bpfPolicyMapMax disableCNPStatusUpdates enableHostReachableServices "
        "enablePolicy enableRemoteNodeIdentity enableUnreachableRoutes sidecarIstioProxyImage toFqdnsEnablePoller",
    ): Support(Status.IGNORED, "kOps's Cilium add-on never reads it; networking.cilium.extraConfig reaches Cilium"),
    "cloudControllerManager.azureNodeManagerImage": Support(Status.IGNORED, "it is read only on Azure"),
    "etcdClusters.heartbeatInterval etcdClusters.leaderElectionTimeout": _refused("etcd-manager has no such setting"),
    "cloudConfig.openstack.loadbalancer.subnetID": _UNREAD,
    "cloudConfig.azure": _refused("the built-in engine has no Azure"),
    "cloudConfig.spotinstOrientation cloudConfig.spotinstProduct": _refused("the built-in engine has no Spotinst"),
    "serviceAccountIssuerDiscovery.discoveryService": _refused(
        "the built-in engine publishes only to a discoveryStore"
    ),
    "networking.canal networking.classic networking.external networking.lyftvpc networking.romana "
    "networking.weave": _refused("kOps has dropped this kind of networking"),
    "docker": _refused("Kubernetes no longer runs on Docker"),
    "iam.legacy": _refused("kOps has dropped the legacy IAM permissions"),
    "nodeAuthorization": _refused("kops-controller now authorises nodes by itself"),
    "kubeAPIServer.admissionControl": _refused("enableAdmissionPlugins has replaced it"),
    "kubeAPIServer.enableBootstrapTokenAuth " + _in_kubelets("bootstrapKubeconfig"): _refused(
        "kOps's nodes do not use bootstrap tokens"
    ),
    "kubeControllerManager.experimentalClusterSigningDuration": _refused("ClusterSigningDuration has replaced it"),
    "kubeScheduler.usePolicyConfigMap": _refused("a KubeSchedulerConfiguration document has replaced it"),
    _in_kubelets("experimentalAllowedUnsafeSysctls"): _refused("allowedUnsafeSysctls has replaced it"),
    _in_kubelets("podInfraContainerImage"): _refused("containerd.sandboxImage has replaced it"),
    _in_kubelets(
        "apiServers configureCbr0 cpuCFSQuotaPeriod enableCadvisorJsonEndpoints networkPluginMTU networkPluginName "
        "nonMasqueradeCIDR requireKubeconfig"
    ): _refused("kOps no longer accepts this kubelet flag"),
}

_GROUP = {
    "additionalSecurityGroups additionalUserData associatePublicIp autoscale autoscalePriority capacityRebalance "
    "cloudLabels compressUserData cpuCredits detailedInstanceMonitoring externalLoadBalancers gcpProvisioningModel "
    "guestAccelerators iam image instanceInterruptionBehavior instanceMetadata instanceProtection machineType manager "
    "maxInstanceLifetime maxPrice maxSize minSize mixedInstancesPolicy nodeLabels role rollingUpdate "
    "rootVolumeEncryption rootVolumeEncryptionKey rootVolumeIops rootVolumeOptimization rootVolumeSize "
    "rootVolumeThroughput rootVolumeType securityGroupOverride spotDurationInMinutes subnets suspendProcesses taints "
    "tenancy volumes warmPool zones": HONOURED,
    "containerd fileAssets hooks kubelet packages sysctlParameters updatePolicy volumeMounts": PASSED_ON,
}

# By the struct of the document's spec, then by path.
SUPPORT = {
    struct: {path: support for paths, support in table.items() for path in paths.split()}
    for struct, table in (("ClusterSpec", _CLUSTER), ("InstanceGroupSpec", _GROUP))
}
