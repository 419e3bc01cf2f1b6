"""For each collection: what Google adds, what it refers to, and what cannot change. `*` stands for a list's items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...emulation import Json


@dataclass(frozen=True)
class Kind:
    name: str
    defaults: Json = field(default_factory=dict)
    # The collections that each field may refer to, with spaces between them.
    references: dict[str, str] = field(default_factory=dict)
    fixed: tuple[str, ...] = ()
    has_fingerprint: bool = False
    has_labels: bool = False


def places(value: Any, path: str) -> Iterator[tuple[Any, Any]]:
    """The container and key of everything that the path leads to, present or not."""
    step, _dot, rest = path.partition(".")
    for key in range(len(value)) if step == "*" else (step,):
        if not rest:
            yield value, key
        elif step == "*" or value.get(key) is not None:
            yield from places(value[key], rest)


def _under(prefix: str, fields: Json) -> Json:
    return {f"{prefix}.{path}": value for path, value in fields.items()}


_NETWORKED = {"network": "networks", "subnetwork": "subnetworks"}
_CHECK_DEFAULTS = {"checkIntervalSec": 5, "timeoutSec": 5, "healthyThreshold": 2, "unhealthyThreshold": 2}
_MACHINE_DEFAULTS = {
    "canIpForward": False,
    "metadata": {},
    "metadata.kind": "compute#metadata",
    "scheduling": {},
    **_under(
        "scheduling",
        {
            "automaticRestart": True,
            "onHostMaintenance": "MIGRATE",
            "preemptible": False,
            "provisioningModel": "STANDARD",
        },
    ),
    **_under("disks.*", {"kind": "compute#attachedDisk", "mode": "READ_WRITE", "type": "PERSISTENT"}),
    "networkInterfaces.*.kind": "compute#networkInterface",
    **_under(
        "networkInterfaces.*.accessConfigs.*",
        {"kind": "compute#accessConfig", "name": "external-nat", "type": "ONE_TO_ONE_NAT", "networkTier": "PREMIUM"},
    ),
}
_INTERFACES = _under("networkInterfaces.*", _NETWORKED)

KINDS = {
    "networks": Kind(
        "network",
        {
            "routingConfig": {},
            "routingConfig.routingMode": "REGIONAL",
            "networkFirewallPolicyEnforcementOrder": "AFTER_CLASSIC_FIREWALL",
        },
        fixed=("autoCreateSubnetworks",),
    ),
    "subnetworks": Kind(
        "subnetwork",
        {"privateIpGoogleAccess": False, "purpose": "PRIVATE", "stackType": "IPV4_ONLY"},
        {"network": "networks"},
        ("network", "ipCidrRange"),
        has_fingerprint=True,
    ),
    "firewalls": Kind(
        "firewall",
        {
            "description": "",
            "direction": "INGRESS",
            "disabled": False,
            "priority": 1000,
            "logConfig": {"enable": False},
            "network": "global/networks/default",
        },
        {"network": "networks"},
        ("network", "direction"),
    ),
    "routes": Kind("route", {"priority": 1000, "description": ""}, {"network": "networks"}),
    "routers": Kind(
        "router",
        {
            "encryptedInterconnectRouter": False,
            **_under(
                "nats.*",
                {"type": "PUBLIC", "endpointTypes": ["ENDPOINT_TYPE_VM"], "enableEndpointIndependentMapping": False},
            ),
        },
        {"network": "networks", "nats.*.subnetworks.*.name": "subnetworks", "nats.*.natIps.*": "addresses"},
        ("network",),
    ),
    "addresses": Kind(
        "address",
        {"addressType": "EXTERNAL", "networkTier": "PREMIUM", "description": ""},
        _NETWORKED,
        has_labels=True,
    ),
    "httpHealthChecks": Kind("httpHealthCheck", {**_CHECK_DEFAULTS, "port": 80, "requestPath": "/", "host": ""}),
    "healthChecks": Kind(
        "healthCheck",
        _CHECK_DEFAULTS | {f"{kind}HealthCheck.proxyHeader": "NONE" for kind in ("tcp", "ssl", "http", "https")},
    ),
    "targetPools": Kind("targetPool", {"sessionAffinity": "NONE"}, {"healthChecks.*": "httpHealthChecks"}),
    "backendServices": Kind(
        "backendService",
        {
            "description": "",
            "loadBalancingScheme": "EXTERNAL",
            "protocol": "TCP",
            "sessionAffinity": "NONE",
            "timeoutSec": 30,
            "connectionDraining": {"drainingTimeoutSec": 0},
            "backends.*.balancingMode": "CONNECTION",
        },
        {
            "healthChecks.*": "healthChecks",
            "backends.*.group": "instanceGroups networkEndpointGroups",
            "network": "networks",
        },
        ("loadBalancingScheme",),
        has_fingerprint=True,
    ),
    "networkEndpointGroups": Kind("networkEndpointGroup", {"size": 0}, _NETWORKED),
    "urlMaps": Kind(
        "urlMap",
        references=dict.fromkeys(
            ("defaultService", "pathMatchers.*.defaultService", "pathMatchers.*.pathRules.*.service"), "backendServices"
        ),
    ),
    "sslCertificates": Kind("sslCertificate", {"type": "SELF_MANAGED"}),
    "targetHttpProxies": Kind("targetHttpProxy", references={"urlMap": "urlMaps"}),
    "targetHttpsProxies": Kind(
        "targetHttpsProxy", references={"urlMap": "urlMaps", "sslCertificates.*": "sslCertificates"}
    ),
    "forwardingRules": Kind(
        "forwardingRule",
        {"IPProtocol": "TCP", "loadBalancingScheme": "EXTERNAL", "networkTier": "PREMIUM", "description": ""},
        {
            **_NETWORKED,
            "target": "targetPools targetHttpProxies targetHttpsProxies",
            "backendService": "backendServices",
        },
        ("IPAddress", "IPProtocol", "ports", "portRange", "loadBalancingScheme", "backendService", *_NETWORKED),
        has_fingerprint=True,
        has_labels=True,
    ),
    "disks": Kind(
        "disk",
        {"status": "READY", "sizeGb": "500", "physicalBlockSizeBytes": "4096"},
        {"type": "diskTypes"},
        ("type",),
        has_labels=True,
    ),
    "instanceTemplates": Kind(
        "instanceTemplate",
        {"description": "", **_under("properties", _MACHINE_DEFAULTS)},
        _under("properties", _INTERFACES),
    ),
    "instanceGroups": Kind("instanceGroup", {"size": 0}, _NETWORKED, has_fingerprint=True),
    "instanceGroupManagers": Kind(
        "instanceGroupManager",
        {
            "listManagedInstancesResults": "PAGELESS",
            "instanceLifecyclePolicy": {"forceUpdateOnRepair": "NO", "defaultActionOnFailure": "REPAIR"},
            "updatePolicy": {},
            **_under("updatePolicy", {"type": "OPPORTUNISTIC", "minimalAction": "REPLACE"}),
            **_under("updatePolicy", {name: {"fixed": 1, "calculated": 1} for name in ("maxSurge", "maxUnavailable")}),
            "updatePolicy.replacementMethod": "SUBSTITUTE",
            "targetStoppedSize": 0,
            "targetSuspendedSize": 0,
        },
        {"instanceTemplate": "instanceTemplates", "targetPools.*": "targetPools"},
        has_fingerprint=True,
    ),
    "instances": Kind(
        "instance",
        {"status": "RUNNING", **_MACHINE_DEFAULTS},
        {"machineType": "machineTypes", "disks.*.source": "disks", **_INTERFACES},
        has_fingerprint=True,
        has_labels=True,
    ),
}
