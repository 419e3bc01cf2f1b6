"""An instance template by its meaning, and which parts of it a running instance can take up."""

from __future__ import annotations

from .._common.data import Json
from .._model.blueprint import Blueprint, Comparison, named
from .._node.outline import split_config_digest
from .._plan.diff import Path, differences
from .compute import metadata_of
from .model.templates import SCRIPT_KEYS, boot_data
from .resources.shape import shaped

# Only the cluster autoscaler reads it.
_HINTS = "kube-env"
IN_PLACE_PATHS: tuple[Path, ...] = (("labels",), ("metadata", _HINTS))


def _keys(names: str, **nested: object) -> Json:
    return dict.fromkeys(names.split()) | nested


# The properties that a spec decides. Google and kOps each add others, which differ between templates that are alike.
MACHINE_SHAPE = _keys(
    "machineType canIpForward",
    disks=[
        _keys(
            "boot autoDelete deviceName mode type",
            initializeParams=_keys("sourceImage diskSizeGb diskType provisionedIops provisionedThroughput"),
        )
    ],
    networkInterfaces=[
        _keys(
            "network subnetwork stackType",
            accessConfigs=[_keys("type networkTier")],
            aliasIpRanges=[_keys("subnetworkRangeName ipCidrRange")],
        )
    ],
    guestAccelerators=[_keys("acceleratorType acceleratorCount")],
    scheduling=_keys("provisioningModel preemptible automaticRestart onHostMaintenance"),
    serviceAccounts=[_keys("email scopes")],
    tags=_keys("items"),
)


def template_fields(template: Json) -> tuple[Json, dict[str, str]]:
    """In the shape of the wanted ones, and the boot scripts as text."""
    metadata = metadata_of(template["properties"])
    scripts = {key: metadata.pop(key) for key in SCRIPT_KEYS if key in metadata}
    return template["properties"] | {"metadata": metadata, "bootData": boot_data(scripts)}, scripts


def without_taints(properties: Json) -> dict[str, str]:
    return {key: value for key, value in properties.get("labels", {}).items() if "/node-template/taint/" not in key}


def significant(fields: Json) -> Json:
    """Neither the order of SSH keys nor the space around them is worth a roll."""
    keys = sorted(filter(None, map(str.strip, fields["metadata"].get("ssh-keys", "").splitlines())))
    return fields | {"labels": without_taints(fields), "metadata": fields["metadata"] | {"ssh-keys": keys or None}}


def _parted(template: Json) -> tuple[Blueprint, Json]:
    """The second part is what only a new instance can have."""
    fields = significant(template)
    metadata = dict(fields["metadata"])
    hints = {_HINTS: metadata.pop(_HINTS)} if _HINTS in metadata else {}
    scripts = {key: split_config_digest(facts) for key, facts in fields["bootData"].items()}
    config = next((digest for digest, _facts in scripts.values()), "")
    metadata |= {key: facts for key, (_digest, facts) in scripts.items()}
    settings = named("labels", fields["labels"]) | named("metadata", hints)
    return Blueprint(config, settings), shaped(fields, MACHINE_SHAPE) | {"metadata": metadata}


def compared(booted: Json, wanted: Json, is_tied_to_former: bool) -> Comparison:
    """Only the fields' names come out, as boot scripts can hold secrets."""
    (has, old), (wants, new) = _parted(booted), _parted(wanted)
    return Comparison(has, wants, tuple(difference.field for difference in differences(old, new)), is_tied_to_former)
