"""What kOps and the cluster's controllers put into a DNS zone, whoever hosts it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .._spec.cluster import Cluster

PLACEHOLDER_TTL = 10
_KOPS_HOSTS = r"(api|api\.internal|bastion|kops-controller\.internal|etcd-[^.]+\.internal)"
# external-dns may put the type of the record that a TXT record claims in front of its name.
_TYPE_PREFIX = re.compile(r"^(a|aaaa|cname)-")


def plain(name: str) -> str:
    return name.lower().rstrip(".")


def is_within(name: str, domain: str) -> bool:
    return f".{plain(name)}".endswith(f".{plain(domain)}")


def public_names(cluster: Cluster) -> set[str]:
    """The names that the spec chooses."""
    names = [cluster.get("masterPublicName"), cluster.get("topology.bastion.bastionPublicName")]
    return {plain(name) for name in names if name}


def is_kops_name(cluster: Cluster, name: str) -> bool:
    return bool(re.fullmatch(rf"{_KOPS_HOSTS}\.{re.escape(cluster.name)}", name))


def placeholder_values(cluster: Cluster) -> dict[str, str]:
    """By type. Nodes that ask too early would cache "no such name" for minutes, so a dummy answers until then."""
    owner = f'"heritage=external-dns,external-dns/owner=kops-{cluster.name}"'
    return {"A": "203.0.113.123", "AAAA": "fd00:dead:add::", "TXT": owner}


def placeholders(cluster: Cluster) -> list[tuple[str, str]]:
    """The name and type of each."""
    records = list(dict.fromkeys(_early_addresses(cluster)))
    if cluster.get("externalDns.provider") == "external-dns":
        # external-dns changes only the records that a TXT record gives to it.
        records += [(f"aaaa-{name}" if record_type == "AAAA" else name, "TXT") for name, record_type in records]
    return records


def _early_addresses(cluster: Cluster) -> Iterator[tuple[str, str]]:
    internal_type = "AAAA" if cluster.is_ipv6_only else "A"
    if (public_name := cluster.get("masterPublicName")) and not cluster.has("api.loadBalancer"):
        yield plain(public_name), "A"
        yield plain(public_name), internal_type
    if not cluster.get("api.loadBalancer.useForInternalApi"):
        yield cluster.api_internal_name, internal_type
    yield f"kops-controller.internal.{cluster.name}", internal_type


def is_claim(cluster: Cluster, texts: Iterable[str]) -> bool:
    """Whether a TXT record with these values marks a name as belonging to the cluster's external-dns."""
    return any(f"external-dns/owner=kops-{cluster.name}" in text.strip('"').split(",") for text in texts)


def claimed_names(claims: Iterable[str]) -> set[str]:
    """What the TXT records of these names cover."""
    return {name for claim in map(plain, claims) for name in (claim, _TYPE_PREFIX.sub("", claim))}
