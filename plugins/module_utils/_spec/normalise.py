"""What becomes of a document on its way through kOps into the state store."""

from __future__ import annotations

from .._common.data import Json, dig
from .cluster import API_VERSION
from .schema.canonical import canonical


def as_stored(document: Json) -> Json:
    """A copy of a Cluster, InstanceGroup or SSHCredential, as kOps would write it back after reading it."""
    stored: Json = canonical(document, document["kind"])
    stored["apiVersion"] = API_VERSION
    spec = stored["spec"]
    if stored["kind"] == "Cluster":
        _add_defaults(spec)
        _settle_cloud(spec)
        _settle_synonyms(spec)
    elif spec.get("role") == "ControlPlane":
        spec["role"] = "Master"
    for hook in spec.get("hooks", ()):
        if "roles" in hook:
            hook["roles"] = ["Master" if role == "ControlPlane" else role for role in hook["roles"]]
    return stored


def uses_oidc(api_server: Json) -> bool:
    return any(name.startswith("oidc") and name != "oidcCAFile" for name in api_server)


def _add_defaults(spec: Json) -> None:
    spec.setdefault("topology", {}).setdefault("dns", {}).setdefault("type", "Public")
    spec["authorization"] = spec.get("authorization") or {"rbac": {}}
    if (flannel := dig(spec, "networking.flannel")) is not None:
        flannel.setdefault("backend", "udp")
    if uses_oidc(spec.get("kubeAPIServer", {})):
        spec.setdefault("authentication", {})
    for name in ("api", "networking"):
        if not spec.get(name):
            spec.pop(name, None)


def _settle_cloud(spec: Json) -> None:
    cloud = spec.get("cloudProvider")
    if cloud != "gce":
        spec.pop("project", None)
    for section in ("azure", "openstack"):
        if cloud == section:
            spec.setdefault("cloudConfig", {}).setdefault(section, canonical({}, f"cloudConfig.{section}"))
        else:
            spec.get("cloudConfig", {}).pop(section, None)


def _settle_synonyms(spec: Json) -> None:
    for name in ("additionalPolicies", "externalPolicies"):
        if "control-plane" in spec.get(name, ()):
            spec[name]["master"] = spec[name].pop("control-plane")
    external_dns = spec.get("externalDns", {})
    if external_dns.get("disable") or external_dns.get("provider") == "none":
        external_dns.pop("provider", None)
        external_dns["disable"] = True
    if claims := dig(spec, "kubeAPIServer.oidcRequiredClaim"):
        claims[:] = sorted({claim.partition("=")[0]: claim for claim in claims}.values())
