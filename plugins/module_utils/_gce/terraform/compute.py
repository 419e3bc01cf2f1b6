"""Templates, managed instance groups and etcd's disks, in Terraform's terms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..._model.gce_names import dashed
from ..._plan.resource import Resource
from ..._store.formats import TEXT
from ..._terraform.files import OutputFile
from ..._terraform.hcl import Expression, Map
from ..._terraform.module import Module
from ..place import last
from .identities import email
from .network import linked, named

_TEMPLATE = "google_compute_instance_template"


def _number(text: str | None) -> int | None:
    return int(text) if text else None


def _disk(module: Module, disk: Resource) -> Json:
    fields = disk.fields
    return {
        "name": disk.name,
        "zone": disk.settings["zone"],
        "type": last(fields["type"]),
        "size": _number(fields["sizeGb"]),
        "provisioned_iops": _number(fields.get("provisionedIops")),
        "provisioned_throughput": _number(fields.get("provisionedThroughput")),
        "labels": Map(fields["labels"]),
    }


def _boot_disk(disk: Json) -> Json:
    """kOps writes the empty values too."""
    source = disk["initializeParams"]
    return {
        "boot": disk["boot"],
        "auto_delete": disk["autoDelete"],
        "device_name": disk["deviceName"],
        "mode": disk["mode"],
        "type": disk["type"],
        "source_image": source["sourceImage"],
        "disk_type": source["diskType"],
        "disk_size_gb": _number(source["diskSizeGb"]),
        "provisioned_iops": _number(source["provisionedIops"]) or 0,
        "provisioned_throughput": _number(source["provisionedThroughput"]) or 0,
        "disk_name": "",
        "interface": "",
        "source": "",
    }


def _interface(module: Module, interface: Json) -> Json:
    ranges = [
        {"subnetwork_range_name": each["subnetworkRangeName"], "ip_cidr_range": each["ipCidrRange"]}
        for each in interface["aliasIpRanges"]
        if module.writes_beyond_kops("The instances' alias range for spec.networking.gcp")
    ]
    return {
        "network": named(module, "network", interface["network"]),
        "subnetwork": named(module, "subnetwork", interface["subnetwork"]),
        "stack_type": interface["stackType"],
        "access_config": [{} for _each in interface["accessConfigs"]],
        "alias_ip_range": ranges,
    }


def _metadata(module: Module, template: Resource) -> Iterator[tuple[str, Any]]:
    name, found = _template_name(module, template), module.found(template)
    for key, text in template.fields["metadata"].items():
        is_long = "\n" in text
        yield key, module.read(_TEMPLATE, name, f"metadata_{key}", OutputFile(text, TEXT)) if is_long else text
    for key, wanted in template.settings["scripts"].items():
        former = found.outputs["scripts"].get(key, "") if found else ""
        script = module.boot_script(template, wanted, former.encode())
        if script.content:
            yield key, module.read(_TEMPLATE, name, f"metadata_{key}", script)


def _template(module: Module, template: Resource) -> Json:
    fields, scheduling = template.fields, template.fields["scheduling"]
    return {
        "name_prefix": f"{template.name}-",
        "machine_type": fields["machineType"],
        "can_ip_forward": fields["canIpForward"],
        "tags": fields["tags"]["items"],
        "labels": Map(fields["labels"]),
        "metadata": Map(dict(_metadata(module, template))),
        "disk": list(map(_boot_disk, fields["disks"])),
        "network_interface": [_interface(module, each) for each in fields["networkInterfaces"]],
        "guest_accelerator": [
            {"type": each["acceleratorType"], "count": each["acceleratorCount"]} for each in fields["guestAccelerators"]
        ],
        "scheduling": {
            "automatic_restart": scheduling["automaticRestart"],
            "on_host_maintenance": scheduling["onHostMaintenance"],
            "preemptible": scheduling["preemptible"],
            "provisioning_model": scheduling["provisioningModel"],
        },
        "service_account": [
            {"email": email(module, each["email"]), "scopes": each["scopes"]} for each in fields["serviceAccounts"]
        ],
        "lifecycle": {
            "create_before_destroy": True,
            # An imported template has a name but no prefix, and would be replaced for that.
            "ignore_changes": [Expression("name_prefix")] if module.evidence.was_direct else None,
        },
    }


def _template_name(module: Module, template: Resource) -> str:
    return dashed(f"{template.group}-{module.cluster.name}")


def _manager(module: Module, manager: Resource) -> Json:
    fields, policy = manager.fields, manager.fields["updatePolicy"]
    found = module.found(manager)
    if found and not fields["targetSize"] <= found.fields["targetSize"] <= manager.settings["most"]:
        module.warnings.append(
            f"Terraform does not resize {manager.name}, which has {found.fields['targetSize']} instances. "
            f"Give it between {fields['targetSize']} and {manager.settings['most']} yourself."
        )
    return {
        "name": manager.name,
        "zone": manager.settings["zone"],
        "base_instance_name": fields["baseInstanceName"],
        "target_size": fields["targetSize"],
        "target_pools": [named(module, "target-pool", link) for link in fields["targetPools"]],
        "list_managed_instances_results": fields["listManagedInstancesResults"],
        "version": {"instance_template": module.link(fields["instanceTemplate"])},
        "update_policy": {"type": policy["type"], "minimal_action": policy["minimalAction"]},
        # The size belongs to whoever scales the group.
        "lifecycle": {"ignore_changes": [Expression("target_size")]},
    }


COMPUTE = {
    "disk": linked("google_compute_disk", _disk),
    "instance-template": linked(_TEMPLATE, _template, _template_name, "self_link"),
    "group-manager": linked("google_compute_instance_group_manager", _manager),
}
