"""How the cluster is reached: the API's address, DNS, and the issuer of tokens."""

from __future__ import annotations

import re

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..cluster import Cluster
from ..lookup import Lookup
from .rules import Facts, when

_S3_HOST = re.compile(r"s3\.(?=[\w-]+\.amazonaws\.com)")


def api(cluster: Cluster, facts: Facts) -> Json:
    if cluster.cloud == "openstack":
        return {}
    balanced = cluster.has("api.loadBalancer")
    if not balanced and not cluster.has("api.dns"):
        servers = cluster.groups_in_role("APIServer") or cluster.groups_in_role("ControlPlane")
        types = {subnet.get("type") for group in servers for subnet in cluster.subnets_of(group)}
        balanced = "Private" in types
        if not balanced and "Public" in types:
            return {"api": {"dns": {}}}
    balancer = {"type": "Public", "class": when(cluster.cloud == "aws", "Classic")}
    return {"api": when(balanced, {"loadBalancer": balancer})}


def dns(cluster: Cluster, facts: Facts) -> Json:
    if cluster.dns == "None":
        return {}
    zone = cluster.get("dnsZone")
    if zone is None and cluster.publishes_dns_records:
        zone = facts.lookup.dns_zone(cluster)
        if zone is None:
            remedy = "Create one, name one here, or set topology.dns.type to None."
            raise Refused([Problem("spec.dnsZone", f"No {cluster.dns.lower()} DNS zone fits {cluster.name}. {remedy}")])
    return {
        "dnsZone": zone,
        "masterPublicName": when(zone, f"api.{cluster.name}"),
        "externalDns": when(not cluster.get("externalDns.disable"), {"provider": "dns-controller"}),
    }


def token_issuer(cluster: Cluster, facts: Facts) -> Json:
    issuer = cluster.get("kubeAPIServer.serviceAccountIssuer") or issuer_of(cluster, facts.lookup)
    return {
        "kubeAPIServer": {
            "apiAudiences": ["kubernetes.svc.default"],
            "serviceAccountIssuer": issuer,
            "serviceAccountJWKSURI": f"{issuer}/openid/v1/jwks",
        }
    }


def issuer_of(cluster: Cluster, lookup: Lookup) -> str:
    """Where the spec names none."""
    store = cluster.get("serviceAccountIssuerDiscovery.discoveryStore")
    if store is None:
        # kOps's rule for a public issuer (supportsPublicJWKS in discovery.go) never applies: it needs anonymous
        # requests, and apiserver.go has turned them off when it runs, whatever the spec says.
        internal = f"https://{cluster.api_internal_name}"
        return str(cluster.get("serviceAccountIssuerDiscovery.discoveryService.url", internal))
    if store.startswith("gs://"):
        return f"https://storage.googleapis.com/{store.removeprefix('gs://')}".rstrip("/")
    url = lookup.bucket_url(store.rstrip("/"))
    if url is None:
        message = f"{store} has no public address. Use an s3:// or gs:// location."
        raise Refused([Problem("spec.serviceAccountIssuerDiscovery.discoveryStore", message)])
    return _S3_HOST.sub("s3.dualstack.", url, count=1) if cluster.is_ipv6_only else url
