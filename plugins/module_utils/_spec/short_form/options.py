"""The short form's options, as an argument spec. None has a default, so None always means "not given"."""

from __future__ import annotations

from typing import Any

_TEXT: dict[str, Any] = {"type": "str"}
_TEXTS: dict[str, Any] = {"type": "list", "elements": "str"}
_NUMBER: dict[str, Any] = {"type": "int"}
_SWITCH: dict[str, Any] = {"type": "bool"}


def _one_of(*choices: str) -> dict[str, Any]:
    return {"type": "str", "choices": list(choices)}


# What each choice of `networking` puts under spec.networking.
NETWORKING: dict[str, dict[str, Any]] = {
    "amazonvpc": {"amazonvpc": {}},
    "calico": {"calico": {}},
    "cilium": {"cilium": {"enableNodePort": True}},
    "cilium-eni": {"cilium": {"enableNodePort": True, "ipam": "eni"}},
    "cilium-etcd": {"cilium": {"enableNodePort": True, "etcdManaged": True}},
    "cni": {"cni": {}},
    "external": {"external": {}},
    "flannel": {"flannel": {"backend": "vxlan"}},
    "flannel-udp": {"flannel": {"backend": "udp"}},
    "gcp": {"gce": {}},
    "kindnet": {"kindnet": {}},
    "kopeio": {"kopeio": {}},
    "kube-router": {"kuberouter": {}},
    "kubenet": {"kubenet": {}},
}

OPTIONS: dict[str, dict[str, Any]] = {
    "cloud": _one_of("aws", "gce", "openstack"),
    "zones": _TEXTS,
    "channel": _TEXT,
    "kubernetes_version": _TEXT,
    "kubernetes_feature_gates": _TEXTS,
    "authorization": _one_of("RBAC", "AlwaysAllow"),
    "cloud_labels": {"type": "dict"},
    "discovery_store": _TEXT,
    "ssh_public_key": {"type": "str", "no_log": False},
    "set": {"type": "dict"},
    "unset": _TEXTS,
    # Instances
    "image": _TEXT,
    "associate_public_ip": _SWITCH,
    "control_plane_zones": _TEXTS,
    "control_plane_count": _NUMBER,
    "control_plane_size": _TEXTS,
    "control_plane_image": _TEXT,
    "control_plane_volume_size": _NUMBER,
    "control_plane_volume_type": _TEXT,
    "control_plane_security_groups": _TEXTS,
    "control_plane_tenancy": _one_of("default", "dedicated", "host"),
    "node_count": _NUMBER,
    "node_size": _TEXTS,
    "node_image": _TEXT,
    "node_volume_size": _NUMBER,
    "node_volume_type": _TEXT,
    "node_security_groups": _TEXTS,
    "node_tenancy": _one_of("default", "dedicated", "host"),
    "instance_manager": _one_of("cloudgroups", "karpenter"),
    "api_server_count": _NUMBER,
    "bastion": _SWITCH,
    "bastion_image": _TEXT,
    "etcd_clusters": _TEXTS,
    "etcd_storage_type": _TEXT,
    "encrypt_etcd_storage": _SWITCH,
    # Network
    "networking": _one_of(*NETWORKING),
    "topology": _one_of("public", "private"),
    "ipv6": _SWITCH,
    "network_id": _TEXT,
    "network_cidr": _TEXTS,
    "subnets": _TEXTS,
    "utility_subnets": _TEXTS,
    "disable_subnet_tags": _SWITCH,
    "egress": _TEXT,
    # Access
    "dns": _one_of("none", "public", "private"),
    "dns_zone": _TEXT,
    "admin_access": _TEXTS,
    "ssh_access": _TEXTS,
    "api_public_name": _TEXT,
    "api_loadbalancer_type": _one_of("public", "internal"),
    "api_loadbalancer_class": _one_of("network", "classic"),
    "api_ssl_certificate": _TEXT,
    # Google Cloud
    "project": _TEXT,
    "gce_service_account": _TEXT,
    # OpenStack
    "os_ext_net": _TEXT,
    "os_ext_subnet": _TEXT,
    "os_dns_servers": _TEXTS,
    "os_lb_floating_subnet": _TEXT,
    "os_octavia": _SWITCH,
    "os_octavia_provider": _TEXT,
    "os_kubelet_ignore_az": _SWITCH,
}

# For these, an empty list or map means "none". For the others it means nothing, and so counts as not given.
MAY_BE_EMPTY = (
    "admin_access",
    "cloud_labels",
    "control_plane_security_groups",
    "kubernetes_feature_gates",
    "node_security_groups",
    "os_dns_servers",
    "ssh_access",
)
