"""The parts of the cluster's spec that follow from the short form's options alone."""

from __future__ import annotations

from ..._common.data import Json, dig, merged
from ..channel import DEFAULT_CHANNEL
from .options import NETWORKING

GATED_COMPONENTS = ("kubelet", "kubeAPIServer", "kubeControllerManager", "kubeProxy", "kubeScheduler")
# These pod networks do kube-proxy's job themselves.
REPLACE_KUBE_PROXY = {"cilium", "kuberouter"}


def settings(name: str, choices: Json) -> Json:
    """A value of None is unset."""
    networking = NETWORKING[choices["networking"]]
    spec = {
        "cloudProvider": choices["cloud"],
        "channel": choices.get("channel", DEFAULT_CHANNEL),
        "kubernetesVersion": choices.get("kubernetes_version"),
        "cloudLabels": choices.get("cloud_labels"),
        "authorization": authorization(choices),
        "iam": {"allowContainerRegistry": True},
        "kubelet": {"anonymousAuth": False},
        "networking": networking,
        "kubeProxy": {"enabled": False} if networking.keys() & REPLACE_KUBE_PROXY else None,
        "cloudControllerManager": {} if choices.get("ipv6") else None,
    }
    for part in (_access(name, choices), _feature_gates(choices), discovery(name, choices), _cloud(name, choices)):
        spec = merged(spec, part)
    return spec


def with_calico_as_proxy(spec: Json) -> Json:
    """Calico's eBPF data plane replaces kube-proxy."""
    return merged({"kubeProxy": {"enabled": False}}, spec) if dig(spec, "networking.calico.bpfEnabled") else spec


def authorization(choices: Json) -> Json:
    return {"alwaysAllow" if choices.get("authorization") == "AlwaysAllow" else "rbac": {}}


def api_balancer(choices: Json) -> Json:
    return {
        "type": choices.get("api_loadbalancer_type", "public").title(),
        "class": choices.get("api_loadbalancer_class", "network").title() if choices["cloud"] == "aws" else None,
        "sslCertificate": choices.get("api_ssl_certificate"),
    }


def _access(name: str, choices: Json) -> Json:
    has_records = choices["dns"] != "none" and not name.rstrip(".").endswith(".k8s.local")
    asks_for_balancer = choices.keys() & {"api_loadbalancer_type", "api_loadbalancer_class", "api_ssl_certificate"}
    balanced = asks_for_balancer or choices["topology"] == "private" or not has_records
    return {
        "api": {"loadBalancer": api_balancer(choices)} if balanced else {"dns": {}},
        "masterPublicName": choices.get("api_public_name"),
        "dnsZone": choices.get("dns_zone"),
        "topology": {
            "dns": {"type": choices["dns"].title()},
            "bastion": {"bastionPublicName": f"bastion.{name}"} if choices.get("bastion") and has_records else None,
        },
        "kubernetesApiAccess": choices["admin_access"],
        "sshAccess": choices.get("ssh_access", choices["admin_access"]),
    }


def feature_gates(choices: Json) -> Json:
    given = choices.get("kubernetes_feature_gates", ())
    return {gate.lstrip("+-"): "false" if gate.startswith("-") else "true" for gate in given}


def _feature_gates(choices: Json) -> Json:
    gates = feature_gates(choices)
    return {component: {"featureGates": gates} for component in GATED_COMPONENTS if gates}


def discovery(name: str, choices: Json) -> Json:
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


def openstack_balancer(choices: Json) -> Json:
    octavia = choices.get("os_octavia", False)
    provider = choices.get("os_octavia_provider", "octavia") if octavia else "haproxy"
    return {
        "floatingNetwork": choices.get("os_ext_net", ""),
        "floatingSubnet": choices.get("os_lb_floating_subnet"),
        "method": "SOURCE_IP_PORT" if provider == "ovn" else "ROUND_ROBIN",
        "provider": provider,
        "useOctavia": octavia,
    }


def _openstack(name: str, choices: Json) -> Json:
    return {
        "blockStorage": {
            "bs-version": "v3",
            "clusterName": name,
            "ignore-volume-az": choices.get("os_kubelet_ignore_az", False),
        },
        "loadbalancer": openstack_balancer(choices) if "api_loadbalancer_type" in choices else None,
        "monitor": {"delay": "15s", "maxRetries": 3, "timeout": "10s"},
        "router": {
            "externalNetwork": choices.get("os_ext_net", ""),
            "externalSubnet": choices.get("os_ext_subnet"),
            "dnsServers": ",".join(choices.get("os_dns_servers", ())) or None,
        },
    }
