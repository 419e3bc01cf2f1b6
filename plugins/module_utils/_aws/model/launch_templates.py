"""What a group's instances are launched from, and the key pair in it."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json, without_empty, without_none
from ..._common.errors import Problem, Refused
from ..._model.aws_instances import DEFAULT_VOLUME_TYPE, has_public_address, performance, root_volume
from ..._model.aws_names import instance_profile_name
from ..._model.context import Context
from ..._node.boot_script import meaning
from ..._pki.ssh import fingerprint
from ..._plan.resource import Resource
from ..._plan.values import Derived, Key
from ..._spec.cluster import Cluster, Group
from ..._spec.labels import cloud_tags, scaling_group_name
from ..._spec.validation.section import path_of
from ..tags import cluster_tags
from .facts import Facts, named_types
from .firewall import security_groups

_USER_DATA_LIMIT = 16384


def key_pair(cluster: Cluster) -> Resource | None:
    """An empty `sshKeyName` asks for no key. A named key is imported if it is missing, and otherwise left alone."""
    name = cluster.get("sshKeyName")
    if len(cluster.ssh_keys) > 1:
        raise Refused([Problem("SSHCredential", "instances on AWS take one SSH key; remove the others")])
    if name == "" or not cluster.ssh_keys:
        return Resource("key-pair", name, shared=True) if name else None
    tags = cluster_tags(cluster, cluster.name)
    settings = {"publicKey": cluster.ssh_keys[0], "tags": tags}
    if name:
        return Resource("key-pair", name, {}, settings)
    return Resource(
        "key-pair", f"kubernetes.{cluster.name}-{fingerprint(cluster.ssh_keys[0])}", {"tags": tags}, settings
    )


def launch_template(context: Context, group: Group, user_data: Any, key: Resource | None) -> Resource:
    cluster, tags = context.cluster, cloud_tags(context.cluster, group)
    profile = Key("instance-profile", instance_profile_name(cluster, group))
    data = {
        **_machine(context.facts, group),
        **_network(context, group),
        "IamInstanceProfile": {"Name": profile.name},
        "KeyName": key and key.name,
        "InstanceMarketOptions": _spot(group),
    }
    fields = {
        "data": without_none(data),
        "userData": Derived(_checked_meaning, user_data, path_of(group)),
        "instanceTags": tags,
        "tags": tags,
        "defaultVersion": "$Latest",
    }
    after = (profile, key.key) if key else (profile,)
    name = scaling_group_name(cluster, group)
    return Resource("launch-template", name, fields, {"script": user_data}, after, group=group.name, rolls=True)


def _checked_meaning(script: str, path: str) -> Json:
    data = script.encode()
    if len(data) > _USER_DATA_LIMIT:
        message = (
            f"its user data has {len(data)} bytes, and EC2 allows {_USER_DATA_LIMIT}; "
            "shorten additionalUserData, or set compressUserData"
        )
        raise Refused([Problem(path, message)])
    return meaning(data)


def _machine(facts: Facts, group: Group) -> Json:
    image, type_name = facts.images[group.spec["image"]], named_types(group)[0]
    local_disks = [
        {"DeviceName": f"/dev/sd{chr(ord('c') + index)}", "VirtualName": f"ephemeral{index}"}
        for index in range(facts.instance_types[type_name].local_disks)
    ]
    volumes = [{"DeviceName": volume["device"], "Ebs": _extra_volume(volume)} for volume in group.get("volumes", ())]
    return {
        "ImageId": image.id,
        "InstanceType": type_name,
        "BlockDeviceMappings": [{"DeviceName": image.root_device, "Ebs": root_volume(group)}, *local_disks, *volumes],
        "EbsOptimized": group.get("rootVolumeOptimization"),
        "CreditSpecification": without_empty({"CpuCredits": group.get("cpuCredits")}) or None,
        "Placement": without_empty({"Tenancy": group.get("tenancy")}) or None,
        "Monitoring": {"Enabled": group.get("detailedInstanceMonitoring", False)},
        "DisableApiTermination": False,
    }


def _extra_volume(spec: Json) -> Json:
    volume_type, encrypted = spec.get("type") or DEFAULT_VOLUME_TYPE, spec.get("encrypted", True)
    iops, throughput = performance(volume_type, None, None)
    volume = {
        "VolumeSize": spec["size"],
        "VolumeType": volume_type,
        "Iops": iops and spec.get("iops", iops),
        "Throughput": throughput and spec.get("throughput", throughput),
        "Encrypted": encrypted,
        "KmsKeyId": spec.get("key") if encrypted else None,
        "DeleteOnTermination": spec.get("deleteOnTermination", True),
    }
    return without_none(volume)


def _network(context: Context, group: Group) -> Json:
    ipv6 = any(subnet.get("ipv6CIDR") for subnet in context.cluster.subnets_of(group))
    interface = {
        "DeviceIndex": 0,
        "DeleteOnTermination": True,
        "AssociatePublicIpAddress": has_public_address(context.cluster, group),
        "Ipv6AddressCount": int(ipv6),
        "Groups": list(dict.fromkeys(security_groups(context, group))),
    }
    metadata = {
        "HttpTokens": group.get("instanceMetadata.httpTokens", "required"),
        "HttpPutResponseHopLimit": group.get("instanceMetadata.httpPutResponseHopLimit", 1),
        "HttpProtocolIpv6": "enabled" if ipv6 else "disabled",
    }
    return {"NetworkInterfaces": [interface], "MetadataOptions": metadata}


def _spot(group: Group) -> Json | None:
    """With a mixed instances policy, the price belongs to the auto scaling group."""
    if not group.get("maxPrice") or group.has("mixedInstancesPolicy"):
        return None
    options = {
        "MaxPrice": group.get("maxPrice"),
        "BlockDurationMinutes": group.get("spotDurationInMinutes"),
        "InstanceInterruptionBehavior": group.get("instanceInterruptionBehavior"),
    }
    return {"MarketType": "spot", "SpotOptions": without_none(options)}
