"""A launch template's version by its meaning, and which parts of it a running instance can take up."""

from __future__ import annotations

import base64
from typing import Any

from .._common.data import Json
from .._model.blueprint import Blueprint, Comparison, named
from .._node.boot_script import meaning
from .._node.outline import split_config_digest
from .._plan.diff import Path, differences
from .tags import to_map

TAGS, SECURITY_GROUPS, METADATA_OPTIONS = "tags", "securityGroups", "instanceMetadata"
_OPTIONS = ("HttpTokens", "HttpPutResponseHopLimit")
IN_PLACE_PATHS: tuple[Path, ...] = (
    ("instanceTags",),
    ("data", "NetworkInterfaces", 0, "Groups"),
    *(("data", "MetadataOptions", option) for option in _OPTIONS),
)
_DEFAULTS = [
    ("DisableApiTermination", False),
    ("HttpEndpoint", "enabled"),
    ("Ipv6AddressCount", 0),
    ("Monitoring", {"Enabled": False}),
    ("State", "applied"),
]


def comparable_data(value: Any, key: str = "") -> Any:
    """Template data without AWS's defaults, and without order where that means nothing."""
    if key == "BlockDeviceMappings":
        return {device["DeviceName"]: comparable_data({**device, "DeviceName": None}) for device in value}
    if key == "MaxPrice":
        return float(value)
    if isinstance(value, list):
        return sorted(value) if key == "Groups" else [comparable_data(item) for item in value]
    if isinstance(value, dict):
        given = {name: item for name, item in value.items() if item not in (None, [], {})}
        return {name: comparable_data(item, name) for name, item in given.items() if (name, item) not in _DEFAULTS}
    return value


def version_fields(version_data: Json) -> tuple[Json, bytes]:
    """In the shape of the wanted ones, and the boot script."""
    data = dict(version_data)
    script = base64.b64decode(data.pop("UserData", ""))
    by_type = {item["ResourceType"]: item.get("Tags") for item in data.pop("TagSpecifications", ())}
    return {"data": data, "userData": meaning(script), "instanceTags": to_map(by_type.get("instance"))}, script


def _parted(fields: Json) -> tuple[Blueprint, Json]:
    """The second part is what only a new instance can have."""
    data = comparable_data(fields["data"])
    groups = data.get("NetworkInterfaces", [{}])[0].pop("Groups", ())
    options = data.get("MetadataOptions", {})
    settings = {
        **named(TAGS, fields["instanceTags"]),
        **named(SECURITY_GROUPS, dict.fromkeys(groups, "attached")),
        **named(METADATA_OPTIONS, {name: options.pop(name) for name in _OPTIONS if name in options}),
    }
    config, user_data = split_config_digest(fields["userData"])
    return Blueprint(config, settings), data | {"UserData": user_data}


def compared(booted: Json, wanted: Json) -> Comparison:
    """Only the fields' names come out, as user data can hold secrets."""
    (has, old), (wants, new) = _parted(booted), _parted(wanted)
    return Comparison(has, wants, tuple(difference.field for difference in differences(old, new)))
