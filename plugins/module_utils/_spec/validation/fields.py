"""The rules for single fields, by the struct that holds them. A rule for a list or map applies to each value."""

from __future__ import annotations

from . import formats as f
from .formats import Format, arn, at_least, between, matching, one_of

_NAME = matching(r"[A-Za-z0-9][\w.-]{0,252}", "a name of letters, digits, dots, dashes and underscores")
_HOST = matching(r"(\*\.)?[\w.:-]{1,253}", "a host name or address")
_LOCATION = matching(
    r"(?!.*/\.\.(/|$))([a-z0-9]+://|/)[^\x00-\x1f<>`${}\"'\\]+", "a location such as s3://bucket/folder"
)
_URL = matching(r"https?://[^\s/<>`${}]+[^\s<>`]*", "an http:// or https:// URL")
_SECURITY_GROUP = matching(r"sg-[\w-]+", "the ID of a security group, which starts with sg-")
_ASSIGNMENT = matching(r"(?s).*=.*", "of the form name=value")
_COUNT = matching(r"[0-9]{1,9}%?", "a count or a percentage such as 25%")
_SHA256 = matching(r"[\w:]{1,64}", "a SHA-256 digest of 64 hex digits")
_UPDATE_POLICY = one_of("automatic external")
_LOG_FORMAT = one_of("text json")
_CALICO_MODE = one_of("Always CrossSubnet Never")
_EXPOSURE = one_of("Public Internal")

CLUSTER_NAME = matching(f.DNS_NAME, "a DNS name in lower case, such as demo.k8s.local")
GROUP_NAME = _NAME

REQUIRED = {
    "AcceleratorConfig": "acceleratorType",
    "AddonSpec": "manifest",
    "ClusterSpec": "etcdClusters",
    "ClusterSubnetSpec": "name type",
    "DiscoveryServiceOptions": "url",
    "EtcdClusterSpec": "name etcdMembers",
    "EtcdMemberSpec": "name instanceGroup",
    "FileAssetSpec": "name content",
    "InstanceGroupSpec": "role",
    "LoadBalancerSubnetSpec": "name",
    "RouteSpec": "cidr target",
    "ServiceAccountExternalPermission": "name namespace aws",
    "UserData": "name type content",
    "VolumeMountSpec": "device filesystem path",
    "VolumeSpec": "device size",
}

_GROUPED: dict[str, dict[str, Format]] = {
    "ClusterSpec": {
        "cloudProvider": one_of("aws azure digitalocean gce hetzner linode openstack scaleway"),
        "kubernetesVersion": matching(
            rf"v?{f.SEMANTIC_VERSION}|https?://\S+/v1\.[0-9]{{1,4}}\.[0-9]{{1,4}}\S*", 'a full version such as "1.34.3"'
        ),
        "configBase keyStore secretStore": _LOCATION,
        "channel dnsZone networkID project sshKeyName": f.literal,
        "additionalSans clusterDNSDomain masterPublicName": _HOST,
        "sshAccess kubernetesApiAccess nodePortAccess": f.cidr_or_prefix_list,
        "networkCIDR additionalNetworkCIDRs nonMasqueradeCIDR podCIDR serviceClusterIPRange": f.cidr,
        "additionalPolicies": f.policy_statements,
        "externalPolicies": arn("iam:", "policy/.+", "policy/name"),
        "containerRuntime": one_of("containerd docker"),
        "sysctlParameters": _ASSIGNMENT,
        "updatePolicy": _UPDATE_POLICY,
    },
    "ClusterSubnetSpec": {
        "name zone region id": _NAME,
        "cidr": f.cidr,
        "ipv6CIDR": f.ipv6_cidr,
        "type": one_of("Public Private Utility DualStack"),
        "egress": matching(r"External|(nat|eipalloc|i|tgw)-[\w-]+", "External or an ID: nat-, eipalloc-, i- or tgw-"),
    },
    "RouteSpec": {
        "cidr": f.cidr,
        "target": matching(r"(pcx|i|nat|tgw|igw|eigw)-[\w-]+", "an ID: pcx-, i-, nat-, tgw-, igw- or eigw-"),
    },
    "DNSSpec": {"type": one_of("Public Private None")},
    "BastionSpec": {"bastionPublicName": _HOST},
    "BastionLoadBalancerSpec": {"type": _EXPOSURE, "additionalSecurityGroups": _SECURITY_GROUP},
    "LoadBalancerAccessSpec": {
        "class": one_of("Classic Network"),
        "type": _EXPOSURE,
        "securityGroupOverride additionalSecurityGroups": _SECURITY_GROUP,
        "sslCertificate": f.literal,
    },
    "LoadBalancerSubnetSpec": {"privateIPv4Address": f.ip, "allocationId": _NAME},
    "HTTPProxy": {"host": f.literal, "port": between(0, 65535)},
    "AddonSpec": {"manifest": matching(r"(?!file://).+", "a place that the cluster can read, which file:// is not")},
    "AssetsSpec": {"fileRepository": _URL, "containerProxy containerRegistry": f.literal},
    "ServiceAccountIssuerDiscoveryConfig": {
        "discoveryStore": matching(
            r"(s3://[\w-]+|(gs|do|scw|hos|linode)://[\w.-]+)(/[^\s<>`${}]*)?",
            "an s3:// or gs:// location (an S3 bucket's name may have no dots)",
        )
    },
    "ServiceAccountExternalPermission": {"name namespace": f.literal},
    "AWSPermission": {"inlinePolicy": f.policy_statements},
    "AWSAuthenticationIdentityMappingSpec": {"arn": arn("iam:", "(role|user)/.+", "role/name")},
    "CloudConfiguration": {"nlbSecurityGroupMode": one_of("Managed"), "gceServiceAccount": f.literal},
    "EtcdClusterSpec": {
        "name": one_of("main events cilium leases"),
        "provider": one_of("Manager"),
        "version": matching(rf"v?(?=3\.){f.SEMANTIC_VERSION}", "a full version of etcd 3, such as 3.6.5"),
    },
    "EtcdMemberSpec": {"name instanceGroup": _NAME, "volumeSize volumeIops volumeThroughput": at_least(0)},
    "EtcdBackupSpec": {"backupStore": _LOCATION},
    "KubeAPIServerConfig": {
        "logFormat": _LOG_FORMAT,
        "serviceNodePortRange": f.port_range,
        "oidcRequiredClaim": _ASSIGNMENT,
    },
    "KubeControllerManagerConfig": {
        "clusterCIDR": f.loose_cidr,
        "attachDetachReconcileSyncPeriod": f.zero_or_at_least("1s"),
    },
    "KubeProxyConfig": {"ipvsExcludeCidrs": f.loose_cidr, "master": matching(r"\w+://[^/\s]+\S*", "a URL")},
    "KubeDNSConfig": {"serverIP upstreamNameservers stubDomains": f.ip, "provider": one_of("CoreDNS KubeDNS")},
    "NodeLocalDNSConfig": {"localIP": f.ip},
    "ContainerdConfig": {"version": matching(r"v?[0-9]{1,4}(\.[0-9]{1,4}){1,2}([-+]\S+)?", "a version such as 2.1.4")},
    "PackagesConfig": {"hashAmd64 hashArm64": _SHA256, "urlAmd64 urlArm64": f.literal},
    "ClusterAutoscalerConfig": {"expander": one_of("least-waste random most-pods price priority")},
    "ExternalDNSConfig": {
        "provider": one_of("dns-controller external-dns none"),
        "watchNamespace": one_of("kube-system"),
    },
    "FlannelNetworkingSpec": {"backend": one_of("udp vxlan")},
    "KindnetMasqueradeSpec": {"nonMasqueradeCIDRs": lambda text: f.loose_cidr(text) if text else None},
    "CalicoNetworkingSpec": {
        "awsSrcDstCheck": one_of("Enable Disable DoNothing"),
        "bpfExternalServiceMode": one_of("Tunnel DSR"),
        "bpfLogLevel": one_of("Off Info Debug"),
        "chainInsertMode": one_of("insert append"),
        "encapsulationMode": one_of("ipip vxlan none"),
        "ipipMode vxlanMode": _CALICO_MODE,
        "iptablesBackend": one_of("Auto Legacy NFT"),
        "ipv4AutoDetectionMethod": f.detection_method(4),
        "ipv6AutoDetectionMethod": f.detection_method(6),
        "typhaReplicas": at_least(0),
    },
    "CiliumNetworkingSpec": {
        "version": matching(f"v{f.SEMANTIC_VERSION}", "a full version with a leading v, such as v1.18.6"),
        "bpfLBAlgorithm": one_of("random maglev"),
        "enablePolicy": one_of("default always never"),
        "encryptionType": one_of("ipsec wireguard"),
        "identityAllocationMode": one_of("crd kvstore"),
        "ipam": one_of("hostscope kubernetes crd eni"),
        "monitorAggregation": one_of("low medium maximum"),
        "tunnel": one_of("vxlan geneve disabled"),
    },
    "CiliumIngressSpec": {"defaultLoadBalancerMode": one_of("shared dedicated")},
    "InstanceGroupSpec": {
        "role": one_of("ControlPlane Master APIServer Node Bastion"),
        "manager": one_of("CloudGroup Karpenter"),
        "image machineType": f.literal,
        "subnets zones": _NAME,
        "minSize maxSize rootVolumeSize rootVolumeIops rootVolumeThroughput": at_least(0),
        "tenancy": one_of("default dedicated host"),
        "cpuCredits": one_of("standard unlimited"),
        "spotDurationInMinutes": one_of("60 120 180 240 300 360"),
        "instanceInterruptionBehavior": one_of("hibernate stop terminate"),
        "maxInstanceLifetime": f.zero_or_at_least("24h"),
        "gcpProvisioningModel": one_of("STANDARD SPOT"),
        "taints": matching(r"[^:]+|[^:=]+(=[^:=]*)?:[^:]*", "a taint such as key=value:NoSchedule"),
        "sysctlParameters": _ASSIGNMENT,
        "updatePolicy": _UPDATE_POLICY,
    },
    "IAMProfileSpec": {"profile": arn("iam:", "instance-profile/.+", "instance-profile/name")},
    "InstanceMetadataOptions": {"httpTokens": one_of("optional required"), "httpPutResponseHopLimit": between(1, 64)},
    "LoadBalancerSpec": {
        "loadBalancerName": matching(r"[\w-]{1,32}", "a load balancer's name, of at most 32 characters"),
        "targetGroupArn": arn("elasticloadbalancing:REGION", "targetgroup/[^/]{1,32}/[^/]+", "targetgroup/name/id"),
    },
    "MixedInstancesPolicySpec": {
        "instances": f.literal,
        "onDemandBase": at_least(0),
        "onDemandAboveBase": between(0, 100),
        "spotAllocationStrategy": one_of(
            "lowest-price diversified capacity-optimized capacity-optimized-prioritized price-capacity-optimized"
        ),
    },
    "RollingUpdate": {"maxSurge maxUnavailable": _COUNT},
    "WarmPoolSpec": {"minSize maxSize": at_least(0)},
    "HookSpec": {"name": f.literal},
    "FileAssetSpec": {"name": f.literal, "mode": matching(r"[0-7]{1,6}", 'an octal mode such as "0644"')},
    "UserData": {
        "name": matching(r'[^\x00-\x1f"\\]+', "a file name on one line, without quotes"),
        "type": one_of(
            "text/x-shellscript text/cloud-config text/cloud-config-archive text/cloud-boothook text/part-handler "
            "text/upstart-job text/x-include-url text/x-include-once-url"
        ),
    },
    "VolumeSpec": {"device": f.literal, "size": at_least(1)},
    # btfs is kOps's spelling.
    "VolumeMountSpec": {"device path": f.literal, "filesystem": one_of("ext4 xfs btfs")},
}

FORMATS = {
    (struct, name): check
    for struct, rules in _GROUPED.items()
    for names, check in rules.items()
    for name in names.split()
}
