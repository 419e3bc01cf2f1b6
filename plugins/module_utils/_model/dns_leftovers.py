"""Which records of a zone go with a cluster, in Cloud DNS and in Designate."""

from __future__ import annotations

from collections.abc import Sequence

from .._common.data import Json
from .._spec.cluster import Cluster
from .dns import claimed_names, is_claim, is_kops_name, plain, public_names


def made_by_cluster(specs: Sequence[Cluster], records: Sequence[Json], values: str) -> list[Json]:
    """`specs` begins with the stored one. A record has a `name`, a `type`, and its data under the key `values`."""
    claims = [each for each in records if each["type"] == "TXT" and is_claim(specs[0], each.get(values, ()))]
    claimed = claimed_names(claim["name"] for claim in claims)
    chosen = {name for spec in specs for name in public_names(spec)}

    def is_made(record: Json) -> bool:
        host = plain(record["name"])
        if record["type"] in ("A", "AAAA"):
            return host in claimed or host in chosen or is_kops_name(specs[0], host)
        return record["type"] == "CNAME" and host in claimed

    return [*claims, *filter(is_made, records)]
