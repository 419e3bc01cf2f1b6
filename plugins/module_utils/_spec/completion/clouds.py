"""Each cloud's controller manager and storage driver."""

from __future__ import annotations

from ..._common.data import Json
from ..._common.names import truncated
from ..cluster import Cluster
from ..subnets import uses_alias_ranges
from .control_plane import pod_routing
from .rules import Facts, leader_election, when


def provider(cluster: Cluster, facts: Facts) -> Json:
    return {"aws": _aws, "gce": _gce, "openstack": _openstack}[cluster.cloud](cluster)


def _aws(cluster: Cluster) -> Json:
    tag = cluster.for_kubernetes("aws-cloud-controller")
    return {
        "cloudConfig": {
            "awsEBSCSIDriver": {"version": cluster.release.versions["ebs-driver"]},
            "manageStorageClasses": True,
            "nodeIPFamilies": when(cluster.is_ipv6_only, ["ipv6", "ipv4"]),
        },
        "cloudControllerManager": {
            **pod_routing(cluster),
            "image": f"registry.k8s.io/provider-aws/cloud-controller-manager:{tag}",
        },
    }


def _gce(cluster: Cluster) -> Json:
    name, role = cluster.name.replace(".", "-"), "-k8s-io-role-node"
    return {
        "cloudConfig": {
            "gcpPDCSIDriver": {
                "enabled": True,
                "version": cluster.release.versions["pd-driver"],
                "defaultStorageClassName": "balanced-csi",
            },
            "manageStorageClasses": True,
            "multizone": True,
            "nodeTags": truncated(name, 63 - len(role)) + role,
        },
        "cloudControllerManager": {
            "allocateNodeCIDRs": True,
            "cidrAllocatorType": "CloudAllocator",
            "clusterCIDR": cluster.get("podCIDR"),
            "clusterName": name,
            "configureCloudRoutes": when(uses_alias_ranges(cluster), False),
            "controllers": ["*", "-node-ipam-controller", "-node-route-controller"] if cluster.is_ipv6_only else ["*"],
            "image": cluster.release.images["gce-cloud-controller"],
            "leaderElection": leader_election(),
        },
    }


def _openstack(cluster: Cluster) -> Json:
    return {
        "cloudConfig": {
            "manageStorageClasses": cluster.get("cloudConfig.openstack.blockStorage.createStorageClass", True),
            "openstack": {"blockStorage": {"createStorageClass": True}, "metadata": {"configDrive": False}},
        },
        "cloudControllerManager": {"leaderElection": leader_election(), "nodeStatusUpdateFrequency": "1h0m0s"},
    }
