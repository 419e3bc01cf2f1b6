"""An instance group that Karpenter manages, as its node class and its node pool."""

from __future__ import annotations

import re
from typing import Any

from ..._common.data import Json, without_empty
from ..._model.aws_instances import has_public_address, image_owner_and_name, root_volume
from ..._model.aws_names import instance_profile_name
from ..._model.context import Context
from ..._spec.cluster import Cluster, Group
from ..._spec.labels import cloud_tags, node_labels
from ..builders.objects import fields, kube_object
from ..builders.workloads import requirement

CORE_API = "karpenter.sh"
AWS_API = "karpenter.k8s.aws"

_CAPACITY_TYPE = f"{CORE_API}/capacity-type"
# Karpenter sets these itself, and rejects an object that has them.
_RESERVED_TAG = re.compile(
    r"|kubernetes\.io/cluster.*|eks:eks-cluster-name|karpenter\.sh/node(pool|claim)|karpenter\.k8s\.aws/ec2nodeclass"
)
_RESERVED_LABEL = re.compile(r"kubernetes\.io/hostname|([^/]*\.)?karpenter\.(sh|k8s\.aws)/.*")


def node_class(context: Context, group: Group, boot_script: Any) -> Json:
    cluster = context.cluster
    of_cluster = {"KubernetesCluster": cluster.name}
    override = group.get("securityGroupOverride")
    kubelet = {field: group.get(f"kubelet.{field}") for field in ("maxPods", "systemReserved", "kubeReserved")}
    spec = fields(
        amiFamily="Custom",
        amiSelectorTerms=[_image_term(group.spec["image"])],
        associatePublicIPAddress=has_public_address(cluster, group),
        blockDeviceMappings=[_root_device(context, group)] if cluster.release.sets_karpenter_root_volume else None,
        tags={key: value for key, value in cloud_tags(cluster, group).items() if not _RESERVED_TAG.fullmatch(key)},
        subnetSelectorTerms=[{"tags": {**of_cluster, f"kops.k8s.io/instance-group/{group.name}": "true"}}],
        securityGroupSelectorTerms=[
            {"id": override} if override else {"tags": {**of_cluster, "Name": f"nodes.{cluster.name}"}},
            *({"id": additional} for additional in group.get("additionalSecurityGroups", ())),
        ],
        instanceProfile=instance_profile_name(cluster, group),
        userData=boot_script,
        # Karpenter must know these to tell what fits on a node.
        kubelet=fields(**kubelet) or None,
    )
    return kube_object(f"{AWS_API}/v1", "EC2NodeClass", group.name, spec=spec)


def _image_term(image: str) -> Json:
    if image.startswith("ami-"):
        return {"id": image}
    if image.startswith("ssm:"):
        return {"ssmParameter": image.removeprefix("ssm:")}
    owner, name = image_owner_and_name(image)
    return {"owner": owner, "name": name}


def _root_device(context: Context, group: Group) -> Json:
    volume = root_volume(group)
    ebs = fields(
        volumeSize=f"{volume['VolumeSize']}Gi",
        volumeType=volume["VolumeType"],
        iops=volume.get("Iops"),
        throughput=volume.get("Throughput"),
        encrypted=volume["Encrypted"],
        kmsKeyID=volume.get("KmsKeyId"),
        deleteOnTermination=volume["DeleteOnTermination"],
    )
    return {"deviceName": context.facts.images[group.spec["image"]].root_device, "ebs": ebs, "rootVolume": True}


def node_pool(cluster: Cluster, group: Group) -> Json:
    labels = {
        key: value
        for key, value in node_labels(cluster, group).items()
        if key == _CAPACITY_TYPE or not _RESERVED_LABEL.fullmatch(key)
    }
    named_types = [*group.get("mixedInstancesPolicy.instances", ()), *group.get("machineType", "").split(",")]
    types = sorted({name.strip() for name in named_types} - {""})
    claim = fields(
        nodeClassRef={"group": AWS_API, "kind": "EC2NodeClass", "name": group.name},
        requirements=[
            requirement("kubernetes.io/os", "In", "linux"),
            requirement("node.kubernetes.io/instance-type", "In", *types) if types else None,
            requirement(_CAPACITY_TYPE, "In", *_capacity_types(group)),
        ],
        taints=[_taint(text) for text in group.get("taints", ())] or None,
    )
    spec = fields(
        template={"metadata": {"labels": labels}, "spec": claim},
        replicas=group.get("minSize") or None,
        limits={"nodes": str(group.get("maxSize"))} if group.has("maxSize") else None,
    )
    return kube_object(f"{CORE_API}/v1", "NodePool", group.name, spec=spec)


def _capacity_types(group: Group) -> list[str]:
    if group.has("maxPrice") or group.has("spotDurationInMinutes"):
        return ["spot"]
    return ["on-demand", "spot"] if group.get("mixedInstancesPolicy.onDemandAboveBase", 100) < 100 else ["on-demand"]


def _taint(text: str) -> Json:
    pair, _colon, effect = text.partition(":")
    key, _equals, value = pair.partition("=")
    return {**without_empty({"key": key, "value": value}), "effect": effect}
