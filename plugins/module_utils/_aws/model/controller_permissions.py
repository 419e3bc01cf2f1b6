"""What the cluster's controllers may do, through a role of their own or through the control plane's."""

from __future__ import annotations

from collections.abc import Callable

from ..._spec.cluster import Cluster
from .policy import Policy, actions, allow

_ELB = "elasticloadbalancing"


def grant_to_service_account(policy: Policy, name: str, hosted_zone: str | None) -> None:
    grants: dict[str, Callable[[Policy], None]] = {
        "aws-cloud-controller-manager": cloud_controller,
        "aws-load-balancer-controller": load_balancer_controller,
        "aws-node-termination-handler": termination_handler,
        "cert-manager": _cert_manager,
        "cluster-autoscaler": cluster_autoscaler,
        "ebs-csi-controller-sa": ebs_driver,
        "karpenter": _karpenter,
        "kube-router": _kube_router,
    }
    if name in ("dns-controller", "external-dns"):
        dns(policy, hosted_zone)
    else:
        grants[name](policy)


def drains_from_queue(cluster: Cluster) -> bool:
    handler = cluster.get("nodeTerminationHandler", {})
    return bool(handler.get("enabled") and handler.get("enableSQSTerminationDraining", True))


def kms(policy: Policy, directly: bool = False) -> None:
    """Unless a program calls KMS itself, keys serve only through EC2 and S3."""
    policy.anywhere("kms", "CreateGrant DescribeKey")
    use = "Decrypt Encrypt GenerateDataKey* ReEncrypt*"
    if directly:
        policy.anywhere("kms", use)
    else:
        services = [f"ec2.{policy.context.region}.amazonaws.com", "s3.*.amazonaws.com"]
        policy.add_once(allow(actions("kms", use), StringLike={"kms:ViaService": services}))


def dns(policy: Policy, hosted_zone: str | None) -> None:
    if hosted_zone:
        records = actions("route53", "ChangeResourceRecordSets GetHostedZone ListResourceRecordSets")
        policy.add(
            allow(records, [policy.arn("route53", f"hostedzone/{hosted_zone}")]),
            allow(["route53:GetChange"], [policy.arn("route53", "change/*")]),
            allow(actions("route53", "ListHostedZones ListTagsForResource")),
        )


def ebs_driver(policy: Policy) -> None:
    kms(policy)
    policy.anywhere(
        "ec2",
        """DescribeAvailabilityZones DescribeInstanceTypes DescribeInstances DescribeTags DescribeVolumeStatus
        DescribeVolumes DescribeVolumesModifications""",
    )
    policy.on_tagged("ec2", "AttachVolume DeleteVolume DetachVolume ModifyVolume")
    policy.creating_in_ec2("CopyVolumes CreateVolume", "snapshot volume")
    if policy.cluster.get("snapshotController.enabled"):
        policy.anywhere("ec2", "CreateSnapshot DescribeSnapshots")
        policy.on_tagged("ec2", "DeleteSnapshot EnableFastSnapshotRestores")
        policy.creating_in_ec2("CreateSnapshot", "snapshot volume")
        policy.add(allow(["ec2:CreateVolume"], [policy.arn("ec2", "snapshot/*")], StringEquals=policy.resource_tag))


def _service_load_balancers(policy: Policy) -> None:
    """What both controllers need that make load balancers for Services."""
    policy.anywhere(
        "ec2", "DescribeAvailabilityZones DescribeInstances DescribeSecurityGroups DescribeSubnets DescribeVpcs"
    )
    policy.on_tagged("ec2", "AuthorizeSecurityGroupIngress DeleteSecurityGroup RevokeSecurityGroupIngress")
    policy.creating_in_ec2("CreateSecurityGroup", "security-group")
    # Creating a security group also counts as an action on its VPC, which the request does not tag.
    policy.add_once(allow(["ec2:CreateSecurityGroup"], [policy.arn("ec2", "vpc/*")]))
    policy.anywhere(
        _ELB,
        """DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancers DescribeTargetGroupAttributes
        DescribeTargetGroups DescribeTargetHealth""",
    )
    policy.on_tagged(
        _ELB,
        """AddTags DeleteListener DeleteLoadBalancer DeleteTargetGroup DeregisterTargets ModifyListener
        ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes RegisterTargets""",
    )
    policy.creating(_ELB, "CreateListener CreateLoadBalancer CreateTargetGroup")


def cloud_controller(policy: Policy) -> None:
    _service_load_balancers(policy)
    policy.anywhere("autoscaling", "DescribeAutoScalingGroups DescribeTags")
    policy.anywhere("ec2", "DescribeInstanceTopology DescribeRegions DescribeRouteTables")
    policy.anywhere(_ELB, "DescribeLoadBalancerPolicies")
    policy.anywhere("iam", "CreateServiceLinkedRole")
    policy.anywhere("kms", "DescribeKey")
    policy.on_tagged("ec2", "ModifyInstanceAttribute")
    policy.on_tagged(
        _ELB,
        """ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
        CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteLoadBalancerListeners
        DeregisterInstancesFromLoadBalancer DetachLoadBalancerFromSubnets RegisterInstancesWithLoadBalancer
        SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener""",
    )
    if policy.cluster.get("cloudConfig.nlbSecurityGroupMode") == "Managed":
        policy.on_tagged(_ELB, "SetSecurityGroups")
    if policy.cluster.has("networking.kubenet"):
        policy.on_tagged("ec2", "CreateRoute DeleteRoute")


def load_balancer_controller(policy: Policy) -> None:
    _service_load_balancers(policy)
    policy.anywhere("acm", "DescribeCertificate ListCertificates")
    policy.anywhere("cognito-idp", "DescribeUserPoolClient")
    policy.anywhere(
        "ec2",
        """DescribeAccountAttributes DescribeInternetGateways DescribeNetworkInterfaces DescribeVpcPeeringConnections
        GetSecurityGroupsForVpc""",
    )
    policy.anywhere(
        _ELB,
        """DescribeCapacityReservation DescribeListenerAttributes DescribeListenerCertificates DescribeRules
        DescribeTags DescribeTrustStores SetRulePriorities""",
    )
    policy.on_tagged(
        _ELB,
        """AddListenerCertificates DeleteRule ModifyCapacityReservation ModifyListenerAttributes ModifyRule
        RemoveListenerCertificates RemoveTags SetIpAddressType SetSecurityGroups SetSubnets""",
    )
    policy.creating(_ELB, "CreateRule")
    options = policy.cluster.get("awsLoadBalancerController", {})
    for option, service in (("enableWAF", "waf-regional"), ("enableWAFv2", "wafv2")):
        if options.get(option):
            policy.anywhere(_ELB, "SetWebACL")
            policy.anywhere(service, "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource")
    if options.get("enableShield"):
        policy.anywhere("shield", "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState")


def cluster_autoscaler(policy: Policy) -> None:
    policy.anywhere(
        "autoscaling",
        "DescribeAutoScalingGroups DescribeAutoScalingInstances DescribeLaunchConfigurations DescribeScalingActivities",
    )
    policy.anywhere(
        "ec2",
        "DescribeImages DescribeInstanceTypes DescribeLaunchTemplateVersions GetInstanceTypesFromInstanceRequirements",
    )
    policy.on_tagged("autoscaling", "SetDesiredCapacity TerminateInstanceInAutoScalingGroup")


def termination_handler(policy: Policy) -> None:
    policy.anywhere("autoscaling", "DescribeAutoScalingInstances DescribeTags")
    policy.anywhere("ec2", "DescribeInstances")
    policy.anywhere("sqs", "DeleteMessage ReceiveMessage")
    policy.on_tagged("autoscaling", "CompleteLifecycleAction")


def _cert_manager(policy: Policy) -> None:
    zones = [
        policy.arn("route53", f"hostedzone/{zone}") for zone in policy.cluster.get("certManager.hostedZoneIDs", ())
    ]
    only_challenges = {
        "ForAllValues:StringLike": {"route53:ChangeResourceRecordSetsNormalizedRecordNames": ["_acme-challenge.*"]},
        "ForAllValues:StringEquals": {"route53:ChangeResourceRecordSetsRecordTypes": ["TXT"]},
    }
    policy.add(
        allow(["route53:ListResourceRecordSets"], zones),
        allow(["route53:ChangeResourceRecordSets"], zones, **only_challenges),
        allow(["route53:GetChange"], [policy.arn("route53", "change/*")]),
        allow(["route53:ListHostedZonesByName"]),
    )


def _karpenter(policy: Policy) -> None:
    policy.anywhere(
        "ec2",
        """CreateFleet CreateLaunchTemplate CreateTags DeleteLaunchTemplate DescribeCapacityReservations DescribeImages
        DescribeInstanceStatus DescribeInstanceTypeOfferings DescribeInstanceTypes DescribeInstances
        DescribeLaunchTemplates DescribePlacementGroups DescribeSecurityGroups DescribeSpotPriceHistory
        DescribeSubnets RunInstances TerminateInstances""",
    )
    policy.anywhere(
        "iam",
        """AddRoleToInstanceProfile DeleteInstanceProfile GetInstanceProfile ListInstanceProfiles PassRole
        RemoveRoleFromInstanceProfile TagInstanceProfile""",
    )
    policy.anywhere("pricing", "GetProducts")
    policy.anywhere("ssm", "GetParameter")
    groups = (group for group in policy.cluster.groups if group.is_karpenter)
    has_own_key = any(group.get("rootVolumeEncryption") and group.get("rootVolumeEncryptionKey") for group in groups)
    if has_own_key and policy.cluster.release.sets_karpenter_root_volume:
        kms(policy)


def _kube_router(policy: Policy) -> None:
    policy.on_tagged("ec2", "ModifyInstanceAttribute")
