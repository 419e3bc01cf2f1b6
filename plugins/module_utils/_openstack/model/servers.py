"""Servers, their server groups and the key pair."""

from __future__ import annotations

import base64
import functools
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._common.data import Json, without_none
from ..._common.errors import Problem, Refused
from ..._node import boot_script
from ..._node.outline import split_config_digest
from ..._pki.ssh import fingerprint
from ..._plan.resource import Resource
from ..._plan.values import Derived, Key, Ref
from ..._spec.cluster import Cluster, Group
from ..._spec.labels import cloud_tags
from .. import names
from ..marks import boot_marks
from .facts import Facts
from .places import Place, places

_USER_DATA_LIMIT = 65535  # in Base64
_METADATA_LIMIT = 255


def key_pair(cluster: Cluster) -> Resource:
    given = cluster.get("sshKeyName")
    if not cluster.ssh_keys:
        return Resource("key-pair", names.key_pair_name(given), shared=True)
    key = cluster.ssh_keys[0]
    name = names.key_pair_name(given or f"kubernetes.{cluster.name}-{fingerprint(key)}")
    return Resource("key-pair", name, {"fingerprint": fingerprint(key)}, {"public_key": key})


def server_groups(cluster: Cluster) -> Iterator[Resource]:
    """Of instance groups that share one, the first decides its policy."""
    policies = {
        names.server_group_name(cluster, group): names.annotation(group, "serverGroupAffinity", "anti-affinity")
        for group in reversed(cluster.groups)
    }
    return (Resource("server-group", name, {"policies": [policy]}) for name, policy in policies.items())


def _tags(cluster: Cluster, group: Group) -> dict[str, str]:
    return {re.sub(r"[^a-zA-Z0-9_:. -]", "_", key).lower(): value for key, value in cloud_tags(cluster, group).items()}


def group_metadata(cluster: Cluster, group: Group, facts: Facts) -> dict[str, str]:
    marks = {
        names.OWNER_KEY: None if group.is_bastion else cluster.name,
        names.CLUSTER_KEY: cluster.name,
        names.NETWORK_KEY: facts.network["name"] if facts.network else cluster.name,
        names.GROUP_KEY: group.name,
        names.ROLE_KEY: group.role,
        **{name: names.annotation(group, name) for name in ("osVolumeBoot", "osVolumeSize")},
    }
    return _tags(cluster, group) | without_none(marks)


def servers(cluster: Cluster, facts: Facts, user_data: Mapping[str, Any], after: tuple[Key, ...]) -> Iterator[Resource]:
    key = key_pair(cluster)
    for group in cluster.groups:
        image = facts.images[group.name]
        body = {
            "flavorRef": facts.flavors[group.name]["id"],
            "imageRef": image["id"],
            "key_name": key.name,
            "config_drive": names.setting(cluster, "metadata.configDrive", False),
            "metadata": group_metadata(cluster, group, facts),
            "block_device_mapping_v2": _boot_volume(group, image),
        }
        meaning = functools.cache(functools.partial(_user_data_meaning, group))
        for place in places(cluster, group):
            script = user_data[group.name]
            yield _server(place, without_none(body), script, Derived(meaning, script), (*after, key.key))


def _server(place: Place, shared: Json, user_data: Any, meaning: Derived, after: tuple[Key, ...]) -> Resource:
    cluster, group = place.cluster, place.group
    server_group = names.server_group_name(cluster, group)
    body = shared | {"availability_zone": place.zone, "metadata": shared["metadata"] | {names.NAME_KEY: place.name}}
    subnet = Ref("subnet", names.subnet_name(cluster, place.subnet))
    # An image that is uploaded again under its name outdates nothing, so names stand for IDs.
    by_names = body | {"flavorRef": group.get("machineType"), "imageRef": group.get("image")}
    fields = {
        "flavor": group.get("machineType"),
        "image": group.get("image"),
        "zone": place.zone,
        "generation": names.generations(cluster, group),
        "blueprint": Derived(_digest, by_names, server_group, subnet, meaning),
    }
    settings = {
        "body": body,
        "user_data": user_data,
        "boot_marks": Derived(_boot_marks, by_names, list(_tags(cluster, group)), server_group, subnet, meaning),
        "home": {names.HOME_KEY: home} if 0 < len(home := cluster.get("configBase", "")) <= _METADATA_LIMIT else {},
        "port": place.port(),
        "port_fits": Derived(str.__eq__, place.port("subnet"), subnet),
        "server_group": Ref("server-group", server_group),
    }
    return Resource("server", place.name, fields, settings, after, group=group.name, outdates=(group.name,))


def _boot_marks(body: Json, tags: list[str], server_group: str, subnet: str, meaning: Json) -> dict[str, str]:
    config, script = split_config_digest(meaning)
    untagged = {key: value for key, value in body["metadata"].items() if key not in tags}
    return boot_marks(_digest(body | {"metadata": untagged}, server_group, subnet, script), config, tags)


def _boot_volume(group: Group, image: Json) -> list[Json] | None:
    if names.annotation(group, "osVolumeBoot") not in ("true", "enabled"):
        return None
    size = int(names.annotation(group, "osVolumeSize") or image.get("min_disk", 0))
    device = {"source_type": "image", "uuid": image["id"], "destination_type": "volume", "volume_size": size}
    return [device | {"boot_index": 0, "delete_on_termination": True}]


def _user_data_meaning(group: Group, text: str) -> Json:
    if (size := len(base64.b64encode(text.encode()))) > _USER_DATA_LIMIT:
        message = f"the user data comes to {size} bytes in Base64, and Nova takes {_USER_DATA_LIMIT}"
        path = f"InstanceGroup {group.name}: spec.additionalUserData"
        raise Refused([Problem(path, f"{message}; move content to fileAssets or hooks")])
    return boot_script.meaning(text.encode())


def _digest(body: Json, *others: Any) -> str:
    """Of all that a server is made from. Credentials enter it only concealed."""
    devices = [device["volume_size"] for device in body.get("block_device_mapping_v2", ())]
    text = json.dumps([body | {"block_device_mapping_v2": devices}, *others], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
