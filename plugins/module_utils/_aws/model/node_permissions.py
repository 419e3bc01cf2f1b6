"""What the instances of each role may do."""

from __future__ import annotations

from ..._common.data import Json
from ..._model.warm_pools import warm_pool
from . import controller_permissions as controllers
from .policy import Policy, actions, allow


def grant_to_instances(policy: Policy, role: str, hosted_zone: str | None) -> None:
    if role == "Bastion":
        # A bastion needs nothing, but a policy cannot be empty.
        policy.anywhere("ec2", "DescribeRegions")
        return
    cluster = policy.cluster
    _boot(policy, role)
    _registries(policy)
    _pod_network(policy, role)
    if role != "Node":
        _state_store(policy, ["*"], cluster.etcd_clusters if role == "ControlPlane" else [])
        controllers.kms(policy, directly=bool(cluster.get("encryptionConfig")))
    elif not cluster.serves_node_config:
        policy.anywhere("ec2", "DescribeInstances")
        _state_store(policy, ["cluster-completed.spec", "igconfig/node/*"], [])
    if role == "ControlPlane":
        _control_plane(policy, hosted_zone)


def _boot(policy: Policy, role: str) -> None:
    policy.anywhere("ec2", "DescribeInstanceTypes")
    if policy.cluster.is_ipv6_only:
        policy.anywhere("ec2", "AssignIpv6Addresses")
    pools = (warm_pool(policy.cluster, group) for group in policy.cluster.groups_in_role(role))
    if role != "ControlPlane" and any(pool and pool.hook_timeout for pool in pools):
        policy.anywhere("autoscaling", "DescribeLifecycleHooks")
        policy.on_tagged("autoscaling", "CompleteLifecycleAction")


def _registries(policy: Policy) -> None:
    if policy.cluster.get("iam.allowContainerRegistry"):
        policy.anywhere(
            "ecr",
            """BatchCheckLayerAvailability BatchGetImage DescribeRepositories GetAuthorizationToken
            GetDownloadUrlForLayer GetRepositoryPolicy ListImages""",
        )
    if policy.cluster.get("containerd.useECRCredentialsForMirrors"):
        policy.anywhere("ecr", "BatchImportUpstreamImage CreateRepository ReplicateImage TagResource")


def _pod_network(policy: Policy, role: str) -> None:
    cluster = policy.cluster
    interfaces = """AssignPrivateIpAddresses AttachNetworkInterface CreateNetworkInterface DeleteNetworkInterface
        DescribeInstances DescribeNetworkInterfaces DescribeSubnets DescribeTags ModifyNetworkInterfaceAttribute
        UnassignPrivateIpAddresses"""
    if cluster.has("networking.amazonvpc"):
        policy.anywhere("ec2", f"{interfaces} DetachNetworkInterface")
        policy.add(allow(["ec2:CreateTags"], [policy.arn("ec2", "network-interface/*")]))
    if cluster.get("networking.cilium.ipam") == "eni" and role != "Node":
        policy.anywhere("ec2", f"{interfaces} CreateTags DescribeRouteTables DescribeSecurityGroups DescribeVpcs")
    # The rest switch off EC2's check of source and destination.
    calico = cluster.get("networking.calico")
    if calico is not None and calico.get("awsSrcDstCheck") != "DoNothing" and not cluster.is_ipv6_only:
        policy.anywhere("ec2", "DescribeInstances ModifyNetworkInterfaceAttribute")
    if cluster.has("networking.kindnet") or (cluster.has("networking.kuberouter") and role == "Node"):
        policy.anywhere("ec2", "ModifyInstanceAttribute")


def _state_store(policy: Policy, readable: list[str], backed_up: list[Json]) -> None:
    stores = {
        _s3_path(url) for field in ("configBase", "keyStore", "secretStore") if (url := policy.cluster.get(field))
    }
    roots = {store for store in stores if not any(store.startswith(f"{other}/") for other in stores)}
    backups = {_s3_path(url) for etcd in backed_up if (url := etcd.get("backups", {}).get("backupStore"))}
    for root in roots:
        policy.add(allow(["s3:Get*"], [policy.arn("s3", f"{root}/{path}") for path in readable]))
    for backup in backups:
        writing = actions("s3", "DeleteObject DeleteObjectVersion GetObject PutObject")
        policy.add(allow(writing, [policy.arn("s3", f"{backup}/*")]))
    for bucket in {path.partition("/")[0] for path in roots | backups}:
        listing = actions("s3", "GetBucketLocation GetEncryptionConfiguration ListBucket ListBucketVersions")
        policy.add(allow(listing, [policy.arn("s3", bucket)]))


def _s3_path(url: str) -> str:
    return url.partition("://")[2].rstrip("/")


def _control_plane(policy: Policy, hosted_zone: str | None) -> None:
    cluster = policy.cluster
    policy.anywhere("ec2", "DescribeInstances DescribeRegions DescribeVolumes")
    etcd_volumes = {**policy.resource_tag, "aws:ResourceTag/k8s.io/role/master": "1"}
    policy.add(allow(["ec2:AttachVolume"], StringEquals=etcd_volumes))
    if cluster.is_ipv6_only:
        policy.anywhere("ec2", "DescribeNetworkInterfaces")
    controllers.dns(policy, hosted_zone)
    if cluster.uses_service_account_roles:
        return
    controllers.ebs_driver(policy)
    controllers.cloud_controller(policy)
    controllers.cluster_autoscaler(policy)
    if cluster.get("awsLoadBalancerController.enabled"):
        controllers.load_balancer_controller(policy)
    if controllers.drains_from_queue(cluster):
        controllers.termination_handler(policy)
