"""Launch templates, auto scaling groups, etcd's volumes and the SSH key, in Terraform's terms."""

from __future__ import annotations

from ..._common.data import Json, dig
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._spec.labels import ROLE_NAMES
from ..._store.formats import TEXT
from ..._terraform.files import OutputFile
from ..._terraform.hcl import Expression, Map
from ..._terraform.module import Module, Translation
from ..model.autoscaling_groups import WARM_POOL_HOOK
from .network import tags


def _volume(module: Module, volume: Resource) -> Json:
    fields = volume.fields
    return {
        "availability_zone": fields["zone"],
        "size": fields["size"],
        "type": fields["type"],
        "iops": fields.get("iops"),
        "throughput": fields.get("throughput"),
        "encrypted": fields["encrypted"],
        "kms_key_id": fields.get("kmsKey"),
        **tags(volume),
        **_as_the_account_has_it(module, volume),
    }


def _as_the_account_has_it(module: Module, volume: Resource) -> Json:
    """An account may encrypt every volume by default. Terraform would replace such a one to make it plain."""
    found = module.found(volume)
    return {"encrypted": True} if found and found.fields.get("encrypted") else {}


def _key_pair(module: Module, key: Resource) -> Json:
    public_key = OutputFile(key.settings["publicKey"], TEXT)
    return {
        "key_name": key.name,
        "public_key": module.read("aws_key_pair", _key_name(module, key), "public_key", public_key),
        "tags": Map(key.settings["tags"]),
        # The provider does not read an imported key's text, and would replace the key for that.
        "lifecycle": {"ignore_changes": [Expression("public_key")]} if module.evidence.was_direct else None,
    }


def _key_name(module: Module, key: Resource) -> str:
    return key.name.replace(":", "")


def _device(module: Module, template: Resource, device: Json) -> Json:
    if (disk := device.get("Ebs")) is None:
        return {"device_name": device["DeviceName"], "virtual_name": device["VirtualName"]}
    setting = f"InstanceGroup[{template.group}].spec.volumes.deleteOnTermination"
    return {
        "device_name": device["DeviceName"],
        "ebs": {
            "volume_type": disk["VolumeType"],
            "volume_size": disk["VolumeSize"],
            "iops": disk.get("Iops"),
            "throughput": disk.get("Throughput"),
            "encrypted": disk["Encrypted"],
            "kms_key_id": disk.get("KmsKeyId"),
            "delete_on_termination": disk["DeleteOnTermination"] or not module.writes_beyond_kops(setting),
        },
    }


def _market(market: Json) -> Json:
    options = market["SpotOptions"]
    return {
        "market_type": market["MarketType"],
        "spot_options": {
            "max_price": options["MaxPrice"],
            "block_duration_minutes": options.get("BlockDurationMinutes"),
            "instance_interruption_behavior": options.get("InstanceInterruptionBehavior"),
        },
    }


def _user_data(module: Module, template: Resource) -> Expression | None:
    found = module.found(template)
    script = module.boot_script(template, template.settings["script"], found.outputs["script"] if found else None)
    if not script.content:  # a bastion's
        return None
    return module.read("aws_launch_template", template.name, "user_data", script, "filebase64")


def _stays_as_applied_directly(module: Module, template: Resource) -> bool:
    """A direct apply leaves the metadata endpoint at its default. Spelling that out would outdate every instance."""
    found = module.found(template)
    is_implicit = found and not dig(found.fields, "data.MetadataOptions.HttpEndpoint")
    return bool(is_implicit and module.evidence.was_direct and template.key not in module.changing)


def _launch_template(module: Module, template: Resource) -> Json:
    data = template.fields["data"]
    interface, metadata = data["NetworkInterfaces"][0], data["MetadataOptions"]
    credits, tenancy = dig(data, "CreditSpecification.CpuCredits"), dig(data, "Placement.Tenancy")
    return {
        "name": template.name,
        "image_id": data["ImageId"],
        "instance_type": data["InstanceType"],
        "key_name": module.link(Key("key-pair", data["KeyName"])) if "KeyName" in data else None,
        "ebs_optimized": data.get("EbsOptimized"),
        "user_data": _user_data(module, template),
        "block_device_mappings": [_device(module, template, device) for device in _in_order(data)],
        "credit_specification": credits and {"cpu_credits": credits},
        "iam_instance_profile": {"name": module.link(Key("instance-profile", data["IamInstanceProfile"]["Name"]))},
        "instance_market_options": _market(data["InstanceMarketOptions"]) if "InstanceMarketOptions" in data else None,
        "metadata_options": {
            "http_endpoint": None if _stays_as_applied_directly(module, template) else "enabled",
            "http_protocol_ipv6": metadata["HttpProtocolIpv6"],
            "http_put_response_hop_limit": metadata["HttpPutResponseHopLimit"],
            "http_tokens": metadata["HttpTokens"],
        },
        "monitoring": {"enabled": data["Monitoring"]["Enabled"]},
        "network_interfaces": {
            "associate_public_ip_address": interface["AssociatePublicIpAddress"],
            "delete_on_termination": interface["DeleteOnTermination"],
            "ipv6_address_count": interface["Ipv6AddressCount"],
            "security_groups": module.links(interface["Groups"]),
        },
        "placement": tenancy and {"tenancy": tenancy},
        "tag_specifications": [
            {"resource_type": tagged, "tags": Map(template.fields["instanceTags"])}
            for tagged in ("instance", "volume", "network-interface")
        ],
        **tags(template),
        "lifecycle": {"create_before_destroy": True},
    }


def _in_order(data: Json) -> list[Json]:
    """As kOps has them, since Terraform takes another order for a change: the root, other volumes, local disks."""
    root, *others = data["BlockDeviceMappings"]
    return [root, *sorted(others, key=lambda device: ("Ebs" not in device, device["DeviceName"]))]


def _requirements(requirements: Json) -> Json:
    def bounds(name: str) -> Json:
        return {"min": requirements[name]["Min"], "max": requirements[name].get("Max")}

    return {
        "burstable_performance": requirements["BurstablePerformance"],
        "excluded_instance_types": requirements.get("ExcludedInstanceTypes"),
        "vcpu_count": bounds("VCpuCount"),
        "memory_mib": bounds("MemoryMiB"),
    }


def _launching(module: Module, group: Resource) -> Json:
    template, mixed = group.fields["launchTemplate"]["LaunchTemplateId"], group.fields["mixedInstances"]
    version = module.link(template, "latest_version") if module.manages(template.key) else "$Latest"
    if mixed is None:
        return {"launch_template": {"id": module.link(template), "version": version}}
    overrides: list[Json] = []
    for override in mixed["overrides"]:
        if "InstanceType" in override:
            overrides.append({"instance_type": override["InstanceType"]})
        elif module.writes_beyond_kops(f"InstanceGroup[{group.group}].spec.mixedInstancesPolicy.instanceRequirements"):
            overrides.append({"instance_requirements": _requirements(override["InstanceRequirements"])})
    distribution = mixed["distribution"]
    policy = {
        "instances_distribution": {
            "on_demand_allocation_strategy": distribution.get("OnDemandAllocationStrategy"),
            "on_demand_base_capacity": distribution.get("OnDemandBaseCapacity"),
            "on_demand_percentage_above_base_capacity": distribution.get("OnDemandPercentageAboveBaseCapacity"),
            "spot_allocation_strategy": distribution.get("SpotAllocationStrategy"),
            "spot_instance_pools": distribution.get("SpotInstancePools"),
            "spot_max_price": distribution.get("SpotMaxPrice", ""),
        },
        "launch_template": {
            "launch_template_specification": {"launch_template_id": module.link(template), "version": version},
            "override": overrides,
        },
    }
    return {"mixed_instances_policy": policy}


def _add_hooks(module: Module, group: Resource) -> None:
    found = module.found(group)
    for name, hook in group.fields["hooks"].items():
        arguments = {
            "name": name,
            "autoscaling_group_name": module.link(group.key),
            "lifecycle_transition": hook["LifecycleTransition"],
            "heartbeat_timeout": hook["HeartbeatTimeout"],
            "default_result": hook["DefaultResult"],
        }
        identity = f"{group.name}/{name}" if found and name in (found.fields.get("hooks") or ()) else None
        own_name = f"{name}-{group.group}" if name == WARM_POOL_HOOK else name
        module.add(group, "aws_autoscaling_lifecycle_hook", own_name, arguments, identity)


def _add_outputs(module: Module, group: Resource, role: str) -> None:
    template = module.evidence.wanted[group.fields["launchTemplate"]["LaunchTemplateId"].key]
    security_groups = template.fields["data"]["NetworkInterfaces"][0]["Groups"]
    module.output_items(f"{role}_autoscaling_group_ids", [module.link(group.key)])
    module.output_items(f"{role}_security_group_ids", module.links(security_groups))
    if role == "node":
        module.output_items("node_subnet_ids", module.links(group.fields["subnets"]))


def _autoscaling_group(module: Module, group: Resource) -> Json:
    fields, pool, spec = group.fields, group.fields["warmPool"], module.cluster.groups_by_name[group.group or ""]
    _add_hooks(module, group)
    _add_outputs(module, group, "master" if spec.is_control_plane else ROLE_NAMES[spec.role])
    return {
        "name": group.name,
        "min_size": fields["minSize"],
        "max_size": fields["maxSize"],
        "max_instance_lifetime": fields["maxInstanceLifetime"],
        "protect_from_scale_in": fields["instanceProtection"],
        "capacity_rebalance": spec.get("capacityRebalance"),
        "vpc_zone_identifier": module.links(fields["subnets"]),
        "load_balancers": module.links(fields["loadBalancers"]),
        "target_group_arns": module.links(fields["targetGroups"]),
        "suspended_processes": sorted(fields["suspendedProcesses"]),
        "metrics_granularity": "1Minute",
        "enabled_metrics": sorted(fields["metrics"]),
        **_launching(module, group),
        "warm_pool": pool
        and {"min_size": pool["MinSize"], "max_group_prepared_capacity": pool.get("MaxGroupPreparedCapacity")},
        "tag": [
            {"key": key, "value": value, "propagate_at_launch": True} for key, value in sorted(fields["tags"].items())
        ],
    }


COMPUTE = {
    "volume": Translation(
        "aws_ebs_volume",
        _volume,
        lambda module, volume: f"ebs-{volume.name}" if volume.name[0].isdigit() else volume.name,
    ),
    "key-pair": Translation("aws_key_pair", _key_pair, _key_name, identity=lambda module, key, found: key.name),
    "launch-template": Translation("aws_launch_template", _launch_template),
    "autoscaling-group": Translation("aws_autoscaling_group", _autoscaling_group),
}
