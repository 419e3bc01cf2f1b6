"""What Google Cloud cannot make of a completed spec."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._common.errors import Problem
from ..._model.gce_names import is_valid_label
from ..._spec.cluster import Cluster, Group
from ..place import Place

_NAME = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?")
_LONGEST_GROUP_NAME = 58  # a manager adds five characters to name an instance
# kOps accepts these on GCE, and reads them only on other clouds.
_IDLE_IN_GROUP = (
    "additionalSecurityGroups capacityRebalance cpuCredits detailedInstanceMonitoring externalLoadBalancers iam "
    "instanceInterruptionBehavior instanceMetadata instanceProtection maxInstanceLifetime maxPrice "
    "mixedInstancesPolicy rootVolumeEncryption rootVolumeEncryptionKey rootVolumeOptimization securityGroupOverride "
    "spotDurationInMinutes suspendProcesses tenancy volumes warmPool"
)
_IDLE_IN_CLUSTER = "additionalPolicies externalPolicies sshKeyName api.loadBalancer.subnets topology.bastion"


def spec_problems(cluster: Cluster) -> Iterator[Problem]:
    place = Place.of(cluster)
    if not place.project:
        yield Problem("spec.project", "is missing; give the ID of the Google project")
    if not cluster.name[0].isalpha():
        yield Problem("metadata.name", "starts with a digit, which names on Google Cloud cannot; start with a letter")
    if "/" in place.network_project:
        yield Problem("spec.networkID", "has several slashes; give it as network or as project/network")
    for index, subnet in enumerate(cluster.subnets):
        path = f"spec.subnets[{index}]"
        if not place.region or subnet.get("region", place.region) != place.region:
            yield Problem(f"{path}.region", "a cluster lies in one region; give each subnet the same one")
        if not subnet.get("id") and not _NAME.fullmatch(subnet["name"]):
            yield Problem(f"{path}.name", "cannot name a subnetwork; use lower-case letters, digits and dashes")
        if subnet.get("egress", "External") not in ("External", "nat"):
            yield Problem(f"{path}.egress", "Google Cloud has only Cloud NAT; leave it out, or use External")
    etcd_groups = {member["instanceGroup"] for etcd in cluster.etcd_clusters for member in etcd["etcdMembers"]}
    for group in cluster.groups:
        pinned = group.name in etcd_groups or (group.has_api_server and cluster.has("api.loadBalancer"))
        for field, message in _group_faults(group, place, pinned):
            yield Problem(f"InstanceGroup {group.name}: {field}", message)


def _group_faults(group: Group, place: Place, pinned: bool) -> Iterator[tuple[str, str]]:
    zones = group.get("zones", ())
    if not _NAME.fullmatch(group.name) or len(group.name) > _LONGEST_GROUP_NAME:
        yield "metadata.name", f"use up to {_LONGEST_GROUP_NAME} lower-case letters, digits and dashes, a letter first"
    if len(group.get("subnets", ())) != 1:
        yield "spec.subnets", "an instance has one subnet on Google Cloud, and that spans all zones; list one"
    if pinned and len(zones) != 1:
        yield "spec.zones", "a group with etcd members or behind the API's load balancer has one zone; list one"
    if place.region and not all(map(place.covers, zones)):
        yield "spec.zones", f"not all are in {place.region}; use zones of the subnets' region"
    if group.get("image", "").count("/") > 1:
        yield "spec.image", "has several slashes; give it as name or as project/name"


def spec_warnings(cluster: Cluster) -> Iterator[str]:
    """About what kOps accepts too."""
    yield from (f"{field} has no effect on Google Cloud, as with kOps." for field in _idle_fields(cluster))
    labels = {label for owner in (cluster, *cluster.groups) for label in owner.get("cloudLabels", {}).items()}
    for key in sorted({key for key, value in labels if not is_valid_label(key, value)}):
        rule = "use up to 63 lower-case letters, digits, dashes and underscores, and start the key with a letter"
        yield f"spec.cloudLabels.{key} breaks Google's rules for labels, so expect it to refuse the template; {rule}."


def _idle_fields(cluster: Cluster) -> Iterator[str]:
    yield from (f"spec.{field}" for field in _IDLE_IN_CLUSTER.split() if cluster.get(field))
    for field in ("encryptedVolume", "kmsKeyId"):
        if any(member.get(field) for etcd in cluster.etcd_clusters for member in etcd["etcdMembers"]):
            yield f"spec.etcdClusters.etcdMembers.{field}"
    for field in _IDLE_IN_GROUP.split():
        if any(group.get(field) for group in cluster.groups):
            yield f"An instance group's spec.{field}"
