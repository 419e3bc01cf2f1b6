"""Rules for one instance group within its cluster."""

from __future__ import annotations

import re

from ..cluster import Cluster, Group
from .section import Section, rule
from .shared import check_warm_pool, is_zero


@rule
def check_group(spec: Section, group: Group, cluster: Cluster) -> None:
    _sizes(spec)
    _subnets(spec, cluster)
    _node_labels(spec)
    spec.unique("taints")
    spec.unique("volumes", "device")
    spec.unique("volumeMounts", "path")
    spec.needs("containerd.gvisor.enabled", group.role == "Node", "role: Node")
    for balancer in spec.each("externalLoadBalancers"):
        balancer.fault(len(balancer.data) > 1, "", "has both loadBalancerName and targetGroupArn; make two entries")
    if group.is_control_plane:
        _control_plane(spec, group, cluster)
    if group.role == "APIServer":
        possible = cluster.cloud in ("aws", "gce") and cluster.dns != "None"
        spec.needs("role", possible, "AWS or GCE, and a topology.dns.type other than None, for APIServer")
    if group.is_karpenter:
        _karpenter(spec, group, cluster)
    spec.needs("volumes", cluster.cloud == "aws", "cloudProvider: aws")
    if cluster.cloud == "aws":
        _on_aws(spec, group, cluster)


@rule
def _sizes(spec: Section) -> None:
    if spec.has("minSize") and spec.has("maxSize"):
        too_small = spec.get("maxSize") < spec.get("minSize")
        spec.fault(too_small, "maxSize", f"is below minSize ({spec.get('minSize')}); raise it")


@rule
def _subnets(spec: Section, cluster: Cluster) -> None:
    known = [subnet.get("name", "") for subnet in cluster.subnets]
    for index, name in enumerate(spec.get("subnets", ())):
        if name not in known:
            remedy = f"use one of {', '.join(known)}" if known else "add it to the cluster's spec.subnets"
            spec.report(f"subnets[{index}]", f"the cluster has no subnet {name}; {remedy}")


@rule
def _node_labels(spec: Section) -> None:
    for key in spec.get("nodeLabels", ()):
        if not re.fullmatch(r"([\w.-]+/)?[\w.-]+", key, re.ASCII):
            spec.report(f"nodeLabels[{key}]", "is not a label's key, such as example.com/tier")


@rule
def _control_plane(spec: Section, group: Group, cluster: Cluster) -> None:
    spec.require("subnets")
    for name in ("minSize", "maxSize"):
        spec.fault(spec.get(name, 1) > 1, name, "is at most 1 on the control plane; add a group for each further node")
    surge = spec.get("rollingUpdate.maxSurge", 0)
    spec.fault(not is_zero(surge), "rollingUpdate.maxSurge", "must be 0, because the control plane cannot surge")
    for etcd in cluster.etcd_clusters:
        if not any(member.get("instanceGroup") == group.name for member in etcd.get("etcdMembers", ())):
            spec.report("role", f"a control-plane group needs a member in the etcd cluster {etcd.get('name')}; add one")


@rule
def _karpenter(spec: Section, group: Group, cluster: Cluster) -> None:
    spec.needs("manager", cluster.cloud == "aws" and group.role == "Node", "AWS and role: Node for Karpenter")
    for name in ("minSize", "maxSize"):
        spec.fault(spec.get(name) == 0, name, "cannot be 0 with Karpenter; leave it out")
    if gates := cluster.get("karpenter.featureGates"):
        static = re.findall(r"(?:^|,)\s*StaticCapacity\s*=\s*(\w*)", gates)
        enabled = static and static[-1].lower() == "true"
        spec.needs("minSize", enabled, "StaticCapacity=true in spec.karpenter.featureGates")
    selectable = not re.search(r"://|^ssm:$|^/|^[^/]*/$", spec.get("image", ""))
    spec.needs("image", selectable, "one of the forms ami-ID, ssm:PARAMETER, NAME and OWNER/NAME")


@rule
def _on_aws(spec: Section, group: Group, cluster: Cluster) -> None:
    kinds = ("gp3", "gp2", "io1", "io2", "standard")
    spec.needs("rootVolumeType", spec.get("rootVolumeType") in kinds, f"to be one of {', '.join(kinds)}")
    spec.unique("additionalSecurityGroups")
    for index, security_group in enumerate(spec.get("additionalSecurityGroups", ())):
        wrong = not security_group.startswith("sg-")
        spec.fault(wrong, f"additionalSecurityGroups[{index}]", "must be an ID that starts with sg-")
    if spec.get("tenancy", "default") != "default":
        spec.needs("tenancy", not spec.get("machineType", "").startswith("t2."), "a machine type other than t2")
    if spec.has("maxSize"):
        base = "mixedInstancesPolicy.onDemandBase"
        spec.fault(spec.get(base, 0) > spec.get("maxSize"), base, "is above maxSize; lower it")
    may_pool = group.role in ("Node", "APIServer")
    inherited = cluster.get("warmPool") if may_pool else None
    defaults = Section(inherited or {}, "spec.warmPool", spec.problems)
    if spec.has("warmPool"):
        check_warm_pool(spec.at("warmPool"), defaults)
    if (spec.has("warmPool") or inherited is not None) and spec.get("warmPool.maxSize", defaults.get("maxSize")) != 0:
        spec.fault(not may_pool, "warmPool", "needs the role Node or APIServer; remove it")
        spec.fault(spec.has("maxPrice"), "warmPool", "cannot hold spot instances; set its maxSize to 0")
