"""Changing a running instance: its tags, its security groups and its metadata options."""

from __future__ import annotations

from collections.abc import Collection

from .._common.data import Json, dig, without_none
from .._model.blueprint import Settings, part_of
from .._sessions.aws import Api
from .blueprints import METADATA_OPTIONS, SECURITY_GROUPS, TAGS
from .tags import to_list

# An instance may end at any time, and takes its disks and interfaces along.
_ENDED = ("InvalidInstanceID.NotFound", "InvalidVolume.NotFound", "InvalidNetworkInterfaceID.NotFound")
_NEW_GROUP = ("InvalidGroup.NotFound", "InvalidSecurityGroupID.NotFound")


def amend_machine(ec2: Api, machine: Json, own_devices: Collection[str], changes: Settings) -> None:
    """`own_devices` names the disks that came from its template. etcd's and the pods' volumes keep their tags."""
    interfaces = sorted(machine.get("NetworkInterfaces", ()), key=lambda each: dig(each, "Attachment.DeviceIndex", 0))
    devices = (device for device in machine.get("BlockDeviceMappings", ()) if device["DeviceName"] in own_devices)
    disks = [device["Ebs"]["VolumeId"] for device in devices if "Ebs" in device]
    tagged = [machine["InstanceId"], *disks, *(interface["NetworkInterfaceId"] for interface in interfaces[:1])]
    _retag(ec2, tagged, part_of(changes, TAGS))
    if interfaces and (groups := part_of(changes, SECURITY_GROUPS)):
        _regroup(ec2, interfaces, groups)
    if options := without_none(part_of(changes, METADATA_OPTIONS)):
        ec2.optional("modify_instance_metadata_options", _ENDED, InstanceId=machine["InstanceId"], **options)


def _retag(ec2: Api, resources: list[str], changes: Json) -> None:
    """Removals come first, as a resource has at most 50 tags."""
    if removed := [{"Key": key} for key, value in changes.items() if value is None]:
        ec2.optional("delete_tags", _ENDED, Resources=resources, Tags=removed)
    if added := without_none(changes):
        ec2.optional("create_tags", _ENDED, Resources=resources, Tags=to_list(added))


def _groups_of(interface: Json) -> set[str]:
    return {group["GroupId"] for group in interface.get("Groups", ())}


def _regroup(ec2: Api, interfaces: list[Json], changes: Json) -> None:
    """A network add-on gives the pods' interfaces the groups of the first, so those that have them follow it.

    The first comes last, or a run after a kill could not tell them. Groups that others have attached stay.
    """
    present = _groups_of(interfaces[0])
    wanted = (present - changes.keys()) | without_none(changes).keys()
    for interface in reversed(interfaces) if wanted != present else ():
        if _groups_of(interface) == present:
            query = {"NetworkInterfaceId": interface["NetworkInterfaceId"], "Groups": sorted(wanted)}
            ec2.optional("modify_network_interface_attribute", _ENDED, retry_on=_NEW_GROUP, **query)
