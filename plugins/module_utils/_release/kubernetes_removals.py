"""What each minor version of Kubernetes no longer accepts. A program that is given one of these does not start.

The flags are those of kOps's pkg/apis/kops/componentconfig.go that the programs of 1.31 to 1.34 reject. The feature
gates follow Gardener's list (pkg/utils/validation/features/featuregates.go), corrected by those same programs.
"""

from __future__ import annotations

from typing import NamedTuple


class Removals(NamedTuple):
    """Each is a list of words."""

    # The fields of the spec that become a flag which is gone.
    fields: str = ""
    # The feature gates that are gone, and those that now have only one value.
    gates: str = ""
    gates_always_on: str = ""
    gates_always_off: str = ""


BY_MINOR = {
    32: Removals(
        gates=(
            "CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF "
            "LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction "
            "NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation "
            "StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares"
        ),
        gates_always_on=(
            "ComponentSLIs CronJobsScheduledAnnotation CustomResourceFieldSelectors LoadBalancerIPMode "
            "MemoryManager PodIndexLabel RetryGenerateName ServiceAccountTokenJTI "
            "ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo SizeMemoryBackedVolumes "
            "StatefulSetAutoDeletePVC StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks "
            "StructuredAuthorizationConfiguration"
        ),
        gates_always_off=("AllowServiceLBStatusOnNonLB"),
    ),
    33: Removals(
        fields="kubeAPIServer.cloudProvider",
        gates=(
            "APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields "
            "CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders EfficientWatchResumption "
            "JobPodFailurePolicy KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy "
            "PersistentVolumeLastPhaseTransitionTime RemainingItemCount VolumeCapacityPriority WatchBookmark"
        ),
        gates_always_on=(
            "AnyVolumeDataSource BtreeWatchCache CPUManagerPolicyOptions CRDValidationRatcheting "
            "CSIMigrationPortworx HonorPVReclaimPolicy JobBackoffLimitPerIndex JobSuccessPolicy "
            "MatchLabelKeysInPodAffinity NFTablesProxyMode NodeInclusionPolicyInPodTopologySpread "
            "RecursiveReadOnlyMounts ServiceAccountTokenNodeBinding ServiceTrafficDistribution SidecarContainers "
            "TopologyAwareHints"
        ),
        gates_always_off=("WatchFromStorageWithoutResourceVersion"),
    ),
    34: Removals(
        fields="kubelet.registerSchedulable",
        gates=(
            "DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions "
            "StatefulSetStartOrdinal"
        ),
        gates_always_on=(
            "APIServerTracing AnonymousAuthConfigurableEndpoints AuthorizeNodeWithSelectors "
            "AuthorizeWithSelectors ConsistentListFromCache JobPodReplacementPolicy KubeletCgroupDriverFromCRI "
            "KubeletTracing MultiCIDRServiceAllocator NodeSwap OrderedNamespaceDeletion PodLifecycleSleepAction "
            "PodLifecycleSleepActionAllowZero ProbeHostPodSecurityStandards RecoverVolumeExpansionFailure "
            "RelaxedDNSSearchValidation RelaxedEnvironmentVariableValidation ResilientWatchCacheInitialization "
            "SchedulerQueueingHints SeparateTaintEvictionController StreamingCollectionEncodingToJSON "
            "StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WinDSR WinOverlay"
        ),
    ),
    35: Removals(
        gates=(
            "AllowServiceLBStatusOnNonLB ComponentSLIs CronJobsScheduledAnnotation LoadBalancerIPMode "
            "PodIndexLabel ProbeHostPodSecurityStandards SizeMemoryBackedVolumes StatefulSetAutoDeletePVC "
            "StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks UserNamespacesPodSecurityStandards"
        ),
        gates_always_on=(
            "AggregatedDiscoveryRemoveBetaType DisableAllocatorDualWrite DynamicResourceAllocation "
            "ExecProbeTimeout ImageMaximumGCAge InPlacePodVerticalScaling JobManagedBy "
            "PodObservedGenerationTracking PreferSameTrafficDistribution SupplementalGroupsPolicy SystemdWatchdog"
        ),
        gates_always_off=("AllowOverwriteTerminationGracePeriodSeconds"),
    ),
    36: Removals(
        gates=(
            "CSIMigrationPortworx HonorPVReclaimPolicy InPlacePodVerticalScalingAllocatedStatus "
            "InTreePluginPortworxUnregister MemoryManager ServiceTrafficDistribution "
            "StructuredAuthorizationConfiguration TopologyAwareHints WatchFromStorageWithoutResourceVersion"
        ),
        gates_always_on=(
            "CSIServiceAccountTokenSecrets DRAAdminAccess DeclarativeValidation DisableNodeKubeProxyVersion "
            "ExternalServiceAccountTokenSigner ImageVolume KubeletFineGrainedAuthz KubeletPSI "
            "KubeletPodResourcesDynamicResources KubeletPodResourcesGet MutableCSINodeAllocatableCount "
            "NodeLogQuery ProcMountType SELinuxChangePolicy UserNamespacesSupport VolumeAttributesClass"
        ),
        gates_always_off=("GitRepoVolumeDriver SeparateCacheWatchRPC"),
    ),
}
