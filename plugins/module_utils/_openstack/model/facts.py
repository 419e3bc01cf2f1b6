"""What the builders know of the cloud. Things are as the API shows them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..._common.data import Json


@dataclass(frozen=True)
class Facts:
    # By instance group.
    flavors: Mapping[str, Json] = field(default_factory=dict)
    images: Mapping[str, Json] = field(default_factory=dict)
    # The additional ones, by name.
    security_groups: Mapping[str, Json] = field(default_factory=dict)
    volume_zones: Sequence[str] = ()
    # Only if it is shared.
    network: Json | None = None
    external_network: Json | None = None
    external_subnet: Json | None = None
    floating_subnet: Json | None = None
    dns_zone: Json | None = None
    listeners_filter_sources: bool = False
