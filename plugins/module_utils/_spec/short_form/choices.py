"""The options of a task with the gaps filled, and the combinations that make no sense."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._common.data import Json, without_none
from ..._common.errors import Problem, refuse
from ..cluster import Cluster
from ..validation.formats import aws_zone
from .given import is_blank, named_options
from .options import MAY_BE_EMPTY, OPTIONS

_CLOUD_OF_STORE = {"s3": "aws", "gs": "gce", "swift": "openstack"}
_ONLY_ON = {
    **dict.fromkeys(
        ("api_loadbalancer_class", "api_ssl_certificate", "control_plane_tenancy", "node_tenancy"), ("aws",)
    ),
    **dict.fromkeys(("egress", "utility_subnets"), ("aws", "openstack")),
    **dict.fromkeys(("project", "gce_service_account"), ("gce",)),
    **{name: ("openstack",) for name in OPTIONS if name.startswith("os_")},
}
_NEEDS = {
    "bastion_image": "bastion",
    "os_lb_floating_subnet": "api_loadbalancer_type",
    "os_octavia": "api_loadbalancer_type",
    "os_octavia_provider": "os_octavia",
}
_LEAST = {
    "api_server_count": 0,
    "control_plane_count": 1,
    "control_plane_volume_size": 1,
    "node_count": 0,
    "node_volume_size": 1,
}


def choices_from(options: Json, state_store: str) -> Json:
    """For a new cluster. Holds only what was given or has a default."""
    given = named_options(options, OPTIONS, MAY_BE_EMPTY)
    defaults = {
        "cloud": _CLOUD_OF_STORE.get(state_store.partition(":")[0]),
        "networking": "cilium",
        "topology": "private" if given.get("ipv6") else "public",
        "dns": "public" if "dns_zone" in given else "none",
        "admin_access": ["0.0.0.0/0", "::/0"],
    }
    choices = without_none(defaults) | given
    refuse([*_blank_access(options), *choice_problems(choices)])
    return choices


def choice_problems(choices: Json) -> list[Problem]:
    return [*_missing(choices), *_misplaced(choices), *_contradictions(choices), *_wrong_zones(choices)]


def version_problems(cluster: Cluster) -> Iterator[Problem]:
    if cluster.has("kubernetesVersion") and not re.search(r"\d+\.\d+\.\d+", cluster.spec["kubernetesVersion"]):
        yield Problem("kubernetes_version", 'must be a full version in quotes, such as "1.34.3"')


def _blank_access(options: Json) -> Iterator[Problem]:
    """An empty variable must not fall back to the default, which is open to all."""
    for name in ("admin_access", "ssh_access"):
        if options.get(name) is not None and is_blank(options[name]):
            yield Problem(name, "is an empty text; give the address ranges, or [] to allow none")


def _missing(choices: Json) -> Iterator[Problem]:
    if choices.get("cloud") not in OPTIONS["cloud"]["choices"]:
        yield Problem("cloud", "must be aws, gce or openstack, and the state store does not tell which; name one")
    if not choices.get("zones"):
        remedy = "check name and state_store, or give a new cluster at least one zone, such as us-east-1a"
        yield Problem("zones", f"is missing, and no cluster of this name is stored; {remedy}")
    if choices.get("cloud") == "gce" and "project" not in choices:
        yield Problem("project", "is missing; name the Google Cloud project")
    if choices.get("instance_manager") == "karpenter" and "discovery_store" not in choices:
        yield Problem("discovery_store", "is missing; Karpenter needs a public bucket for service-account tokens")
    for name, needed in _NEEDS.items():
        if choices.get(name) and not choices.get(needed):
            yield Problem(name, f"has no effect without {needed}; add that, or remove this")


def _misplaced(choices: Json) -> Iterator[Problem]:
    cloud = choices.get("cloud")
    for name, clouds in _ONLY_ON.items():
        if cloud and choices.get(name) and cloud not in clouds:
            yield Problem(name, f"has no effect on {cloud}; remove it")
    for name in ("control_plane_size", "node_size", *(["subnets"] if cloud == "gce" else [])):
        if cloud != "aws" and len(choices.get(name, ())) > 1:
            yield Problem(name, f"takes a single value on {cloud}; keep one")
    for name in ("bastion", "utility_subnets"):
        if choices.get(name) and choices["topology"] != "private":
            yield Problem(name, "needs a private topology; add `topology: private`, or remove this")


def _wrong_zones(choices: Json) -> Iterator[Problem]:
    if choices.get("cloud") != "aws":
        return
    zones = [(name, zone) for name in ("zones", "control_plane_zones") for zone in choices.get(name, ())]
    if malformed := [Problem(name, fault) for name, zone in zones if (fault := aws_zone(zone))]:
        yield from malformed
    elif len(regions := sorted({zone[:-1] for _name, zone in zones})) > 1:
        yield Problem("zones", f"lie in {' and '.join(regions)}; name zones of one region")


def _contradictions(choices: Json) -> Iterator[Problem]:
    for name, least in _LEAST.items():
        if choices.get(name, least) < least:
            yield Problem(name, f"must be at least {least}")
    for name in ("zones", "control_plane_zones"):
        if len(set(choices.get(name, ()))) < len(choices.get(name, ())):
            yield Problem(name, "names a zone twice; keep one of each")
    zone_count = len(choices.get("control_plane_zones", ()))
    if choices.get("control_plane_count", zone_count) < zone_count:
        yield Problem("control_plane_count", f"is less than the {zone_count} control_plane_zones; raise or remove it")
    if choices["topology"] == "private" and choices["networking"] == "kubenet":
        yield Problem("networking", "kubenet does not work in a private topology; choose another, such as cilium")
    key = choices.get("ssh_public_key")
    if key and not key.lstrip().startswith(("ssh-", "ecdsa-", "sk-")):
        yield Problem("ssh_public_key", "must be the text of a public key; read a .pub file with the `file` lookup")
