"""Where a cluster's keys and secrets are, as locations for its `ClusterFolder`."""

from __future__ import annotations

from .._spec.cluster import Cluster

KEYS, SECRETS = "pki", "secrets"
_FORMER_NAMES = {"kubernetes-ca": "ca", "service-account": "master"}


def location(cluster: Cluster, url: str) -> str:
    """Relative if it lies in the cluster's own folder, so that each file has one name."""
    return url.removeprefix(f"{cluster.config_base}/") if cluster.has("configBase") else url


def key_store(cluster: Cluster) -> str:
    return location(cluster, (cluster.get("keyStore") or KEYS).rstrip("/"))


def secret_store(cluster: Cluster) -> str:
    return location(cluster, (cluster.get("secretStore") or SECRETS).rstrip("/"))


def keyset_locations(cluster: Cluster, name: str) -> list[str]:
    """Its place, then where it would be from before `keyStore` was set or kOps renamed it."""
    stores, names = dict.fromkeys([key_store(cluster), KEYS]), dict.fromkeys([name, _FORMER_NAMES.get(name, name)])
    return [f"{store}/private/{each}/keyset.yaml" for store in stores for each in names]


def secret_locations(cluster: Cluster, name: str) -> list[str]:
    """Its place, then where it would be from before `secretStore` was set."""
    return [f"{store}/{name}" for store in dict.fromkeys([secret_store(cluster), SECRETS])]


def present_name(keyset: str) -> str:
    return next((name for name, former in _FORMER_NAMES.items() if former == keyset), keyset)
