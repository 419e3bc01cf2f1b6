"""The parts of the cluster's spec that follow from the short form's options alone."""

from __future__ import annotations

from ..._common.data import Json, merged
from ..channel import DEFAULT_CHANNEL
from .options import NETWORKING

_GATED_COMPONENTS = ("kubelet", "kubeAPIServer", "kubeControllerManager", "kubeProxy", "kubeScheduler")


def settings(name: str, choices: Json) -> Json:
    """A value of None is unset."""
    networking = NETWORKING[choices["networking"]]
    spec = {
        "cloudProvider": choices["cloud"],
        "channel": choices.get("channel", DEFAULT_CHANNEL),
        "kubernetesVersion": choices.get("kubernetes_version"),
        "cloudLabels": choices.get("cloud_labels"),
        "authorization": {"alwaysAllow" if choices.get("authorization") == "AlwaysAllow" else "rbac": {}},
        "iam": {"allowContainerRegistry": True},
        "kubelet": {"anonymousAuth": False},
        "networking": networking,
        # These two do kube-proxy's job themselves.
        "kubeProxy": {"enabled": False} if networking.keys() & {"cilium", "kuberouter"} else None,
        "cloudControllerManager": {} if choices.get("ipv6") else None,
    }
    for part in (_access(name, choices), _feature_gates(choices), _discovery(name, choices), _cloud(name, choices)):
        spec = merged(spec, part)
    return spec


def _access(name: str, choices: Json) -> Json:
    has_records = choices["dns"] != "none" and not name.rstrip(".").endswith(".k8s.local")
    asks_for_balancer = choices.keys() & {"api_loadbalancer_type", "api_loadbalancer_class", "api_ssl_certificate"}
    balancer = {
        "type": choices.get("api_loadbalancer_type", "public").title(),
        "class": choices.get("api_loadbalancer_class", "network").title() if choices["cloud"] == "aws" else None,
        "sslCertificate": choices.get("api_ssl_certificate"),
    }
    balanced = asks_for_balancer or choices["topology"] == "private" or not has_records
    return {
        "api": {"loadBalancer": balancer} if balanced else {"dns": {}},
        "masterPublicName": choices.get("api_public_name"),
        "dnsZone": choices.get("dns_zone"),
        "topology": {
            "dns": {"type": choices["dns"].title()},
            "bastion": {"bastionPublicName": f"bastion.{name}"} if choices.get("bastion") and has_records else None,
        },
        "kubernetesApiAccess": choices["admin_access"],
        "sshAccess": choices.get("ssh_access", choices["admin_access"]),
    }


def _feature_gates(choices: Json) -> Json:
    given = choices.get("kubernetes_feature_gates", ())
    gates = {gate.lstrip("+-"): "false" if gate.startswith("-") else "true" for gate in given}
    return {component: {"featureGates": gates} for component in _GATED_COMPONENTS if gates}


def _discovery(name: str, choices: Json) -> Json:
    if "discovery_store" not in choices:
        return {}
    on_aws = True if choices["cloud"] == "aws" else None
    return {
        "serviceAccountIssuerDiscovery": {
            "discoveryStore": f"{choices['discovery_store'].rstrip('/')}/{name}",
            "enableAWSOIDCProvider": on_aws,
        },
        "iam": {"useServiceAccountExternalPermissions": on_aws},
        "karpenter": {"enabled": True} if choices.get("instance_manager") == "karpenter" else None,
    }


def _cloud(name: str, choices: Json) -> Json:
    if choices["cloud"] == "gce":
        return {"project": choices["project"], "cloudConfig": {"gceServiceAccount": choices.get("gce_service_account")}}
    if choices["cloud"] == "openstack":
        return {
            "cloudConfig": {"openstack": _openstack(name, choices)},
            "cloudControllerManager": {"clusterName": name},
        }
    return {}


def _openstack(name: str, choices: Json) -> Json:
    external_network = choices.get("os_ext_net", "")
    octavia = choices.get("os_octavia", False)
    provider = choices.get("os_octavia_provider", "octavia") if octavia else "haproxy"
    balancer = {
        "floatingNetwork": external_network,
        "floatingSubnet": choices.get("os_lb_floating_subnet"),
        "method": "SOURCE_IP_PORT" if provider == "ovn" else "ROUND_ROBIN",
        "provider": provider,
        "useOctavia": octavia,
    }
    return {
        "blockStorage": {
            "bs-version": "v3",
            "clusterName": name,
            "ignore-volume-az": choices.get("os_kubelet_ignore_az", False),
        },
        "loadbalancer": balancer if "api_loadbalancer_type" in choices else None,
        "monitor": {"delay": "15s", "maxRetries": 3, "timeout": "10s"},
        "router": {
            "externalNetwork": external_network,
            "externalSubnet": choices.get("os_ext_subnet"),
            "dnsServers": ",".join(choices.get("os_dns_servers", ())) or None,
        },
    }
