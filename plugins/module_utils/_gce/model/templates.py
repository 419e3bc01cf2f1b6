"""What a group's instances are made from. The fields are a template's properties, with its metadata as a map."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._common.data import Json, without_empty
from ..._model.gce_names import role_tag, suffixed, template_prefix
from ..._model.volumes import root_volume_size
from ..._node.boot_script import meaning
from ..._plan.resource import Resource
from ..._plan.values import Derived, Key
from ..._spec.cluster import Cluster, Group
from ..._spec.labels import ROLE_NAMES, cloud_tags
from ..._spec.subnets import uses_alias_ranges
from ..place import Place
from .disks import int64
from .identities import account_of
from .network import alias_range_key, stack_type, subnet_key, subnet_link

CLUSTER_KEY = "cluster-name"
GROUP_KEY = "kops-k8s-io-instance-group-name"
SCRIPT_KEYS = ("user-data", "startup-script")
# These come with GPUs, and so cannot move to another host while they run.
_ACCELERATED_FAMILIES = ("a2", "a3", "a4", "a4x", "g2", "g4")


def boot_data(scripts: dict[str, str]) -> Json:
    """What the scripts under these metadata keys mean."""
    return {key: meaning(script.encode()) for key, script in scripts.items() if script}


def instance_template(cluster: Cluster, group: Group, script: Any) -> Resource:
    subnet, account = cluster.subnets_of(group)[0], account_of(cluster, group)
    roles = [ROLE_NAMES[group.role], *(["master"] if group.is_control_plane else [])]
    scripts = {"startup-script" if cluster.get("cloudConfig.gceUseStartupScript") else "user-data": script}
    fields = {
        "machineType": group.spec["machineType"],
        "canIpForward": not uses_alias_ranges(cluster),
        "disks": [_boot_disk(cluster, group)],
        "networkInterfaces": [_interface(cluster, group, subnet)],
        "guestAccelerators": [
            {"acceleratorType": gpu.get("acceleratorType"), "acceleratorCount": gpu.get("acceleratorCount")}
            for gpu in group.get("guestAccelerators", ())
        ],
        "scheduling": _scheduling(group),
        "serviceAccounts": [{"email": account, "scopes": list(_scopes(group))}],
        "tags": {"items": [role_tag(cluster, role) for role in roles]},
        "labels": cloud_tags(cluster, group),
        "metadata": _metadata(cluster, group),
        "bootData": Derived(boot_data, scripts),
    }
    subnetwork = subnet_key(cluster, subnet)
    after = (subnetwork, alias_range_key(subnetwork.name, suffixed(cluster, "pods")), Key("service-account", account))
    name = template_prefix(cluster, group.name)
    return Resource("instance-template", name, fields, {"scripts": scripts}, after, group=group.name, rolls=True)


def _boot_disk(cluster: Cluster, group: Group) -> Json:
    return {
        "boot": True,
        "autoDelete": True,
        "deviceName": "persistent-disks-0",
        "mode": "READ_WRITE",
        "type": "PERSISTENT",
        "initializeParams": {
            "sourceImage": Place.of(cluster).image(group.spec["image"]),
            "diskSizeGb": int64(root_volume_size(group)),
            "diskType": group.get("rootVolumeType") or "pd-standard",
            "provisionedIops": int64(group.get("rootVolumeIops")),
            "provisionedThroughput": int64(group.get("rootVolumeThroughput")),
        },
    }


def _interface(cluster: Cluster, group: Group, subnet: Json) -> Json:
    public = group.get("associatePublicIp", group.is_bastion or subnet.get("type") in ("Public", "Utility"))
    pods = {
        "subnetworkRangeName": suffixed(cluster, "pods"),
        "ipCidrRange": f"/{cluster.get('kubeControllerManager.nodeCIDRMaskSize', 24)}",
    }
    return {
        "network": Place.of(cluster).network,
        "subnetwork": subnet_link(cluster, subnet),
        "stackType": stack_type(cluster),
        "accessConfigs": [{"type": "ONE_TO_ONE_NAT", "networkTier": "PREMIUM"}] if public else [],
        "aliasIpRanges": [pods] if uses_alias_ranges(cluster) else [],
    }


def _scheduling(group: Group) -> Json:
    spot = group.get("gcpProvisioningModel") == "SPOT"
    has_gpus = group.get("guestAccelerators") or group.spec["machineType"].partition("-")[0] in _ACCELERATED_FAMILIES
    return {
        "provisioningModel": "SPOT" if spot else "STANDARD",
        "preemptible": spot,
        "automaticRestart": not spot,
        "onHostMaintenance": "TERMINATE" if spot or has_gpus else "MIGRATE",
    }


def _scopes(group: Group) -> Iterator[str]:
    scopes = ["compute", "monitoring", "logging.write", "cloud-platform"]
    scopes.append("devstorage.read_write" if group.is_control_plane else "devstorage.read_only")
    scopes += ["ndev.clouddns.readwrite"] if group.has_api_server else []
    return (f"https://www.googleapis.com/auth/{scope}" for scope in scopes)


def _metadata(cluster: Cluster, group: Group) -> Json:
    return without_empty(
        {
            CLUSTER_KEY: cluster.name,
            GROUP_KEY: group.name,
            "ssh-keys": "\n".join(f"admin: {key.strip()}" for key in cluster.ssh_keys),
            "kube-env": group.role == "Node" and f"AUTOSCALER_ENV_VARS: {_autoscaler_hints(group)}",
        }
    )


def _autoscaler_hints(group: Group) -> str:
    """They let the cluster autoscaler judge a group that has no nodes."""
    hints = {
        "os_distribution": "cos" if group.spec["image"].startswith("cos-cloud/") else "ubuntu",
        "arch": "amd64",
        "os": "linux",
        "node_labels": ",".join(f"{key}={value}" for key, value in sorted(group.get("nodeLabels", {}).items())),
        "node_taints": ",".join(group.get("taints", ())),
    }
    return ";".join(f"{key}={value}" for key, value in hints.items() if value)
